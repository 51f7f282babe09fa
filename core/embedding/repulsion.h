// t-SNE's sums over all pairs of points, by Barnes and Hut's method (van der Maaten, 2014), in
// n log n operations. The tree is a balanced k-d tree, and a group of nearby points shares one walk
// through it (Barnes, 1990), so that the sums run on whole vectors.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/numeric/neighbours.h"

namespace leadline {

class Repulsion {
 public:
  static constexpr int kMostDimensions = 3;

  // A branch counts as one body if its longest side is under `angle` times its distance. At 0, the
  // sums are exact and take n² operations.
  Repulsion(Index points, double angle);

  // Sorts the points into the tree. As they move on, Sum stays as accurate but grows slower.
  void Regroup(const FloatPoints& map);

  // With w = 1 / (1 + |yi - yj|²), sets column i of `forces` to the sum of w² (yi - yj), and
  // returns the sum of w over all i != j.
  absl::StatusOr<double> Sum(const FloatPoints& map, FloatPoints& forces, const Context& context);

 private:
  using Place = std::array<float, kMostDimensions>;
  struct Body {
    Place at;
    float mass;
  };
  // Nodes are in depth-first order, so a node's first child comes next.
  struct Node {
    Body body;
    float squared_side;
    // Its points, as places in order_.
    int32_t begin;
    int32_t end;
    // The first node that is not below it.
    int32_t next;
  };
  struct Box {
    Place low;
    Place high;
  };

  void AddNodes(int32_t begin, int32_t end, bool grouped);
  void Split(const FloatPoints& map, int32_t node);
  void Summarise(const FloatPoints& map);
  // Fills the start of `sources` with what acts on the points in `box`, and returns how many.
  template <int kDimensions>
  Index Walk(const Box& box, std::vector<Body>& sources) const;
  template <int kDimensions>
  double SumForGroup(int32_t node, std::vector<Body>& sources, FloatPoints& forces) const;

  float squared_angle_;
  std::vector<int32_t> order_;
  // The points, in that order.
  std::vector<Body> bodies_;
  std::vector<Node> nodes_;
  std::vector<Box> boxes_;
  // The nodes whose points share a walk.
  std::vector<int32_t> groups_;
};

}  // namespace leadline
