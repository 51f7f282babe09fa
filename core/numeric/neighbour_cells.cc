// How an approximate NeighbourIndex chooses its cells, and how far it reaches.
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/neighbours.h"

namespace leadline {
namespace {

// Cells need only be compact, so a few passes over a sample will do.
constexpr int kPasses = 4;
constexpr Index kSamplePerCell = 32;

constexpr Index kTrialQueries = 400;
constexpr double kWantedRecall = 0.98;
constexpr int32_t kLeastReach = 512;
constexpr int32_t kMostReach = 32'768;

// One point from each of `count` equal runs.
FloatPoints SampleOf(const FloatPointsView& points, Index count, Random random) {
  FloatPoints sample(points.rows(), count);
  for (Index i = 0; i < count; ++i) {
    const Index begin = i * points.cols() / count;
    const Index end = (i + 1) * points.cols() / count;
    sample.col(i) = points.col(begin + random.Below(end - begin));
  }
  return sample;
}

absl::StatusOr<FloatPoints> ChooseCentres(const FloatPointsView& points, const Context& context) {
  const Index cells = NeighbourIndex::CellsFor(points.cols());
  const FloatPoints sample =
      SampleOf(points, std::min(points.cols(), kSamplePerCell * cells), context.Stream("cells"));
  FloatPoints centres = SampleOf(sample, cells, context.Stream("centres"));
  for (int pass = 0; pass < kPasses; ++pass) {
    ASSIGN_OR_RETURN(const Neighbours homes,
                     NeighbourIndex::Exact(centres).Find(sample, 1, context));
    std::vector<float> members(cells);
    for (Index i = 0; i < sample.cols(); ++i) {
      const int32_t home = homes.indexes(0, i);
      members[home] += 1;
      centres.col(home) += (sample.col(i) - centres.col(home)) / members[home];
    }
  }
  return centres;
}

// A point that ties with a true neighbour is as good. The first found is the query itself.
double Recall(const Neighbours& found, const Neighbours& truth) {
  const Index count = truth.indexes.rows() - 1;
  Index right = 0;
  for (Index query = 0; query < truth.indexes.cols(); ++query) {
    const float furthest = truth.squared_distances(count, query);
    right += (found.squared_distances.col(query).tail(count).array() <= furthest).count();
  }
  return static_cast<double>(right) / static_cast<double>(count * truth.indexes.cols());
}

}  // namespace

// The root balances the time spent on centres against that spent in cells.
Index NeighbourIndex::CellsFor(Index size) {
  return size > kMostExactPoints ? static_cast<Index>(2 * std::sqrt(size)) : 0;
}

int64_t NeighbourIndex::Bytes(Index size, Index width, Index cells) {
  // Each cell may end in a tile that is nearly empty, and its centre is held twice.
  constexpr Index kSparePerCell = 18;
  constexpr Index kBytesPerPoint = 24;
  const Index sample = std::min(size, kSamplePerCell * cells);
  return (size + sample + kSparePerCell * (cells + 1)) * (width * sizeof(float) + kBytesPerPoint);
}

absl::StatusOr<NeighbourIndex> NeighbourIndex::For(const FloatPointsView& points, Index count,
                                                   const Context& context) {
  if (points.cols() <= kMostExactPoints) {
    return Exact(points);
  }
  ASSIGN_OR_RETURN(FloatPoints centres, ChooseCentres(points, context));
  const auto all = static_cast<int32_t>(points.cols());
  ASSIGN_OR_RETURN(NeighbourIndex index, InCells(points, {std::move(centres), all}, context));
  const FloatPoints trial = SampleOf(points, kTrialQueries, context.Stream("trial queries"));
  const Index wanted = std::min(count + 1, points.cols());
  ASSIGN_OR_RETURN(const Neighbours truth, index.Find(trial, wanted, context));
  Cells& cells = index.cells_;
  for (cells.reach = kLeastReach;; cells.reach = std::min(cells.reach * 3 / 2, kMostReach)) {
    ASSIGN_OR_RETURN(const Neighbours found, index.Find(trial, wanted, context));
    cells.recall = Recall(found, truth);
    if (cells.recall >= kWantedRecall || cells.reach == kMostReach) {
      return index;
    }
  }
}

}  // namespace leadline
