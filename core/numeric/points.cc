#include "core/numeric/points.h"

#include <algorithm>
#include <vector>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"

namespace leadline {

Points::Points(Index width, Index count) : values_(width, count), squared_norms_(count) {
  AdviseHugePages(values_.data(), values_.size() * sizeof(double));
}

Points::Points(Index width, Index count, Fill fill, const Vector& weights) : Points(width, count) {
  weights_ = weights.size() > 0 ? weights : Vector::Ones(count);
  ParallelBlocks(count, PointsPerTask(count, 1), [&](Index first, Index size) {
    // Not a power of two, so that a row of the block is spread over the cache.
    constexpr Index kRows = 200;
    Matrix block(std::min(kRows, size), width);
    for (Index at = first; at < first + size; at += kRows) {
      const Index taken = std::min(kRows, first + size - at);
      fill(at, block.topRows(taken));
      values_.middleCols(at, taken) = block.topRows(taken).transpose();
      squared_norms_.segment(at, taken) = values_.middleCols(at, taken).colwise().squaredNorm();
    }
  });
}

Points::Points(const Matrix& rows)
    : Points(rows.cols(), rows.rows(),
             [&](Index begin, MatrixView block) { block = rows.middleRows(begin, block.rows()); }) {
}

Points::Points(const Points& all, std::span<const Index> chosen, Vector weights)
    : Points(all.width(), std::ssize(chosen)) {
  weights_ = std::move(weights);
  for (Index i = 0; i < count(); ++i) {
    values_.col(i) = all[chosen[i]];
    squared_norms_[i] = all.squared_norms_[chosen[i]];
  }
}

Points Points::Coreset(Index size, Random random) const {
  const double total = weights_.sum();
  const double squares = weights_.dot(squared_norms_);
  std::vector<Index> chosen;
  std::vector<double> weights;
  for (Index i = 0; i < count(); ++i) {
    const double remoteness = squares > 0 ? squared_norms_[i] / squares : 1 / total;
    const double chance = std::min(1.0, size * weights_[i] * (1 / total + remoteness) / 2);
    if (random.Uniform() < chance) {
      chosen.push_back(i);
      weights.push_back(weights_[i] / chance);
    }
  }
  return {*this, chosen, Vector::Map(weights.data(), std::ssize(weights))};
}

Index PointsPerTask(Index count, Index tally_size) {
  constexpr Index kMostTasks = 64;
  constexpr Index kMostSums = Index{1} << 22;
  constexpr Index kLeastBlocks = 8;
  const Index tasks = std::clamp<Index>(kMostSums / std::max<Index>(tally_size, 1), 2, kMostTasks);
  return kPointsPerBlock * std::max(kLeastBlocks, count / (kPointsPerBlock * tasks) + 1);
}

absl::Status ForEachBlock(Index count, Index per_task, const Context& context,
                          absl::FunctionRef<void(Index, Index, Index)> body) {
  ParallelBlocks(count, per_task, [&](Index first, Index size) {
    for (Index at = first; at < first + size && context.Check().ok(); at += kPointsPerBlock) {
      body(first / per_task, at, std::min(kPointsPerBlock, first + size - at));
    }
  });
  return context.Check();
}

}  // namespace leadline
