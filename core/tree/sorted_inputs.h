// Each numeric input's order among the rows of every leaf of a growing tree. The rows are sorted
// once, and each split keeps the orders, which is several times quicker than sorting its sides.
#pragma once

#include <span>
#include <vector>

#include "core/tree/split_search.h"

namespace leadline::tree {

// Several threads may use it at once, for different nodes.
class SortedInputs {
 public:
  static absl::StatusOr<SortedInputs> Of(const RankedSet& data, std::span<const Item> items,
                                         const Context& context);

  // The ranks, and the positions among the leaf's items. Empty for a category.
  [[nodiscard]] std::span<Keyed> At(const Node& leaf, int input) {
    std::vector<Keyed>& order = orders_[input];
    return order.empty() ? std::span<Keyed>() : std::span(order).subspan(leaf.begin, leaf.rows());
  }

  // Follows a split, of which `left` items went left. For each of the leaf's items, `moves` has
  // twice its position on its side, plus 1 if that is the right.
  void Partition(const Node& leaf, std::span<const uint32_t> moves, size_t left);

 private:
  std::vector<std::vector<Keyed>> orders_;
};

}  // namespace leadline::tree
