#include "core/campaign/candidate_scales.h"

#include <algorithm>
#include <vector>

#include "core/numeric/cholesky.h"

namespace leadline::campaign {
namespace {

// A long lengthscale pays when an optimum can be homed in on. A list only lets experiments be
// ranked, and there a shorter one does better.
constexpr double kListedReach = 0.62;
// But detail within two steps of a coarse grid cannot be seen.
constexpr double kFewestStepsInReach = 2;

// Whether each column all but follows from the others, as the parts of a blend do.
Eigen::Array<bool, Eigen::Dynamic, 1> TiedColumns(Matrix columns) {
  constexpr double kMostUnexplained = 0.02;
  constexpr double kRidge = 1e-4;
  columns.rowwise() -= columns.colwise().mean().eval();
  for (auto column : columns.colwise()) {
    column.stableNormalize();
  }
  Matrix correlations = columns.transpose() * columns;
  correlations.diagonal().setConstant(1 + kRidge);
  const absl::StatusOr<Cholesky> factor = Cholesky::Of(correlations);
  const Vector inflation =
      factor.ok() ? Vector(factor->Inverse().diagonal()) : Vector::Ones(columns.cols());
  return inflation.array() * kMostUnexplained > 1;
}

}  // namespace

void ScaleByCandidates(Problem& problem) {
  constexpr Index kMostSampled = 2000;
  const Index count = std::ssize(problem.candidates);
  const Index stride = 1 + count / kMostSampled;
  // The columns of categories and context stay zero.
  Matrix sample = Matrix::Zero((count + stride - 1) / stride, std::ssize(problem.axes));
  for (Index j = 0; j < sample.cols(); ++j) {
    Axis& axis = problem.axes[j];
    if (axis.categorical() || axis.parameter().context()) {
      continue;
    }
    std::vector<double> values(count);
    std::transform(problem.candidates.begin(), problem.candidates.end(), values.begin(),
                   [&](const Point& point) { return point[j]; });
    sample.col(j) = Vector::NullaryExpr(sample.rows(), [&](Index i) { return values[i * stride]; });
    axis.SpaceBy(values);
    std::sort(values.begin(), values.end());
    const auto steps = std::unique(values.begin(), values.end()) - values.begin() - 1;
    problem.inputs[j].reach =
        std::clamp(kFewestStepsInReach / std::max<Index>(steps, 1), kListedReach, 1.0);
  }
  // A move along a tied axis is also a move along others, so its distance already counts twice.
  const auto tied = TiedColumns(std::move(sample));
  for (Index j = 0; j < tied.size(); ++j) {
    if (tied[j]) {
      problem.inputs[j].reach = 1;
    }
  }
}

}  // namespace leadline::campaign
