#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/linear/coordinate_descent.h"
#include "core/linear/solvers.h"
#include "core/numeric/blas.h"
#include "core/numeric/decompositions.h"

namespace leadline {
namespace {

constexpr int kNoFold = -1;
// Shares of the target's sum of squares: enough to rank penalties, and all that rounding allows.
constexpr double kRough = 1e-8;
constexpr double kFine = 1e-24;

// The rows, in folds. A tall table is reduced to each fold's products, in one pass. A wide one is
// kept, and only the products of columns that enter are ever computed.
class Folded {
 public:
  static absl::StatusOr<Folded> Of(const Squares& squares, int folds, const Context& context) {
    Folded folded;
    const std::vector<int> pattern = squares.Folds(folds, context);
    folded.rows_ = squares.rows().count();
    folded.sizes_.resize(folds);
    for (Index begin = 0; begin < folded.rows_; begin += pattern.size()) {
      for (Index k = 0; k < std::min<Index>(pattern.size(), folded.rows_ - begin); ++k) {
        ++folded.sizes_[pattern[k]];
      }
    }
    if (!squares.wide()) {
      ASSIGN_OR_RETURN(folded.grams_, squares.Grams(folds, context));
      return folded;
    }
    ASSIGN_OR_RETURN(folded.whole_, squares.Whole(context));
    folded.fold_of_ = Eigen::ArrayXi::NullaryExpr(
        folded.rows_, [&](Index row) { return pattern[row % pattern.size()]; });
    return folded;
  }

  // The problem on the other folds' rows.
  [[nodiscard]] CoordinateDescent Without(int fold) const {
    const double rows = rows_ - (fold == kNoFold ? 0 : sizes_[fold]);
    if (!grams_.empty()) {
      Matrix gram = Matrix::Zero(grams_[0].rows(), grams_[0].cols());
      for (int other = 0; other < grams_.size(); ++other) {
        if (other != fold) {
          gram += grams_[other];
        }
      }
      Scatter scatter = Scatter::Of(gram, rows);
      Matrix products = std::move(scatter.products);
      return {std::move(scatter),
              [all = std::move(products)](Index j) -> Vector { return all.col(j); }};
    }
    const Vector used = (fold_of_ != fold).cast<double>();
    Matrix last(whole_.cols(), 2);
    Multiply(whole_, used.asDiagonal() * whole_.rightCols(2), Transposed::kLeft, last);
    const Scatter scatter =
        Scatter::Of(used.transpose().lazyProduct(whole_.cwiseAbs2()), last, rows);
    return {scatter, [this, used, centres = scatter.centres](Index j) -> Vector {
              const Index p = centres.size();
              const Vector centred = used.cwiseProduct(whole_.col(j) - centres[j] * whole_.col(p));
              return whole_.leftCols(p).transpose() * centred;
            }};
  }

  // The sum of squared errors in a fold, or in all.
  [[nodiscard]] double Errors(int fold, const CoordinateDescent& fit) const {
    auto [columns, slopes] = fit.Nonzero();
    const Scatter& scatter = fit.scatter();
    Vector mix(slopes.size() + 2);
    mix << slopes, scatter.level - slopes.dot(scatter.centres(columns)), -1;
    columns.insert(columns.end(), {scatter.pull.size(), scatter.pull.size() + 1});
    if (grams_.empty()) {
      const Eigen::ArrayXd errors = Matrix(whole_(Eigen::all, columns)) * mix;
      return (fold == kNoFold ? errors : (fold_of_ == fold).select(errors, 0).eval())
          .square()
          .sum();
    }
    double errors = 0;
    for (int each = 0; each < grams_.size(); ++each) {
      if (fold == kNoFold || each == fold) {
        errors += mix.dot(Matrix(grams_[each](columns, columns)) * mix);
      }
    }
    return std::max(errors, 0.0);
  }

 private:
  Index rows_ = 0;
  std::vector<Index> sizes_;
  std::vector<Matrix> grams_;
  Matrix whole_;
  Eigen::ArrayXi fold_of_;
};

absl::StatusOr<double> CrossValidate(const Squares& squares, const Folded& folded, int folds,
                                     double highest, int most_sweeps, const Context& context,
                                     v1::Report& report) {
  // 25 to a decade. A wide table is fitted exactly sooner, and nothing changes after that.
  const Vector penalties =
      squares.wide() ? Falling(highest, 1e-3 * highest, 76) : Falling(highest, 1e-4 * highest, 101);
  Matrix errors(penalties.size(), folds);
  ParallelFor(folds, [&](Index fold) {
    CoordinateDescent fit = folded.Without(fold);
    for (Index k = 0; k < penalties.size() && context.Check().ok(); ++k) {
      fit.Solve(penalties[k], kRough, most_sweeps, context);
      errors(k, fold) = folded.Errors(fold, fit);
    }
  });
  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(
      const Index best,
      ChoosePenalty(penalties, errors.rowwise().sum() / squares.rows().count(), report));
  return penalties[best];
}

absl::StatusOr<Solution> SolutionOf(const Squares& squares, const CoordinateDescent& fit) {
  constexpr double kLeastEigenvalue = 1e-12;
  const Index p = squares.rows().width();
  const auto [columns, slopes] = fit.Nonzero();
  const Vector scales = fit.scatter().diagonal(columns).array().rsqrt();
  ASSIGN_OR_RETURN(
      const SymmetricEigen eigen,
      SymmetricEigen::Of(scales.asDiagonal() * fit.ProductsOfNonzero() * scales.asDiagonal()));
  const Index rank = (eigen.values.array() > kLeastEigenvalue * columns.size()).count();
  Solution solution{.coefficients = LongVector::Zero(p + 1),
                    .directions = Matrix::Zero(p, rank),
                    .deviations = eigen.values.head(rank).array().rsqrt(),
                    .parameters = static_cast<double>(rank),
                    .total = fit.scatter().total};
  solution.coefficients(columns) = slopes.cast<long double>();
  solution.coefficients[p] = squares.level();
  solution.directions(columns, Eigen::all) = scales.asDiagonal() * eigen.vectors.leftCols(rank);
  return solution;
}

}  // namespace

absl::StatusOr<Solution> Solve(Squares& squares, const v1::LassoOptions& options,
                               const Context& context, v1::Report& report) {
  const int folds =
      options.has_penalty() ? 1 : std::min<Index>(options.folds(), squares.rows().count());
  ASSIGN_OR_RETURN(const Folded folded, Folded::Of(squares, folds, context));
  CoordinateDescent fit = folded.Without(kNoFold);
  // At this penalty or above, every slope is 0.
  const double highest = fit.scatter().pull.cwiseAbs().maxCoeff() / fit.scatter().weight;
  double penalty = options.has_penalty() ? options.penalty() : 1;
  if (folds > 1 && highest > 0) {
    ASSIGN_OR_RETURN(penalty, CrossValidate(squares, folded, folds, highest,
                                            options.max_iterations(), context, report));
  }
  // Coming down by stages lets few columns enter that will not stay.
  constexpr int kStages = 20;
  for (int stage = 1; stage <= kStages && std::ldexp(highest, -stage) > penalty; ++stage) {
    fit.Solve(std::ldexp(highest, -stage), kRough, options.max_iterations(), context);
  }
  report.set_converged(fit.Solve(penalty, kFine, options.max_iterations(), context));
  RETURN_IF_ERROR(context.Check());
  if (!report.converged()) {
    report.add_warnings(absl::StrFormat(
        "the fit had not converged after %d sweeps; raise max_iterations or penalty",
        options.max_iterations()));
  }
  (*report.mutable_metrics())["penalty"] = penalty;
  (*report.mutable_metrics())["nonzero"] = fit.Nonzero().columns.size();
  squares.CentreOn(fit.scatter().centres, fit.scatter().level);
  ASSIGN_OR_RETURN(Solution solution, SolutionOf(squares, fit));
  solution.errors = folded.Errors(kNoFold, fit);
  RETURN_IF_ERROR(solution.MendErrors(squares, context));
  return solution;
}

}  // namespace leadline
