// Soft-margin support vector machines (Cortes and Vapnik, 1995), one for each pair of classes, and
// regression with a loss that ignores small errors.
#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/stage.h"
#include "core/base/status.h"
#include "core/kernel_machine/learners.h"
#include "core/kernel_machine/smo.h"
#include "core/kernel_machine/training.h"
#include "core/model/schema.h"

namespace leadline::kernel_machine {
namespace {

constexpr Layout kLayout = state::KernelMachine::ONE_VS_ONE;
// They make 19,900 pairs.
constexpr int kMostSvmClasses = 200;
// So many pairs are solved at once, each with its share of the cache.
constexpr int kMostLanes = 8;

// One machine's rows and targets. Its decision is origin + unit * (what the dual gives).
struct Problem {
  std::vector<int32_t> rows;
  // With every coefficient 0.
  Dual dual;
  double origin = 0;
  double unit = 1;
};

// Weights that are shares, and not counts, would leave the default cost too small to fit anything.
double CostFactor(const TrainingData& data) {
  const auto weights = Vector::Map(data.weights.data(), data.weights.size());
  return weights.size() == 0 ? 1 : 1 / std::clamp(weights.mean(), 1e-300, 1.0);
}

Problem PairProblem(const Training& training, const v1::SvmOptions& options,
                    const std::vector<int32_t>& positive, const std::vector<int32_t>& negative) {
  Problem problem;
  std::ranges::merge(positive, negative, std::back_inserter(problem.rows));
  const std::vector<int32_t>& labels = training.data.labels;
  const Vector signs = Vector::NullaryExpr(problem.rows.size(), [&](Index i) {
    return labels[problem.rows[i]] == labels[positive[0]] ? 1.0 : -1.0;
  });
  const Vector limits = (options.has_cost() ? options.cost() : CostFactor(training.data)) *
                        signs.cwiseProduct(training.weights(problem.rows));
  problem.dual = {limits.cwiseMin(0), limits.cwiseMax(0), 0, Vector::Zero(signs.size()), signs};
  return problem;
}

// The target is standardised, so that the tolerance and the defaults mean the same in any units.
Problem RegressionProblem(const Training& training, const v1::SvmOptions& options) {
  // The cost is Cherkassky and Ma's (2004).
  constexpr double kCost = 3;
  constexpr double kEpsilon = 0.1;
  const auto targets =
      Vector::Map(training.data.targets[0]->numbers.data(), training.points.rows());
  const Spread spread = Spread::Of(targets);
  Problem problem;
  problem.rows.resize(targets.size());
  std::iota(problem.rows.begin(), problem.rows.end(), 0);
  problem.origin = spread.centre;
  problem.unit = spread.scale;
  const Vector limits =
      (options.has_cost() ? options.cost() / spread.scale : kCost * CostFactor(training.data)) *
      training.weights;
  problem.dual = {-limits, limits,
                  options.has_epsilon() ? options.epsilon() / spread.scale : kEpsilon,
                  Vector::Zero(targets.size()), (targets.array() - spread.centre) / spread.scale};
  return problem;
}

// Fills in decision `index` of each of the fits. They share a cache, and the last starts from where
// the one before it ended, so the folds add little to its cost.
absl::StatusOr<SmoSummary> Solve(const Training& training, const Problem& problem,
                                 const v1::SvmOptions& options, int64_t cache_bytes, int index,
                                 const Context& context, std::vector<Decisions>& fits) {
  // Margins that are this close calibrate as well as exact ones.
  constexpr double kRoughTolerance = 0.05;
  const Index rows = problem.rows.size();
  std::optional<PackedPoints> subset;
  if (rows < training.packed.count()) {
    subset = training.packed.Subset(problem.rows);
  }
  // The rest of the budget is for the smaller problems of shrinking.
  KernelCache cache(subset ? *subset : training.packed,
                    options.shrinking() ? cache_bytes * 2 / 3 : cache_bytes);
  SmoOptions smo{
      .tolerance = std::max(kRoughTolerance, options.tolerance()),
      .max_steps = options.has_max_iterations() ? options.max_iterations() : 200'000 + 1000 * rows,
      .shrinking = options.shrinking()};
  Dual dual = problem.dual;
  const auto decision = [&] {
    return SparseDecision(problem.unit * dual.coefficients, problem.rows,
                          problem.origin + problem.unit * dual.Bias());
  };
  for (int fold = 0; fold < training.folds.count; ++fold) {
    dual = problem.dual;
    for (Index i = 0; i < rows; ++i) {
      if (training.folds.of_row[problem.rows[i]] == fold) {
        dual.lower[i] = dual.upper[i] = 0;
      }
    }
    RETURN_IF_ERROR(SolveDual(cache, smo, StageOf(context, fold, fits.size()), dual).status());
    fits[fold][index] = decision();
  }
  dual.lower = problem.dual.lower;
  dual.upper = problem.dual.upper;
  smo.tolerance = options.tolerance();
  ASSIGN_OR_RETURN(const SmoSummary summary,
                   SolveDual(cache, smo, StageOf(context, fits.size() - 1, fits.size()), dual));
  fits.back()[index] = decision();
  return summary;
}

absl::StatusOr<SmoSummary> SolveAll(const Training& training, const v1::SvmOptions& options,
                                    const Context& context, std::vector<Decisions>& fits) {
  const int64_t cache_bytes = TrainingOptions::Of(options).cache_bytes;
  if (training.data.classes() == 0) {
    return Solve(training, RegressionProblem(training, options), options, cache_bytes, 0, context,
                 fits);
  }
  std::vector<std::vector<int32_t>> members(training.data.classes());
  for (int32_t row = 0; row < training.points.rows(); ++row) {
    members[training.data.labels[row]].push_back(row);
  }
  std::vector<std::pair<int, int>> pairs;
  for (int first = 1; first < members.size(); ++first) {
    for (int second = 0; second < first; ++second) {
      pairs.emplace_back(first, second);
    }
  }
  const int count = pairs.size();
  const int lanes = std::min(count, kMostLanes);
  const Context quiet{.cancelled = context.cancelled};
  std::vector<absl::StatusOr<SmoSummary>> summaries(count);
  std::atomic<int> next = 0;
  ParallelFor(lanes, [&](Index /*lane*/) {
    for (int i = next++; i < count && context.Step(1.0 * i / count, NAN).ok(); i = next++) {
      const Problem problem =
          PairProblem(training, options, members[pairs[i].first], members[pairs[i].second]);
      summaries[i] = Solve(training, problem, options, cache_bytes / lanes, i,
                           count == 1 ? context : quiet, fits);
    }
  });
  RETURN_IF_ERROR(context.Check());
  SmoSummary total{.converged = true};
  for (const absl::StatusOr<SmoSummary>& summary : summaries) {
    RETURN_IF_ERROR(summary.status());
    total = {total.steps + summary->steps, total.converged && summary->converged};
  }
  return total;
}

absl::StatusOr<int64_t> MostRowsOfProblem(const TrainingData& data) {
  if (data.classes() <= 2) {
    return data.table->rows();
  }
  ASSIGN_OR_RETURN(const v1::ModelSchema schema, SchemaOf({}, data.target));
  // The last place is for gaps, and for any class that only rows of weight 0 have.
  std::vector<int64_t> counts(data.classes() + 1);
  for (const int32_t label : LabelsOf(*data.targets[0], schema)) {
    ++counts[std::min(label, data.classes())];
  }
  counts.pop_back();
  std::ranges::sort(counts, std::greater());
  return counts[0] + counts[1];
}

class SvmLearner : public MachineLearner<v1::SvmOptions> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::SvmOptions& options) const override {
    const TrainingOptions shared = TrainingOptions::Of(options);
    ASSIGN_OR_RETURN(const Space space, AdmitTraining(data, shared));
    RETURN_IF_ERROR(Within("option kernel", space.kernel().RequireSemidefinite("svm")));
    if (data.classes() > kMostSvmClasses) {
      return InvalidArgument(
          "targets: column %s has %d classes, and svm takes at most %d; group the rare ones, or "
          "fit kernel_perceptron",
          Quoted(data.target.name()), data.classes(), kMostSvmClasses);
    }
    if (data.classes() > 0 && options.has_epsilon()) {
      return InvalidArgument("option epsilon: it is for a regression; leave it out");
    }
    // At worst one class has nearly every row, and so has each lane. Shrinking adds two thirds.
    const int64_t rows = data.table->rows();
    const int64_t lanes = std::clamp(CountDecisions(kLayout, data.classes()), 1, kMostLanes);
    const int64_t caches = std::min(KernelCache::Bytes(rows, shared.cache_bytes / lanes) * 5 / 3,
                                    shared.cache_bytes / lanes + 2 * KernelCache::Bytes(rows, 0));
    ASSIGN_OR_RETURN(const int64_t largest, MostRowsOfProblem(data));
    const int64_t solver = rows * sizeof(double) * (2 * space.width() + 24) + NewtonBytes(largest);
    return TrainingBytes(data, space, std::max(data.classes() - 1, 1)) + lanes * (caches + solver);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::SvmOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const Training training,
                     Training::Of(data, TrainingOptions::Of(options), context));
    const std::vector<state::Decision> blank(CountDecisions(kLayout, data.classes()));
    std::vector<Decisions> fits(training.folds.count + 1, {blank.begin(), blank.end()});
    ASSIGN_OR_RETURN(const SmoSummary summary, SolveAll(training, options, context, fits));
    ASSIGN_OR_RETURN(Fitted fitted,
                     training.Finish(std::move(fits), kLayout, std::nullopt, true, context));
    v1::Report& report = fitted.report;
    report.set_converged(summary.converged);
    (*report.mutable_metrics())["iterations"] = summary.steps;
    if (!summary.converged) {
      report.add_warnings(absl::StrFormat(
          "the fit had not converged after %d steps; lower cost, or raise max_iterations",
          summary.steps));
    }
    report.set_summary(
        absl::StrFormat("a support vector %s; rows: %d, inputs: %d, support vectors: %.0f",
                        data.classes() > 0 ? "classifier" : "regression", training.points.rows(),
                        training.points.cols(), report.metrics().at("support_vectors")));
    return fitted;
  }
};

}  // namespace
}  // namespace leadline::kernel_machine

namespace leadline {

std::shared_ptr<const Learner> MakeSvmLearner() {
  return std::make_shared<kernel_machine::SvmLearner>();
}

}  // namespace leadline
