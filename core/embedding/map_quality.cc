#include "core/embedding/map_quality.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline {
namespace {

constexpr Index kNeighbours = 10;
constexpr Index kMostSampled = 1000;
constexpr Index kPointsPerTask = 4;

// 1 for the nearest.
int32_t RankOf(float distance, const Eigen::Ref<const Eigen::VectorXf>& distances) {
  int32_t rank = 1;
  for (Index i = 0; i < distances.size(); ++i) {
    rank += distances[i] < distance ? 1 : 0;
  }
  return rank;
}

}  // namespace

absl::StatusOr<MapQuality> MapQuality::Of(const FloatPoints& points, const NeighbourIndex& index,
                                          const FloatPoints& map, const Context& context) {
  const Index size = points.cols();
  const Index count = std::min(kNeighbours, (size - 1) / 2);
  if (count == 0) {
    return MapQuality{};
  }
  std::vector<int32_t> sample(size);
  std::iota(sample.begin(), sample.end(), 0);
  std::shuffle(sample.begin(), sample.end(), context.Stream("quality").engine());
  sample.resize(std::min(size, kMostSampled));
  ASSIGN_OR_RETURN(const Neighbours on_map,
                   NeighbourIndex::Exact(map).Find(map(Eigen::all, sample), count + 1, context));
  Eigen::ArrayXXd ranks(count, sample.size());
  ParallelBlocks(ranks.cols(), kPointsPerTask, [&](Index begin, Index taken) {
    if (!context.Check().ok()) {
      return;
    }
    const std::vector<int32_t> own(&sample[begin], &sample[begin] + taken);
    Eigen::MatrixXf distances = index.Measure(points(Eigen::all, own));
    for (Index i = 0; i < taken; ++i) {
      distances(own[i], i) = INFINITY;
      Index ranked = 0;
      for (const int32_t other : on_map.indexes.col(begin + i)) {
        if (other != own[i] && ranked < count) {
          ranks(ranked++, begin + i) = RankOf(distances(other, i), distances.col(i));
        }
      }
    }
  });
  RETURN_IF_ERROR(context.Check());
  const auto limit = static_cast<double>(count);
  const double worst = (2.0 * size - 3 * limit - 1) / 2;
  return MapQuality{.neighbours_kept = (ranks <= limit).cast<double>().mean(),
                    .trustworthiness = 1 - (ranks - limit).max(0).mean() / worst};
}

}  // namespace leadline
