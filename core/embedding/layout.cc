#include "core/embedding/layout.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/embedding/krylov.h"
#include "core/numeric/blas.h"
#include "core/numeric/multinormal.h"

namespace leadline {
namespace {

// A start needs only rough axes.
constexpr Index kMostSampled = 1000;

}  // namespace

FloatPoints RandomMap(Index dimensions, Index points, Random random) {
  return StandardNormals(dimensions, points, random).cast<float>();
}

float SpreadOf(const FloatPoints& map) {
  const Eigen::VectorXf mean = map.rowwise().mean();
  return static_cast<float>((map.colwise() - mean).cast<double>().norm() / std::sqrt(map.size()));
}

absl::StatusOr<FloatPoints> PrincipalMap(const FloatPoints& points, Index dimensions,
                                         const Context& context) {
  Matrix sample(std::min(points.cols(), kMostSampled), points.rows());
  for (Index i = 0; i < sample.rows(); ++i) {
    sample.row(i) = points.col(i * points.cols() / sample.rows()).cast<double>();
  }
  PrincipalAxes found = {sample.colwise().mean(), {}};
  sample.rowwise() -= found.means.transpose();
  found.column_variances = sample.colwise().squaredNorm();
  const Index axes = std::min(dimensions, points.rows());
  RETURN_IF_ERROR(SolveByKrylov(sample, axes, {context.seed, context.cancelled}, found));
  FloatPoints map = FloatPoints::Zero(dimensions, points.cols());
  constexpr Index kPointsPerTask = 64;
  ParallelBlocks(points.cols(), kPointsPerTask, [&](Index begin, Index size) {
    const Matrix centred = points.middleCols(begin, size).cast<double>().colwise() - found.means;
    Matrix scores(axes, size);
    Multiply(found.axes, centred, Transposed::kLeft, scores);
    map.block(0, begin, axes, size) = scores.cast<float>();
  });
  if (const float spread = SpreadOf(map); std::isnormal(spread)) {
    map /= spread;
  }
  return map;
}

int64_t PrincipalMapBytes(Index points, Index width, Index dimensions) {
  const Index basis = std::min(width, 12 * (dimensions + kKrylovSpare));
  // The sample, and as much again for the blocks being scored.
  return (2 * (std::min(points, kMostSampled) + basis) * width + 4 * basis * basis) *
         sizeof(double);
}

}  // namespace leadline
