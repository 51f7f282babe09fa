#include "core/numeric/seeding.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace leadline {
namespace {

// Draws an index in proportion to its mass, given the total of each block of them.
Index Draw(const Vector& weights, const Vector& squares, const Vector& block_totals,
           Random& random) {
  const auto pick = [&](const auto& masses) {
    double left = random.Uniform() * masses.sum();
    Index last = 0;
    for (Index i = 0; i < masses.size() && left >= 0; ++i) {
      last = masses[i] > 0 ? i : last;
      left -= masses[i];
    }
    return last;
  };
  const Index begin = pick(block_totals) * kPointsPerBlock;
  const Index count = std::min(kPointsPerBlock, weights.size() - begin);
  return begin + pick(weights.cwiseProduct(squares).segment(begin, count));
}

}  // namespace

absl::StatusOr<Matrix> SeedPlusPlus(const NearestCentres& search, int clusters, Random random,
                                    const Context& context) {
  const Points& points = search.points();
  const Vector& weights = points.weights();
  const Index blocks = (points.count() - 1) / kPointsPerBlock + 1;
  // The usual 2 + log(clusters), raised to fill the groups in which they are measured.
  constexpr int kGroup = NearestCentres::kGroup;
  const int most_trials = kGroup * ((static_cast<int>(std::log(clusters)) + 1) / kGroup + 1);

  // Each point's squared distance to the nearest centre so far. The first draw goes by weight.
  Vector squares = Vector::Ones(points.count());
  Vector totals(blocks);
  for (Index b = 0; b < blocks; ++b) {
    const Index at = b * kPointsPerBlock;
    totals[b] = weights.segment(at, std::min(kPointsPerBlock, points.count() - at)).sum();
  }
  Matrix centres(points.width(), clusters);
  Matrix tried_squares(points.count(), most_trials);
  Index found = 0;
  for (; found < clusters && totals.sum() > 0; ++found) {
    Matrix tried(points.width(), found == 0 ? 1 : most_trials);
    for (auto trial : tried.colwise()) {
      trial = points[Draw(weights, squares, totals, random)];
    }
    const Centres packed(tried);
    Matrix tried_totals(blocks, tried.cols());
    const auto measure = [&](Index /*task*/, Index at, Index n) {
      auto block = tried_squares.block(at, 0, n, tried.cols());
      search.Measure(packed, at, block);
      for (Index t = 0; t < tried.cols(); ++t) {
        if (found > 0) {
          block.col(t) = block.col(t).cwiseMin(squares.segment(at, n));
        }
        tried_totals(at / kPointsPerBlock, t) = block.col(t).dot(weights.segment(at, n));
      }
    };
    RETURN_IF_ERROR(
        ForEachBlock(points.count(), PointsPerTask(points.count(), 1), context, measure));
    Index best = 0;
    tried_totals.colwise().sum().minCoeff(&best);
    centres.col(found) = tried.col(best);
    squares = tried_squares.col(best);
    totals = tried_totals.col(best);
  }
  return Matrix(centres.leftCols(found));
}

}  // namespace leadline
