// Classification and regression trees (Breiman, Friedman, Olshen & Stone, 1984). Growing one takes
// O(rows x inputs tried x depth).
#pragma once

#include <string>
#include <vector>

#include "core/tree/split_search.h"

namespace leadline::tree {

struct CartLimits {
  int max_depth = 1;
  int min_leaf_rows = 1;
};

// The impurity that an option names, or the default if it is empty.
absl::StatusOr<Impurity> ImpurityNamed(const std::string& name, int classes);

// Tries every threshold of every input, on all threads. It reorders `items` so that each node's are
// together. A split that gains nothing is still made, since the next one may.
absl::StatusOr<Nodes> GrowExactTree(const RankedSet& data, const CartLimits& limits,
                                    std::span<Item> items, const Context& context);

// The same on one thread, with each split among `tried` random inputs, or more if none can split.
absl::StatusOr<Nodes> GrowRandomTree(const RankedSet& data, const CartLimits& limits, int tried,
                                     Random& random, std::span<Item> items, const Context& context);

}  // namespace leadline::tree
