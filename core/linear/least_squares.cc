#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/linear/solvers.h"
#include "core/linear/spectrum.h"
#include "core/model/report.h"
#include "core/numeric/blas.h"

namespace leadline {
namespace {

// A step of iterative refinement, with residuals in extended precision (Björck, 1987). It restores
// the digits of a small coefficient beside a large target, which undoing the centring cancels.
void Refine(const Squares& squares, Solution& solution) {
  const Rows& rows = squares.rows();
  const Index p = rows.width();
  const LongMatrix columns = rows.basis().Precise(rows.matched()).rowwise() -
                             squares.centres().cast<long double>().transpose();
  const LongVector targets =
      Vector::Map(squares.targets().data(), rows.count()).cast<long double>();
  LongVector weights = LongVector::Ones(rows.count());
  if (squares.roots().size() > 0) {
    weights = squares.roots().cast<long double>().cwiseAbs2();
  }
  LongVector& coefficients = solution.coefficients;
  const auto residuals = [&]() -> LongVector {
    return (targets - columns * coefficients.head(p)).array() - coefficients[p];
  };
  const LongVector weighted = weights.cwiseProduct(residuals());
  const Vector slope = (columns.transpose() * weighted).cast<double>();
  const Vector along =
      (solution.directions.transpose() * slope).cwiseProduct(solution.deviations.cwiseAbs2());
  coefficients.head(p) += Vector(solution.directions * along).cast<long double>();
  coefficients[p] += rows.basis().intercept() ? weighted.mean() : 0;
  solution.errors = static_cast<double>(weights.dot(residuals().cwiseAbs2()));
}

// Four to a decade, from where every slope has vanished to where none is shrunk.
Vector RidgePenalties(const Vector& values) {
  if (values.size() == 0) {
    return Vector::Ones(1);
  }
  const double high = 1e3 * values[0];
  const double low = std::max(1e-4 * values.minCoeff(), 1e-12 * values[0]);
  return Falling(high, low, std::lround(4 * std::log10(high / low)) + 1);
}

// A row's error, when it is left out, is its residual over one less its leverage.
absl::StatusOr<Vector> LeaveOneOut(const Squares& squares, const Spectrum& spectrum,
                                   const Vector& penalties, const Context& context) {
  const Index p = squares.rows().width();
  const double rows = squares.rows().count();
  const Matrix shrink =
      (spectrum.values().replicate(1, penalties.size()).rowwise() + penalties.transpose())
          .cwiseInverse();
  const Matrix slopes = spectrum.pull().asDiagonal() * shrink;
  Matrix sums = Matrix::Zero(penalties.size(), squares.rows().Parts({}));
  RETURN_IF_ERROR(squares.Visit({}, context, [&](Rows::Block& block) {
    Matrix along(block.values.rows(), shrink.rows());
    Multiply(block.values.leftCols(p), spectrum.directions(), Transposed::kNeither, along);
    Matrix residuals = block.values.col(p + 1).replicate(1, penalties.size());
    Multiply(along, slopes, Transposed::kNeither, residuals, -1, 1);
    Matrix rest = (1 - block.values.col(p).array().square() / rows).replicate(1, penalties.size());
    along = along.cwiseAbs2();
    Multiply(along, shrink, Transposed::kNeither, rest, -1, 1);
    sums.col(block.part) += residuals.cwiseQuotient(rest).colwise().squaredNorm();
  }));
  return Vector(sums.rowwise().sum() / rows);
}

// The same with every leverage at its average (Golub, Heath & Wahba, 1979), which needs no rows.
Vector Generalised(const Squares& squares, const Spectrum& spectrum, const Vector& penalties) {
  const double rows = squares.rows().count();
  const double free = rows - (squares.rows().basis().intercept() ? 1 : 0);
  return penalties.unaryExpr([&](double penalty) {
    return rows * spectrum.Errors(penalty) / std::pow(free - spectrum.Parameters(penalty), 2);
  });
}

absl::StatusOr<double> CrossValidate(const Squares& squares, const Spectrum& spectrum,
                                     const Context& context, v1::Report& report) {
  // With more rows than this, and than this many for each column, few rows have much leverage.
  constexpr Index kFewRows = 2000;
  constexpr Index kFewRowsPerColumn = 4;
  const Vector penalties = RidgePenalties(spectrum.values());
  Vector errors;
  if (squares.rows().count() <= std::max(kFewRows, kFewRowsPerColumn * squares.rows().width())) {
    ASSIGN_OR_RETURN(errors, LeaveOneOut(squares, spectrum, penalties, context));
  } else {
    errors = Generalised(squares, spectrum, penalties);
  }
  const Vector as_given = penalties * squares.mean_weight();
  ASSIGN_OR_RETURN(const Index best, ChoosePenalty(as_given, errors, report));
  return as_given[best];
}

}  // namespace

Vector Falling(double high, double low, Index count) {
  return high * Eigen::ArrayXd::LinSpaced(count, 0, std::log(low / high)).exp();
}

absl::StatusOr<Index> ChoosePenalty(const Vector& penalties, const Vector& errors,
                                    v1::Report& report) {
  const Vector roots = errors.array().isFinite().select(errors.cwiseMax(0).cwiseSqrt(), NAN);
  Index best = 0;
  for (Index k = 1; k < roots.size(); ++k) {
    best = roots[k] < roots[best] ? k : best;
  }
  if (!std::isnan(roots[best])) {
    (*report.mutable_metrics())["cv_rmse"] = roots[best];
  }
  RETURN_IF_ERROR(AddTable("penalties",
                           {{.name = "penalty", .numbers = {penalties.begin(), penalties.end()}},
                            {.name = "cv_rmse", .numbers = {roots.begin(), roots.end()}}},
                           report));
  return best;
}

absl::StatusOr<Solution> Solve(Squares& squares, const v1::OlsOptions& /*options*/,
                               const Context& context, v1::Report& report) {
  // Extended precision has no vector instructions. This many numbers take about a millisecond.
  constexpr Index kMostToRefine = 50'000;
  ASSIGN_OR_RETURN(Spectrum spectrum, Spectrum::Of(squares, true, context));
  RETURN_IF_ERROR(spectrum.Sharpen(0, context));
  Solution solution = spectrum.Solve(0);
  if (squares.rows().count() * squares.rows().width() <= kMostToRefine) {
    Refine(squares, solution);
  } else {
    RETURN_IF_ERROR(solution.MendErrors(squares, context));
  }
  std::vector<std::string> names;
  for (const Index column : spectrum.Collinear()) {
    names.push_back(squares.rows().basis().Name(column));
  }
  if (!names.empty()) {
    report.add_warnings(absl::StrFormat(
        "the data cannot tell apart the effects of %s, which are collinear; the pseudo-inverse "
        "shares the effect among them",
        QuotedList(names)));
  }
  return solution;
}

absl::StatusOr<Solution> Solve(Squares& squares, const v1::RidgeOptions& options,
                               const Context& context, v1::Report& report) {
  ASSIGN_OR_RETURN(Spectrum spectrum, Spectrum::Of(squares, false, context));
  double penalty = options.penalty();
  if (!options.has_penalty()) {
    ASSIGN_OR_RETURN(penalty, CrossValidate(squares, spectrum, context, report));
  }
  (*report.mutable_metrics())["penalty"] = penalty;
  penalty /= squares.mean_weight();
  // A penalised slope is biased by far more than the two digits that this gives up.
  constexpr double kSlack = 100;
  RETURN_IF_ERROR(spectrum.Sharpen(kSlack * penalty, context));
  Solution solution = spectrum.Solve(penalty);
  RETURN_IF_ERROR(solution.MendErrors(squares, context));
  return solution;
}

}  // namespace leadline
