// Nearest neighbours by Euclidean distance. Distances are sums of squared differences in single
// precision, so equal points are exactly 0 apart. Ties go to the lower index. A query's answer
// depends neither on the other queries nor on the number of threads.
//
// An exact search compares each query with every point. An approximate one groups the points in
// cells around k-means centres, and looks only in the nearest cells (Sivic and Zisserman, 2003).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// A column for each point.
using FloatPoints = Eigen::MatrixXf;
using FloatPointsView = Eigen::Ref<const FloatPoints>;

// Within these, no squared distance overflows. Callers keep points and queries within them.
inline constexpr float kLargestCoordinate = 1e15F;
inline constexpr Index kMostCoordinates = 1'000'000;

// A column for each query, with its nearest point first.
struct Neighbours {
  Eigen::MatrixXi indexes;
  Eigen::MatrixXf squared_distances;
};

// What must be saved, beside the points, to make the same index again. Empty for an exact one.
struct Cells {
  FloatPoints centres{};
  // A query stops opening cells once they hold this many points.
  int32_t reach = 0;
  // The share of the true neighbours that it found for a sample of the points. It is not needed to
  // make the index again.
  double recall = 1;
};

class NeighbourIndex {
 public:
  static constexpr Index kMostExactPoints = 10'000;

  // Each copies the points, of which there must be at least one.
  static NeighbourIndex Exact(const FloatPointsView& points);
  // Exact up to kMostExactPoints. Past that, it tries a sample of the points and reaches far enough
  // to find 98% of their `count` nearest, up to a bound that keeps the cost of a query constant.
  static absl::StatusOr<NeighbourIndex> For(const FloatPointsView& points, Index count,
                                            const Context& context);
  static absl::StatusOr<NeighbourIndex> InCells(const FloatPointsView& points, Cells cells,
                                                const Context& context);

  // How many cells For makes for so many points.
  static Index CellsFor(Index size);
  // The most memory that an index, and the making of it, take.
  static int64_t Bytes(Index size, Index width, Index cells);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] const Cells& cells() const { return cells_; }
  // About how many points a query is compared with.
  [[nodiscard]] Index Comparisons() const;

  // The `count` nearest to each query, in parallel. `count` is from 1 to size().
  [[nodiscard]] absl::StatusOr<Neighbours> Find(const FloatPointsView& queries, Index count,
                                                const Context& context) const;
  // The same for the index's own points, none of which is its own neighbour.
  [[nodiscard]] absl::StatusOr<Neighbours> FindOthers(const FloatPointsView& points, Index count,
                                                      const Context& context) const;
  // The squared distance to every point, with a column for each query, on the calling thread.
  [[nodiscard]] Eigen::MatrixXf Measure(const FloatPointsView& queries) const;

 private:
  class Shortlist;
  struct Visit {
    int32_t cell;
    // The queries that look in it, as places in their block.
    std::vector<int32_t> queries;
  };

  NeighbourIndex(const FloatPointsView& points, std::span<const int32_t> homes, Index cells);

  [[nodiscard]] std::vector<Visit> PlanVisits(const FloatPoints& queries, Index count) const;
  void Search(const FloatPoints& queries, const Visit& visit, std::vector<Shortlist>& lists) const;
  // With `skip_own`, query i does not find point i.
  [[nodiscard]] absl::StatusOr<Neighbours> FindAll(const FloatPointsView& queries, Index count,
                                                   bool skip_own, const Context& context) const;

  Index size_;
  Cells cells_;
  // Of the cells' centres; null if it is exact.
  std::shared_ptr<const NeighbourIndex> centres_;
  // A column for each tile of points, a coordinate at a time. Empty places are infinitely far.
  Eigen::MatrixXf tiles_;
  // The point in each place, or -1.
  std::vector<int32_t> points_;
  // Cell c has the tiles from first_tiles_[c] up to first_tiles_[c + 1].
  std::vector<Index> first_tiles_;
  std::vector<Index> cell_sizes_;
};

}  // namespace leadline
