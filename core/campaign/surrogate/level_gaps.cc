#include "core/campaign/surrogate/level_gaps.h"

#include "core/campaign/surrogate/covariance.h"
#include "core/numeric/blas.h"

namespace leadline::campaign {

std::shared_ptr<const Matrix> LevelGaps(const v1::Parameter& parameter) {
  // Properties never tell the whole story, so even levels with the same ones stay this far apart,
  // as a share of the squared distance.
  constexpr double kUnexplained = 0.1;
  const Index levels = parameter.levels_size();
  Matrix scores = Matrix::Zero(levels, parameter.properties_size());
  for (Index j = 0; j < scores.cols(); ++j) {
    const Eigen::Map<const Vector> values(parameter.properties(j).values().data(), levels);
    if (values.maxCoeff() > values.minCoeff()) {
      scores.col(j) = (values.array() - values.mean()).matrix().stableNormalized();
    }
  }
  if (scores.isZero()) {
    return nullptr;
  }
  Matrix squares(levels, levels);
  Multiply(scores, scores, Transposed::kRight, squares, -2);
  const Vector lengths = scores.rowwise().squaredNorm();
  squares = ((squares.colwise() + lengths).rowwise() + lengths.transpose()).cwiseMax(0);
  squares *= (1 - kUnexplained) * levels * (levels - 1) / squares.sum();
  auto gaps = std::make_shared<Matrix>(kLevelGap * (squares.array() + kUnexplained).sqrt());
  gaps->diagonal().setZero();
  return gaps;
}

}  // namespace leadline::campaign
