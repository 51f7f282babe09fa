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

struct FoldTree {
  Nodes nodes;
  std::vector<double> collapse_costs;
  std::vector<int32_t> held_out;
  // A classification's training rows.
  std::vector<Item> items;
};

// It has no nodes if the work was cancelled.
FoldTree GrowFold(const RankedSet& data, const CartLimits& limits,
                  const std::vector<int32_t>& fold_of, int fold, const Context& context) {
  const TrainingSet& set = *data.set;
  FoldTree tree;
  std::vector<Item> items;
  items.reserve(set.rows());
  for (int32_t row = 0; row < set.rows(); ++row) {
    if (fold_of[row] == fold) {
      tree.held_out.push_back(row);
    } else {
      items.push_back({set.targets[row], set.weights[row], row});
    }
  }
  tree.nodes = GrowExactTree(data, limits, items, context).value_or(Nodes());
  if (set.classes > 0) {
    tree.items = std::move(items);
  }
  tree.collapse_costs = CollapseCosts(tree.nodes);
  // What a split gains from noise does not grow with the rows. So a leaf costs a fold the same in
  // total impurity as it costs the whole table, and more in mean impurity.
  for (double& cost : tree.collapse_costs) {
    cost *= tree.nodes[0].weight / set.rows();
  }
  return tree;
}

// Adds an event for each split, and returns the error of the root alone.
double AddEvents(const TrainingSet& set, const FoldTree& tree, std::vector<Event>& events) {
  const Nodes& nodes = tree.nodes;
  std::vector<double> errors(nodes.size());
  for (const int32_t row : tree.held_out) {
    for (int32_t at = 0;; at = nodes[at].Child(set.matched, row)) {
      errors[at] += set.Error(row, nodes[at].value);
      if (nodes[at].is_leaf()) {
        break;
      }
    }
  }
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (const int32_t left = nodes[at].left; left > 0) {
      events.push_back({tree.collapse_costs[at], errors[left] + errors[left + 1] - errors[at]});
    }
  }
  return errors[0];
}

void AddForecasts(const TrainingSet& set, const FoldTree& tree, PruningPath& path) {
  // By leaf and class.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, double> shares;
  for (const int32_t at : Reachable(tree.nodes)) {
    if (const Node& node = tree.nodes[at]; set.classes > 0 && node.is_leaf()) {
      for (const Item& item : std::span(tree.items).subspan(node.begin, node.rows())) {
        shares[{at, static_cast<int32_t>(item.target)}] += item.weight / node.weight;
      }
    }
  }
  for (const int32_t row : tree.held_out) {
    const int32_t leaf = LeafAt(tree.nodes, set.matched, row);
    path.predictions[row] = tree.nodes[leaf].value;
    if (set.classes > 0) {
      path.chances.push_back(
          {shares[{leaf, static_cast<int32_t>(set.targets[row])}], set.weights[row]});
    }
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
  std::vector<FoldTree> trees(folds);
  std::vector<Event> events;
  double error = 0;
  for (int deal = 0; deal < deals; ++deal) {
    const std::vector<int32_t> fold_of = set.DealFolds(folds, context.Stream("folds", deal));
    ParallelBlocks(folds, folds_in_turn, [&](Index first, Index count) {
      for (Index fold = first; fold < first + count; ++fold) {
        trees[fold] = GrowFold(data, limits, fold_of, fold, context);
      }
    });
    RETURN_IF_ERROR(context.Step((deal + 1.0) / deals, 0));
    for (const FoldTree& tree : trees) {
      error += AddEvents(set, tree, events);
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
  path.predictions.resize(set.rows());
  for (FoldTree& tree : trees) {
    Prune(tree.collapse_costs, path.best.cost, tree.nodes);
    AddForecasts(set, tree, path);
  }
  return path;
}

}  // namespace leadline::tree
