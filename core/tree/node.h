// A tree while it is grown and pruned.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/inputs.h"
#include "core/tree/state.pb.h"

namespace leadline::tree {

// A training row in one tree.
struct Item {
  double target;
  double weight;
  int32_t row;
  // Its class's index among those in its node.
  int32_t label = 0;
};

struct Node {
  // Its rows, as a range of the grower's list of them.
  int32_t begin = 0;
  int32_t end = 0;
  int32_t depth = 0;
  double weight = 0;
  // What it predicts as a leaf: a number, or the heaviest class.
  double value = 0;

  // The right child is next, and both come after their parent. A leaf has 0.
  int32_t left = 0;
  int32_t input = 0;
  // These go right: numbers above the threshold, and the categories listed.
  double threshold = 0;
  std::vector<int32_t> categories{};
  bool gaps_right = false;
  // By how much the split lowers weight times impurity.
  double gain = 0;

  [[nodiscard]] bool is_leaf() const { return left == 0; }
  [[nodiscard]] int32_t rows() const { return end - begin; }
  [[nodiscard]] int32_t Child(const MatchedInputs& inputs, Index row) const;
};

// The root is first. Pruning may leave nodes that cannot be reached.
using Nodes = std::vector<Node>;

// A threshold that parts two numbers, however close or large they are.
double Between(double low, double high);

// Gives a split its two leaves, of which the right one starts at row `middle` of the list.
void AddChildren(Nodes& nodes, int32_t parent, int32_t middle);

// The nodes that can be reached, breadth first.
std::vector<int32_t> Reachable(const Nodes& nodes);

// The leaf that a row reaches.
int32_t LeafAt(const Nodes& nodes, const MatchedInputs& inputs, Index row);

// Adds each split's gain to its input's.
void AddGains(const Nodes& nodes, std::vector<double>& gains);

// The saved form. With `classes`, each leaf holds their shares among its `items`.
state::Tree Pack(const Nodes& nodes, int classes = 0, std::span<const Item> items = {});

}  // namespace leadline::tree
