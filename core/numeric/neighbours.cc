#include "core/numeric/neighbours.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/panel.h"

namespace leadline {
namespace {

// A tile of points is compared with a group of queries at a time.
constexpr Index kTile = kPanelPoints;
constexpr int kGroup = 4;

using Group = std::array<const float*, kGroup>;

// A bit for each lane that is at most `limit`.
uint32_t LanesWithin(EightFloats values, float limit) {
  const EightInts within = values <= limit;
#ifdef __AVX__
  return __builtin_ia32_movmskps256(std::bit_cast<EightFloats>(within));
#else
  uint32_t bits = 0;
  for (uint32_t lane = 0; lane < 8; ++lane) {
    bits |= within[lane] & (1U << lane);
  }
  return bits;
#endif
}

// Keys sort by distance, and then by index.
uint64_t Key(float distance, uint32_t index) {
  return uint64_t{std::bit_cast<uint32_t>(distance)} << 32U | index;
}
float DistanceOf(uint64_t key) { return std::bit_cast<float>(static_cast<uint32_t>(key >> 32U)); }
int32_t IndexOf(uint64_t key) { return static_cast<int32_t>(key); }

}  // namespace

// The nearest of the points that one query has met. It is cut back whenever it has doubled, which
// is quicker than keeping a heap.
class NeighbourIndex::Shortlist {
 public:
  Shortlist(Index count, int32_t skipped) : count_(count), skipped_(skipped) {
    keys_.reserve(2 * count);
  }

  void Offer(EightFloats distances, const int32_t* points) {
    for (uint32_t near = LanesWithin(distances, limit_); near != 0; near &= near - 1) {
      const int lane = std::countr_zero(near);
      if (points[lane] != skipped_) {
        Add(Key(distances[lane], points[lane]));
      }
    }
  }

  void Write(Index query, Neighbours& found) {
    Cut();
    std::ranges::sort(keys_);
    for (Index i = 0; i < count_; ++i) {
      found.indexes(i, query) = IndexOf(keys_[i]);
      found.squared_distances(i, query) = DistanceOf(keys_[i]);
    }
  }

 private:
  void Add(uint64_t key) {
    keys_.push_back(key);
    if (std::ssize(keys_) == 2 * count_) {
      Cut();
    }
  }

  void Cut() {
    std::nth_element(keys_.begin(), keys_.begin() + count_ - 1, keys_.end());
    keys_.resize(count_);
    limit_ = DistanceOf(keys_.back());
  }

  Index count_;
  int32_t skipped_;
  float limit_ = std::numeric_limits<float>::max();
  std::vector<uint64_t> keys_;
};

NeighbourIndex::NeighbourIndex(const FloatPointsView& points, std::span<const int32_t> homes,
                               Index cells)
    : size_(points.cols()), first_tiles_(cells + 1), cell_sizes_(cells) {
  std::vector<Index> places(size_);
  for (Index i = 0; i < size_; ++i) {
    places[i] = cell_sizes_[homes[i]]++;
  }
  for (Index cell = 0; cell < cells; ++cell) {
    first_tiles_[cell + 1] = first_tiles_[cell] + (cell_sizes_[cell] + kTile - 1) / kTile;
  }
  tiles_.setConstant(kTile * points.rows(), first_tiles_.back(), INFINITY);
  points_.assign(kTile * tiles_.cols(), -1);
  for (Index i = 0; i < size_; ++i) {
    const Index place = kTile * first_tiles_[homes[i]] + places[i];
    points_[place] = static_cast<int32_t>(i);
    for (Index k = 0; k < points.rows(); ++k) {
      tiles_(k * kTile + place % kTile, place / kTile) = points(k, i);
    }
  }
}

NeighbourIndex NeighbourIndex::Exact(const FloatPointsView& points) {
  return {points, std::vector<int32_t>(points.cols()), 1};
}

absl::StatusOr<NeighbourIndex> NeighbourIndex::InCells(const FloatPointsView& points, Cells cells,
                                                       const Context& context) {
  if (cells.centres.cols() == 0) {
    return Exact(points);
  }
  auto centres = std::make_shared<const NeighbourIndex>(Exact(cells.centres));
  ASSIGN_OR_RETURN(const Neighbours homes, centres->Find(points, 1, context));
  NeighbourIndex index(points, std::span(homes.indexes.data(), points.cols()), centres->size());
  index.cells_ = std::move(cells);
  index.centres_ = std::move(centres);
  return index;
}

Index NeighbourIndex::Comparisons() const {
  return centres_ ? centres_->size() + std::clamp<Index>(cells_.reach, 1, size_) : size_;
}

Eigen::MatrixXf NeighbourIndex::Measure(const FloatPointsView& queries) const {
  Eigen::MatrixXf all(size_, queries.cols());
  for (Index first = 0; first < queries.cols(); first += kGroup) {
    const Index members = std::min<Index>(kGroup, queries.cols() - first);
    Group group;
    for (Index q = 0; q < kGroup; ++q) {
      group[q] = queries.col(first + std::min(q, members - 1)).data();
    }
    for (Index tile = 0; tile < tiles_.cols(); ++tile) {
      float distances[kGroup][kTile];
      StoreLanes(CompareWithPanel<true, kGroup>(group.data(), &tiles_(0, tile), queries.rows()),
                 distances);
      const int32_t* points = &points_[kTile * tile];
      for (Index q = 0; q < members; ++q) {
        for (Index i = 0; i < kTile && points[i] >= 0; ++i) {
          all(points[i], first + q) = distances[q][i];
        }
      }
    }
  }
  return all;
}

// Cells that are some query's nearest come first, so that most later points are turned away.
std::vector<NeighbourIndex::Visit> NeighbourIndex::PlanVisits(const FloatPoints& queries,
                                                              Index count) const {
  std::vector<Visit> visits(cell_sizes_.size());
  if (!centres_) {
    visits[0].queries.resize(queries.cols());
    std::iota(visits[0].queries.begin(), visits[0].queries.end(), 0);
    return visits;
  }
  const Eigen::MatrixXf distances = centres_->Measure(queries);
  const Index reach = std::max<Index>(cells_.reach, count + 1);
  std::vector<uint64_t> keys(visits.size());
  for (int32_t query = 0; query < queries.cols(); ++query) {
    for (int32_t cell = 0; cell < distances.rows(); ++cell) {
      keys[cell] = Key(distances(cell, query), cell);
    }
    std::ranges::make_heap(keys, std::greater());
    auto end = keys.end();
    for (Index met = 0; met < reach && end != keys.begin(); --end) {
      const int32_t cell = IndexOf(keys.front());
      std::pop_heap(keys.begin(), end, std::greater());
      visits[cell].cell = cell;
      visits[cell].queries.push_back(query);
      met += cell_sizes_[cell];
    }
  }
  std::erase_if(visits, [](const Visit& visit) { return visit.queries.empty(); });
  const Eigen::VectorXf closest = distances.rowwise().minCoeff();
  std::ranges::sort(visits, {}, [&](const Visit& visit) { return closest[visit.cell]; });
  return visits;
}

void NeighbourIndex::Search(const FloatPoints& queries, const Visit& visit,
                            std::vector<Shortlist>& lists) const {
  // So many numbers stay in the cache while every query meets them.
  constexpr Index kNumbersPerRun = 1 << 15;
  const Index run = std::max<Index>(kNumbersPerRun / tiles_.rows(), 1);
  const Index end = first_tiles_[visit.cell + 1];
  for (Index begin = first_tiles_[visit.cell]; begin < end; begin += run) {
    for (Index first = 0; first < std::ssize(visit.queries); first += kGroup) {
      const Index members = std::min<Index>(kGroup, std::ssize(visit.queries) - first);
      Group group;
      for (Index q = 0; q < kGroup; ++q) {
        group[q] = &queries(0, visit.queries[first + std::min(q, members - 1)]);
      }
      for (Index tile = begin; tile < std::min(begin + run, end); ++tile) {
        const auto distances =
            CompareWithPanel<true, kGroup>(group.data(), &tiles_(0, tile), queries.rows());
#pragma GCC unroll 4
        for (Index q = 0; q < kGroup; ++q) {
#pragma GCC unroll 2
          for (int v = 0; v < kPanelVectors; ++v) {
            if (q < members) {
              lists[visit.queries[first + q]].Offer(distances.of[q][v],
                                                    &points_[kTile * tile + 8 * v]);
            }
          }
        }
      }
    }
  }
}

absl::StatusOr<Neighbours> NeighbourIndex::FindAll(const FloatPointsView& queries, Index count,
                                                   bool skip_own, const Context& context) const {
  // A block takes at most about a tenth of a second.
  constexpr Index kWorkPerBlock = Index{1} << 31;
  const Index block = std::clamp<Index>(kWorkPerBlock / (Comparisons() * queries.rows()), 4, 128);
  std::vector<int32_t> order(queries.cols());
  std::iota(order.begin(), order.end(), 0);
  if (centres_ && queries.cols() > block) {
    // Queries from one cell visit much the same others.
    ASSIGN_OR_RETURN(const Neighbours homes, centres_->Find(queries, 1, context));
    std::ranges::stable_sort(order, {}, [&](int32_t query) { return homes.indexes(0, query); });
  }
  Neighbours found = {Eigen::MatrixXi(count, queries.cols()),
                      Eigen::MatrixXf(count, queries.cols())};
  ParallelBlocks(queries.cols(), block, [&](Index begin, Index size) {
    if (!context.Check().ok()) {
      return;
    }
    FloatPoints own(queries.rows(), size);
    std::vector<Shortlist> lists;
    lists.reserve(size);
    for (Index i = 0; i < size; ++i) {
      own.col(i) = queries.col(order[begin + i]);
      lists.emplace_back(count, skip_own ? order[begin + i] : -1);
    }
    for (const Visit& visit : PlanVisits(own, count)) {
      Search(own, visit, lists);
    }
    for (Index i = 0; i < size; ++i) {
      lists[i].Write(order[begin + i], found);
    }
  });
  RETURN_IF_ERROR(context.Check());
  return found;
}

absl::StatusOr<Neighbours> NeighbourIndex::Find(const FloatPointsView& queries, Index count,
                                                const Context& context) const {
  return FindAll(queries, count, /*skip_own=*/false, context);
}

absl::StatusOr<Neighbours> NeighbourIndex::FindOthers(const FloatPointsView& points, Index count,
                                                      const Context& context) const {
  return FindAll(points, count, /*skip_own=*/true, context);
}

}  // namespace leadline
