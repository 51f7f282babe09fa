// Cost-complexity pruning: the subtree with the least mean impurity + cost x leaves.
#pragma once

#include <vector>

#include "core/tree/cart.h"
#include "core/tree/errors.h"

namespace leadline::tree {

// In rows times inputs. Up to this size, the folds' trees are grown at the same time.
inline constexpr int64_t kSmallTable = 500'000;

// For each node, the cost of a leaf from which on it is no longer split. O(nodes log^2 nodes).
std::vector<double> CollapseCosts(const Nodes& nodes);

// Makes leaves of the nodes that are not worth that cost. A cost of 0 keeps them all.
void Prune(const std::vector<double>& collapse_costs, double cost, Nodes& nodes);

// How each of the nested subtrees does on held-out rows.
struct PruningPath {
  struct Step {
    double cost;
    int leaves;
    // The mean squared error, or the share of wrong classes.
    double error;
  };
  // From the root alone to the whole tree.
  std::vector<Step> steps;
  Step best;
  // For each row, what the best subtree of the tree that had not seen it predicts.
  std::vector<double> predictions;
  // For a classification's rows, in any order: the share of each one's own class in its leaf there.
  std::vector<Weighted> chances{};
};

// `collapse_costs` are those of the tree on all the rows, of which there are at least `folds`.
absl::StatusOr<PruningPath> CrossValidatePruning(const RankedSet& data, const CartLimits& limits,
                                                 const std::vector<double>& collapse_costs,
                                                 int folds, const Context& context);

}  // namespace leadline::tree
