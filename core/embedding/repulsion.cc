#include "core/embedding/repulsion.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/lanes.h"

namespace leadline {
namespace {

constexpr int32_t kLeaf = 8;
constexpr int32_t kGroup = 32;
// The vectors of a group that are summed together.
constexpr int kVectors = 2;

}  // namespace

Repulsion::Repulsion(Index points, double angle)
    : squared_angle_(static_cast<float>(angle * angle)), order_(points), bodies_(points + kLeaf) {
  std::iota(order_.begin(), order_.end(), 0);
  AddNodes(0, static_cast<int32_t>(points), /*grouped=*/false);
  boxes_.resize(nodes_.size());
}

// The tree's shape depends only on the number of points. All groups but the last are full.
void Repulsion::AddNodes(int32_t begin, int32_t end, bool grouped) {
  const auto node = static_cast<int32_t>(nodes_.size());
  nodes_.push_back({.body = {}, .squared_side = 0, .begin = begin, .end = end, .next = 0});
  const int32_t size = end - begin;
  if (!grouped && size <= kGroup) {
    groups_.push_back(node);
  }
  if (size > kLeaf) {
    const int32_t unit = size > kGroup ? kGroup : kLeaf;
    const int32_t middle = begin + (size + unit - 1) / unit / 2 * unit;
    AddNodes(begin, middle, size <= kGroup);
    AddNodes(middle, end, size <= kGroup);
  }
  nodes_[node].next = static_cast<int32_t>(nodes_.size());
}

void Repulsion::Regroup(const FloatPoints& map) { Split(map, 0); }

void Repulsion::Split(const FloatPoints& map, int32_t node) {
  const int32_t size = nodes_[node].end - nodes_[node].begin;
  if (size <= kLeaf) {
    return;
  }
  int32_t* points = &order_[nodes_[node].begin];
  Index longest = 0;
  float longest_side = 0;
  for (Index axis = 0; axis < map.rows(); ++axis) {
    float low = INFINITY;
    float high = -INFINITY;
    for (int32_t i = 0; i < size; ++i) {
      low = std::min(low, map(axis, points[i]));
      high = std::max(high, map(axis, points[i]));
    }
    if (high - low > longest_side) {
      longest = axis;
      longest_side = high - low;
    }
  }
  const std::array children = {node + 1, nodes_[node + 1].next};
  std::nth_element(points, &order_[nodes_[children[1]].begin], points + size,
                   [&](int32_t a, int32_t b) { return map(longest, a) < map(longest, b); });
  constexpr int32_t kWorthSharing = 1000;
  if (size > kWorthSharing) {
    ParallelFor(2, [&](Index side) { Split(map, children[side]); });
  } else {
    Split(map, children[0]);
    Split(map, children[1]);
  }
}

void Repulsion::Summarise(const FloatPoints& map) {
  for (size_t i = 0; i < order_.size(); ++i) {
    for (Index axis = 0; axis < kMostDimensions; ++axis) {
      bodies_[i].at[axis] = axis < map.rows() ? map(axis, order_[i]) : 0;
    }
    bodies_[i].mass = 1;
  }
  for (Index at = std::ssize(nodes_) - 1; at >= 0; --at) {
    Node& node = nodes_[at];
    Box box = {bodies_[node.begin].at, bodies_[node.begin].at};
    Place moment = {};
    const auto include = [&](const Body& body, const Place& low, const Place& high) {
      for (int axis = 0; axis < kMostDimensions; ++axis) {
        moment[axis] += body.mass * body.at[axis];
        box.low[axis] = std::min(box.low[axis], low[axis]);
        box.high[axis] = std::max(box.high[axis], high[axis]);
      }
    };
    if (node.next == at + 1) {
      for (int32_t i = node.begin; i < node.end; ++i) {
        include(bodies_[i], bodies_[i].at, bodies_[i].at);
      }
    } else {
      for (const Index child : {at + 1, Index{nodes_[at + 1].next}}) {
        include(nodes_[child].body, boxes_[child].low, boxes_[child].high);
      }
    }
    node.body.mass = static_cast<float>(node.end - node.begin);
    float side = 0;
    for (int axis = 0; axis < kMostDimensions; ++axis) {
      node.body.at[axis] = moment[axis] / node.body.mass;
      side = std::max(side, box.high[axis] - box.low[axis]);
    }
    node.squared_side = side * side;
    boxes_[at] = box;
  }
}

template <int kDimensions>
Index Repulsion::Walk(const Box& box, std::vector<Body>& sources) const {
  // The kernel is smooth within a distance of about 1, so a small enough branch is never opened.
  constexpr float kSmoothWithin = 0.25F;
  Index count = 0;
  for (Index at = 0; at < std::ssize(nodes_);) {
    if (count + kLeaf > std::ssize(sources)) {
      sources.resize(2 * (count + kLeaf));
    }
    const Node& node = nodes_[at];
    float squared_distance = kSmoothWithin;
    for (int axis = 0; axis < kDimensions; ++axis) {
      const float centre = node.body.at[axis];
      const float gap = centre - std::min(std::max(centre, box.low[axis]), box.high[axis]);
      squared_distance += gap * gap;
    }
    if (node.squared_side < squared_angle_ * squared_distance) {
      sources[count++] = node.body;
      at = node.next;
      continue;
    }
    if (node.next == at + 1) {
      std::memcpy(&sources[count], &bodies_[node.begin], kLeaf * sizeof(Body));
      count += node.end - node.begin;
    }
    ++at;
  }
  return count;
}

template <int kDimensions>
double Repulsion::SumForGroup(int32_t node, std::vector<Body>& sources, FloatPoints& forces) const {
  const Index count = Walk<kDimensions>(boxes_[node], sources);
  const int32_t end = nodes_[node].end;
  double total = 0;
  for (int32_t first = nodes_[node].begin; first < end; first += 8 * kVectors) {
    float numbers[kDimensions + 1][8 * kVectors];
    for (int i = 0; i < 8 * kVectors; ++i) {
      for (int axis = 0; axis < kDimensions; ++axis) {
        numbers[axis][i] = bodies_[std::min(first + i, end - 1)].at[axis];
      }
    }
    // The force along each axis, and then the sum of the kernel.
    EightFloats sums[kDimensions + 1][kVectors] = {};
    for (Index s = 0; s < count; ++s) {
      const Body& source = sources[s];
#pragma GCC unroll 2
      for (int v = 0; v < kVectors; ++v) {
        EightFloats gaps[kDimensions];
        EightFloats spread = EightFloats{} + 1;
        for (int axis = 0; axis < kDimensions; ++axis) {
          gaps[axis] = LoadLanes<EightFloats>(&numbers[axis][8 * v]) - source.at[axis];
          spread += gaps[axis] * gaps[axis];
        }
        const EightFloats kernel = 1 / spread;
        const EightFloats weighted = kernel * source.mass;
        sums[kDimensions][v] += weighted;
        for (int axis = 0; axis < kDimensions; ++axis) {
          sums[axis][v] += weighted * kernel * gaps[axis];
        }
      }
    }
    for (int row = 0; row <= kDimensions; ++row) {
      for (int v = 0; v < kVectors; ++v) {
        StoreLanes(sums[row][v], &numbers[row][8 * v]);
      }
    }
    for (int i = 0; i < std::min(8 * kVectors, end - first); ++i) {
      for (int axis = 0; axis < kDimensions; ++axis) {
        forces(axis, order_[first + i]) = numbers[axis][i];
      }
      // Each point has met itself.
      total += numbers[kDimensions][i] - 1;
    }
  }
  return total;
}

absl::StatusOr<double> Repulsion::Sum(const FloatPoints& map, FloatPoints& forces,
                                      const Context& context) {
  constexpr Index kGroupsPerTask = 8;
  constexpr Index kUsualSources = 512;
  constexpr std::array kSums = {&Repulsion::SumForGroup<1>, &Repulsion::SumForGroup<2>,
                                &Repulsion::SumForGroup<3>};
  Summarise(map);
  forces.resizeLike(map);
  Vector totals(groups_.size());
  ParallelBlocks(totals.size(), kGroupsPerTask, [&](Index begin, Index size) {
    if (!context.Check().ok()) {
      return;
    }
    std::vector<Body> sources(kUsualSources);
    for (Index group = begin; group < begin + size; ++group) {
      totals[group] = (this->*kSums[map.rows() - 1])(groups_[group], sources, forces);
    }
  });
  RETURN_IF_ERROR(context.Check());
  // Below this, the sum is lost in the rounding of the points' own terms.
  constexpr double kLeastTotal = 1e-6;
  return std::max(totals.sum(), kLeastTotal);
}

}  // namespace leadline
