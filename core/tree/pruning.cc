#include "core/tree/pruning.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "absl/container/flat_hash_map.h"
#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::tree {
namespace {

// One deal of a small table into folds picks its subtree largely by luck, so there are several.
constexpr int kEnoughHeldOut = 10'000;
constexpr int kMostDeals = 5;

// Connected splits that stand or fall together.
struct Branch {
  double gain;
  int splits;

  [[nodiscard]] double worth() const { return gain / splits; }
  bool operator<(const Branch& other) const { return worth() < other.worth(); }
};

// At costs below `cost`, a split stands, and changes the held-out error by `change`.
struct Event {
  double cost;
  double change;
};

// All that is kept of a fold's tree, which is a fraction of its size.
struct FoldTree {
  struct Kept {
    double value;
    double collapse_cost;
    int32_t parent;
    int32_t begin;
    int32_t end;
  };

  // The node that stands in for a leaf once the tree is pruned at `cost`.
  [[nodiscard]] int32_t Above(int32_t at, double cost) const {
    while (at > 0 && cost > 0 && nodes[nodes[at].parent].collapse_cost <= cost) {
      at = nodes[at].parent;
    }
    return at;
  }

  std::vector<Kept> nodes;
  // A classification's training rows.
  std::vector<Item> items;
  // For each split.
  std::vector<Event> events;
  // The held-out error of the root alone.
  double root_error = 0;
};

// Also finds the leaf of each row in the fold. The tree is empty if the work was cancelled.
FoldTree GrowFold(const RankedSet& data, const CartLimits& limits,
                  const std::vector<int32_t>& fold_of, int fold, const Context& context,
                  std::vector<int32_t>& leaf_of) {
  const TrainingSet& set = *data.set;
  std::vector<Item> items;
  items.reserve(set.rows());
  for (int32_t row = 0; row < set.rows(); ++row) {
    if (fold_of[row] != fold) {
      items.push_back({set.targets[row], set.weights[row], row});
    }
  }
  const absl::StatusOr<Nodes> grown = GrowExactTree(data, limits, items, context);
  if (!grown.ok()) {
    return {};
  }
  const Nodes& nodes = *grown;
  std::vector<double> errors(nodes.size());
  for (int32_t row = 0; row < set.rows(); ++row) {
    for (int32_t at = 0; fold_of[row] == fold; at = nodes[at].Child(set.matched, row)) {
      errors[at] += set.Error(row, nodes[at].value);
      if (nodes[at].is_leaf()) {
        leaf_of[row] = at;
        break;
      }
    }
  }
  const std::vector<double> costs = CollapseCosts(nodes);
  FoldTree tree;
  tree.root_error = errors[0];
  tree.nodes.resize(nodes.size());
  tree.events.reserve(nodes.size() / 2);
  for (int32_t at = 0; at < std::ssize(nodes); ++at) {
    const Node& node = nodes[at];
    // What a split gains from noise does not grow with the rows. So a leaf costs a fold the same in
    // total impurity as it costs the whole table, and more in mean impurity.
    const double cost = costs[at] * (nodes[0].weight / set.rows());
    tree.nodes[at] = {node.value, cost, tree.nodes[at].parent, node.begin, node.end};
    if (!node.is_leaf()) {
      tree.nodes[node.left].parent = tree.nodes[node.left + 1].parent = at;
      tree.events.push_back({cost, errors[node.left] + errors[node.left + 1] - errors[at]});
    }
  }
  if (set.classes > 0) {
    tree.items = std::move(items);
  }
  return tree;
}

// What each row's fold, pruned at the path's best cost, says of it.
void AddForecasts(const TrainingSet& set, const std::vector<FoldTree>& trees,
                  const std::vector<int32_t>& fold_of, const std::vector<int32_t>& leaf_of,
                  PruningPath& path) {
  // By fold and node, the weight of each class, and of all.
  constexpr double kAll = -1;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, absl::flat_hash_map<double, double>> weights;
  for (int32_t row = 0; row < set.rows(); ++row) {
    const FoldTree& tree = trees[fold_of[row]];
    const int32_t at = tree.Above(leaf_of[row], path.best.cost);
    const FoldTree::Kept& node = tree.nodes[at];
    path.predictions.push_back(node.value);
    if (set.classes == 0) {
      continue;
    }
    auto& of_node = weights[{fold_of[row], at}];
    if (of_node.empty()) {
      for (const Item& item : std::span(tree.items).subspan(node.begin, node.end - node.begin)) {
        of_node[item.target] += item.weight;
        of_node[kAll] += item.weight;
      }
    }
    const double own = of_node[set.targets[row]];
    path.chances.push_back({own / of_node[kAll], set.weights[row]});
  }
}

// Each subtree is the best over a range of costs, and stands for that range's geometric middle.
std::vector<PruningPath::Step> Subtrees(std::vector<double> costs) {
  std::erase(costs, 0.0);
  std::ranges::sort(costs, std::greater());
  std::vector<PruningPath::Step> steps = {{costs.empty() ? 0 : 2 * costs[0], 1, 0}};
  costs.push_back(0);
  for (int splits = 1; splits < costs.size(); ++splits) {
    if (costs[splits] < costs[splits - 1] * (1 - 1e-9)) {
      steps.push_back({std::sqrt(costs[splits] * costs[splits - 1]), splits + 1, 0});
    }
  }
  return steps;
}

}  // namespace

std::vector<double> CollapseCosts(const Nodes& nodes) {
  // From the leaves up, a split takes in those below it that are worth more, as they fall with it.
  std::vector<double> costs(nodes.size());
  std::vector<std::priority_queue<Branch>> below(nodes.size());
  for (size_t at = nodes.size(); at-- > 0;) {
    if (nodes[at].is_leaf()) {
      continue;
    }
    std::priority_queue<Branch> larger = std::move(below[nodes[at].left]);
    std::priority_queue<Branch> smaller = std::move(below[nodes[at].left + 1]);
    if (larger.size() < smaller.size()) {
      larger.swap(smaller);
    }
    for (; !smaller.empty(); smaller.pop()) {
      larger.push(smaller.top());
    }
    Branch own{nodes[at].gain / nodes[0].weight, 1};
    for (; !larger.empty() && own < larger.top(); larger.pop()) {
      own = {own.gain + larger.top().gain, own.splits + larger.top().splits};
    }
    costs[at] = own.worth();
    larger.push(own);
    below[at] = std::move(larger);
  }
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (const int32_t left = nodes[at].left; left > 0) {
      costs[left] = std::min(costs[left], costs[at]);
      costs[left + 1] = std::min(costs[left + 1], costs[at]);
    }
  }
  return costs;
}

void Prune(const std::vector<double>& collapse_costs, double cost, Nodes& nodes) {
  for (size_t at = 0; at < nodes.size() && cost > 0; ++at) {
    nodes[at].left = collapse_costs[at] <= cost ? 0 : nodes[at].left;
  }
}

absl::StatusOr<PruningPath> CrossValidatePruning(const RankedSet& data, const CartLimits& limits,
                                                 const std::vector<double>& collapse_costs,
                                                 int folds, const Context& context) {
  const TrainingSet& set = *data.set;
  const int deals = std::clamp(kEnoughHeldOut / set.rows(), 1, kMostDeals);
  // A large tree keeps the threads busy by itself, and takes as much memory as the table.
  const int folds_in_turn = int64_t{set.rows()} * set.inputs() > kSmallTable ? folds : 1;
  std::vector<int32_t> fold_of;
  std::vector<int32_t> leaf_of(set.rows());
  std::vector<FoldTree> trees(folds);
  std::vector<Event> events;
  double error = 0;
  for (int deal = 0; deal < deals; ++deal) {
    fold_of = set.DealFolds(folds, context.Stream("folds", deal));
    ParallelBlocks(folds, folds_in_turn, [&](Index first, Index count) {
      for (Index fold = first; fold < first + count; ++fold) {
        trees[fold] = GrowFold(data, limits, fold_of, fold, context, leaf_of);
      }
    });
    RETURN_IF_ERROR(context.Step((deal + 1.0) / deals, 0));
    for (FoldTree& tree : trees) {
      const std::vector<Event> more = std::move(tree.events);
      events.insert(events.end(), more.begin(), more.end());
      error += tree.root_error;
    }
  }
  std::ranges::sort(events, std::greater(), &Event::cost);
  PruningPath path{.steps = Subtrees(collapse_costs), .best = {0, 0, INFINITY}, .predictions = {}};
  auto event = events.begin();
  for (PruningPath::Step& step : path.steps) {
    for (; event != events.end() && event->cost > step.cost; ++event) {
      error += event->change;
    }
    step.error = std::max(error, 0.0) / set.rows() / deals;
    path.best = step.error < path.best.error ? step : path.best;
  }
  AddForecasts(set, trees, fold_of, leaf_of, path);
  return path;
}

}  // namespace leadline::tree
