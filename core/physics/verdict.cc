#include "core/physics/verdict.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/model/report.h"

namespace leadline::physics {
namespace {

using Kind = Part::Kind;

// For each part, the finding of the member that met it worst. Measurements are instead compared
// with the members' mean.
absl::StatusOr<std::vector<Finding>> ReviewAll(const Formulation& formulation,
                                               const ScaledNetwork& scaled, Index points,
                                               std::span<const Solution> solutions,
                                               const Context& context) {
  std::vector<Finding> all;
  double members = 0;
  for (const Solution& solution : solutions) {
    ASSIGN_OR_RETURN(std::vector<Finding> findings,
                     FinalReview(formulation, scaled, solution.x, points, context));
    ++members;
    for (size_t i = 0; i < all.size(); ++i) {
      if (formulation.parts[i].measured != nullptr) {
        all[i].residuals += (findings[i].residuals - all[i].residuals) / members;
      } else if (findings[i].relative() > all[i].relative()) {
        all[i] = std::move(findings[i]);
      }
    }
    if (all.empty()) {
      all = std::move(findings);
    }
  }
  return all;
}

// The correlation of each misfit with that of the nearest other reading. Noise has none, and a
// wrong equation leaves a pattern.
double NeighbourCorrelation(const Finding& finding, const Domain& domain, Index count) {
  const auto rows = Eigen::seqN(0, count, finding.points.rows() / count);
  const Matrix places = (domain.high - domain.low).cwiseInverse().asDiagonal() *
                        finding.points(rows, Eigen::seqN(0, domain.size())).transpose();
  const Vector misfits = finding.residuals(rows) / Rms(finding.residuals);
  double squares = 0;
  for (Index i = 0; i < count; ++i) {
    Vector distances = (places.colwise() - places.col(i)).colwise().squaredNorm();
    distances[i] = INFINITY;
    Index nearest = 0;
    distances.minCoeff(&nearest);
    squares += std::pow(misfits[i] - misfits[nearest], 2);
  }
  return 1 - squares / (2 * misfits.squaredNorm());
}

// Why the readings cannot be the solution plus noise; empty if they can.
std::string Disagreement(const Finding& finding, const Domain& domain,
                         const v1::PinnOptions& options) {
  // Chance exceeds this many standard errors about once in thousands of fits.
  constexpr double kStandardErrors = 4.5;
  constexpr double kLeastCorrelation = 0.3;
  constexpr double kMostNoiseRatio = 1.2;
  constexpr double kLargeShare = 0.5;
  constexpr Index kMostCompared = 2000;
  const Index count = std::min(finding.residuals.size(), kMostCompared);
  const double chance = kStandardErrors / std::sqrt(count);
  if (options.has_noise_std()) {
    const double ratio = Rms(finding.residuals) / options.noise_std();
    return ratio > std::max(kMostNoiseRatio, 1 + chance / std::sqrt(2))
               ? absl::StrFormat("%.2g times noise_std", ratio)
               : "";
  }
  if (finding.relative() <= kSolved) {
    return "";
  }
  if (chance < 1 &&
      NeighbourCorrelation(finding, domain, count) > std::max(kLeastCorrelation, chance)) {
    return "in a pattern that noise would not make";
  }
  return finding.relative() > kLargeShare ? "which is as much as the solution varies" : "";
}

absl::Status AddResiduals(const Formulation& formulation, const std::vector<Finding>& findings,
                          v1::Report& report) {
  constexpr std::array kKinds = {"equation", "soft condition", "built-in condition",
                                 "measurements"};
  TextColumnBuilder parts;
  TextColumnBuilder kinds;
  Column rms = {"rms"};
  Column largest = {"largest"};
  Column relative = {"relative"};
  for (size_t i = 0; i < findings.size(); ++i) {
    parts.Add(formulation.parts[i].statement.text);
    kinds.Add(kKinds[static_cast<int>(formulation.parts[i].kind)]);
    rms.numbers.push_back(Rms(findings[i].residuals));
    largest.numbers.push_back(findings[i].residuals.lpNorm<Eigen::Infinity>());
    relative.numbers.push_back(findings[i].relative());
  }
  return AddTable(
      "residuals",
      {std::move(parts).Build("part"), std::move(kinds).Build("kind"), rms, largest, relative},
      report);
}

absl::Status AddUnknowns(const Problem& problem, std::span<const Solution> solutions,
                         v1::Report& report) {
  const Index count = std::ssize(problem.unknowns);
  const bool have_errors = std::ranges::all_of(
      solutions, [](const Solution& solution) { return solution.errors.size() > 0; });
  TextColumnBuilder names;
  Column values = {"value"};
  Column errors = {"std_error"};
  for (int k = 0; k < count; ++k) {
    const auto& [name, expression] = problem.unknowns[k];
    const Expr slope = Partial(expression, problem.graph->Leaf({.op = Op::kParameter, .index = k}));
    double value = 0;
    double error = 0;
    double doubt = 0;
    for (const Solution& solution : solutions) {
      const auto of = [&](Expr e) { return Evaluate(e, Matrix(1, 0), solution.x.tail(count))[0]; };
      value += of(expression) / std::ssize(solutions);
      error += have_errors ? std::abs(of(slope)) * solution.errors[k] / std::ssize(solutions) : NAN;
      doubt += have_errors ? std::abs(of(slope)) * solution.doubts[k] / std::ssize(solutions) : 0;
    }
    names.Add(name);
    values.numbers.push_back(value);
    errors.numbers.push_back(error);
    (*report.mutable_metrics())[name] = value;
    absl::StrAppendFormat(report.mutable_summary(), "; %s = %.5g", name, value);
    if (have_errors) {
      absl::StrAppendFormat(report.mutable_summary(), " ± %.2g", error);
    }
    if (doubt > std::abs(value) / 2) {
      report.add_warnings(absl::StrFormat(
          "the measurements hardly determine %s; measure where it matters more, or give its value",
          Quoted(name)));
    }
  }
  return AddTable("unknowns", {std::move(names).Build("name"), values, errors}, report);
}

// In a stiff equation large terms cancel, so a residual that is slight beside them may not be so
// beside the rate of change that they leave. This is the equation's residual as a share of that
// rate, or 0 if it has none.
absl::StatusOr<double> Drift(const Formulation& formulation, const ScaledNetwork& scaled,
                             const Part& equation, const Matrix& points, const Vector& x,
                             const Context& context) {
  const int time = formulation.problem.Time();
  if (time < 0) {
    return 0;
  }
  Graph& graph = *formulation.problem.graph;
  ASSIGN_OR_RETURN(const Matrix fields, formulation.fields.Values(scaled, x, points, context));
  const Expr residual = equation.statement.residual;
  Expr rate = graph.Constant(0);
  for (const Expr leaf : LeavesOf(residual, Op::kField)) {
    if (const Node node = leaf.node(); node.orders[time] > 0) {
      // A field at rest is judged by how far it would have moved over the whole span.
      const auto values = fields.col(node.index).array();
      const double usual =
          (Rms((values - values.mean()).matrix()) + kSolved * values.abs().mean()) /
          std::pow(graph.width(time), node.orders[time]);
      rate = rate + Abs(Partial(residual, leaf)) * (Abs(leaf) + usual);
    }
  }
  const std::array both = {equation.residual, Compose(rate, formulation.forms)};
  if (rate.Is(0) || !graph.status().ok()) {
    return 0;
  }
  ASSIGN_OR_RETURN(const Matrix values, Readout(both).Values(scaled, x, points, context));
  return values.col(1).isZero(0) ? 0 : values.col(0).lpNorm<1>() / values.col(1).sum();
}

// Returns whether it warned.
absl::StatusOr<bool> WarnIfStiff(const Formulation& formulation, const ScaledNetwork& scaled,
                                 const std::vector<Finding>& findings, const Vector& x,
                                 double allowed, const Context& context, v1::Report& report) {
  constexpr double kLeastCancelling = 10;
  for (size_t i = 0; i < formulation.problem.equations.size(); ++i) {
    const Part& part = formulation.parts[i];
    ASSIGN_OR_RETURN(const double drift,
                     Drift(formulation, scaled, part, findings[i].points, x, context));
    if (drift > std::max(allowed, kLeastCancelling * findings[i].relative())) {
      report.add_warnings(absl::StrFormat(
          "the problem is stiff: the terms of %s nearly cancel, and its residual is %.2g of the "
          "rate of change that they leave, so the error may be as large; try more points, hidden "
          "units or max_iterations",
          Quoted(part.statement.text), drift));
      return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<Vector> WriteVerdict(const Formulation& formulation, const ScaledNetwork& scaled,
                                    const v1::PinnOptions& options, const std::string& lack,
                                    std::span<const Solution> solutions, const Context& context,
                                    v1::Report& report) {
  const Problem& problem = formulation.problem;
  ASSIGN_OR_RETURN(const std::vector<Finding> findings,
                   ReviewAll(formulation, scaled, options.points(), solutions, context));
  auto& metrics = *report.mutable_metrics();
  Vector noise = Vector::Zero(std::ssize(problem.fields));
  size_t worst = 0;
  bool agrees = true;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Part& part = formulation.parts[i];
    const double rms = Rms(findings[i].residuals);
    if (!std::isfinite(findings[i].relative())) {
      return InvalidArgument(
          "%s: %s cannot be computed all over the solution that was reached; keep what is under "
          "its roots and logarithms positive, with max or abs",
          part.statement.origin, Quoted(part.statement.text));
    }
    if (part.measured == nullptr) {
      worst = findings[i].relative() > findings[worst].relative() ? i : worst;
      metrics["residual"] = std::max(metrics["residual"], part.kind == Kind::kEquation ? rms : 0);
      continue;
    }
    metrics["misfit:" + part.measured->name] = rms;
    if (const Node leaf = part.measured->leaf.node(); Total(leaf.orders) == 0) {
      noise[leaf.index] = options.has_noise_std() ? options.noise_std() : rms;
    }
    if (const std::string why = Disagreement(findings[i], problem.domain, options); !why.empty()) {
      agrees = false;
      report.add_warnings(absl::StrFormat(
          "the data disagree with the equations: %s is off by %.2g, %s; check the equations, the "
          "conditions, the units and the signs of the unknowns' guesses",
          Quoted(part.measured->name), rms, why));
    }
  }
  const double relative = findings[worst].relative();
  const double allowed = std::max(kSolved, options.tolerance());
  const bool solved = relative <= allowed;
  bool rough = false;
  if (solved) {
    ASSIGN_OR_RETURN(rough, WarnIfStiff(formulation, scaled, findings, solutions[0].x, allowed,
                                        context, report));
  }
  metrics.insert({"relative_residual", relative});
  metrics["iterations"] = std::ranges::max(solutions, {}, &Solution::iterations).iterations;
  metrics["weights"] = static_cast<double>(scaled.network.size());
  report.set_converged(solved && agrees && !rough);
  report.set_summary(
      absl::StrFormat("%s%s%s%s: on fresh points, the residual is %.1e of the size of its terms",
                      solved ? "solved" : "not solved", rough ? " only roughly" : "",
                      solved && !lack.empty() ? ", but perhaps not uniquely" : "",
                      agrees ? "" : ", and the data disagree with the equations", relative));
  if (!solved) {
    report.add_warnings(absl::StrFormat(
        "the problem was not solved: %s is off by %.2g of the size of its terms, so do not rely on "
        "this model; check that a smooth solution exists, and then try more points, hidden units "
        "or max_iterations, or a smaller domain",
        Quoted(formulation.parts[worst].statement.text), relative));
  }
  if (std::ranges::all_of(formulation.forms, [](Expr form) { return form.Is(0); })) {
    report.add_warnings(
        "0 solves this problem, and is the answer given; for another solution, add a condition or "
        "a measurement that 0 does not meet");
  }
  if (!lack.empty()) {
    report.add_warnings("this may be one solution of many: " + lack);
  }
  constexpr size_t kMostLosses = 2000;
  const std::vector<double>& losses = solutions[0].losses;
  for (size_t i = 0; i < losses.size(); i += 1 + losses.size() / kMostLosses) {
    report.add_loss_curve(losses[i]);
  }
  RETURN_IF_ERROR(AddResiduals(formulation, findings, report));
  if (!problem.unknowns.empty()) {
    RETURN_IF_ERROR(AddUnknowns(problem, solutions, report));
  }
  return noise;
}

}  // namespace leadline::physics
