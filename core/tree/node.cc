#include "core/tree/node.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leadline::tree {
namespace {

// Returns how many classes there are. `weights` is all zeros before and after.
int PackShares(std::span<const Item> items, std::vector<double>& weights, state::Tree& tree) {
  const int first = tree.classes_size();
  double total = 0;
  for (const Item& item : items) {
    const auto label = static_cast<int>(item.target);
    if (weights[label] == 0) {
      tree.add_classes(label);
    }
    weights[label] += item.weight;
    total += item.weight;
  }
  for (int i = first; i < tree.classes_size(); ++i) {
    tree.add_shares(std::exchange(weights[tree.classes(i)], 0) / total);
  }
  return tree.classes_size() - first;
}

}  // namespace

int32_t Node::Child(const MatchedInputs& inputs, Index row) const {
  const InputValues& values = inputs.inputs()[input];
  if (!categories.empty()) {
    return left + (std::ranges::binary_search(categories, values.categories[row]) ? 1 : 0);
  }
  const double number = values.number(row);
  return left + ((std::isnan(number) ? gaps_right : number > threshold) ? 1 : 0);
}

double Between(double low, double high) {
  const double middle = std::midpoint(low, high);
  return middle < high ? middle : low;
}

void AddChildren(Nodes& nodes, int32_t parent, int32_t middle) {
  const int32_t depth = nodes[parent].depth + 1;
  nodes[parent].left = nodes.size();
  nodes.push_back({.begin = nodes[parent].begin, .end = middle, .depth = depth});
  nodes.push_back({.begin = middle, .end = nodes[parent].end, .depth = depth});
}

std::vector<int32_t> Reachable(const Nodes& nodes) {
  std::vector<int32_t> order = {0};
  order.reserve(nodes.size());
  for (size_t i = 0; i < order.size(); ++i) {
    if (const Node& node = nodes[order[i]]; !node.is_leaf()) {
      order.push_back(node.left);
      order.push_back(node.left + 1);
    }
  }
  return order;
}

int32_t LeafAt(const Nodes& nodes, const MatchedInputs& inputs, Index row) {
  int32_t at = 0;
  while (!nodes[at].is_leaf()) {
    at = nodes[at].Child(inputs, row);
  }
  return at;
}

void AddGains(const Nodes& nodes, std::vector<double>& gains) {
  for (const Node& node : nodes) {
    gains[node.input] += node.is_leaf() ? 0 : node.gain;
  }
}

state::Tree Pack(const Nodes& nodes, int classes, std::span<const Item> items) {
  const std::vector<int32_t> order = Reachable(nodes);
  std::vector<double> class_weights(classes);
  state::Tree tree;
  tree.mutable_tests()->Reserve(order.size());
  tree.mutable_numbers()->Reserve(order.size());
  tree.mutable_weights()->Reserve(order.size());
  for (const int32_t index : order) {
    const Node& node = nodes[index];
    tree.add_weights(node.weight);
    tree.add_tests(node.is_leaf() ? -1 : 2 * node.input + (node.gaps_right ? 1 : 0));
    if (node.is_leaf()) {
      tree.add_numbers(classes > 0
                           ? PackShares(items.subspan(node.begin, node.rows()), class_weights, tree)
                           : node.value);
    } else if (node.categories.empty()) {
      tree.add_numbers(node.threshold);
    } else {
      tree.add_numbers(node.categories.size());
      tree.mutable_categories()->Add(node.categories.begin(), node.categories.end());
    }
  }
  return tree;
}

}  // namespace leadline::tree
