// The best split of one node on one input, for single trees and forests.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tree/impurity.h"
#include "core/tree/key_sort.h"
#include "core/tree/training_set.h"

namespace leadline::tree {

// The inputs as small integers, so that a node's rows can be sorted in linear time.
struct RankedSet {
  static constexpr uint32_t kGap = UINT32_MAX;

  const TrainingSet* set = nullptr;
  Impurity impurity = Impurity::kVariance;
  // For each input and row: a number's rank among the distinct ones, or a category's group.
  std::vector<std::vector<uint32_t>> ranks{};
  // For each numeric input, how many distinct numbers it has.
  std::vector<uint32_t> distinct{};
  std::vector<double> entropy_table{};

  static absl::StatusOr<RankedSet> Of(const TrainingSet& set, Impurity impurity,
                                      const Context& context);
  // With what ranking and searching take on each thread.
  static int64_t Bytes(int64_t rows, int64_t inputs);
};

struct Split {
  int32_t input = -1;
  double gain = -1;
  // The share of the input's ranks that lie between the two sides. The wider wins a tie.
  double margin = 0;
  // For a number.
  uint32_t highest_left = 0;
  bool saw_gaps = false;
  bool gaps_right = false;
  // For a category.
  GroupSet right{};

  [[nodiscard]] bool found() const { return input >= 0; }
  [[nodiscard]] bool Beats(const Split& other) const;
};

// Holds working memory, so each thread needs its own. A search takes O(rows).
class SplitSearch {
 public:
  SplitSearch(const RankedSet& data, int min_leaf_rows)
      : data_(data), min_leaf_rows_(min_leaf_rows) {}

  // Replaces `best` if this input has a split that beats it. For a number, `sorted` has the items'
  // ranks and positions in order. Without it, a large node tries only up to 256 thresholds, evenly
  // spaced by rank.
  void Improve(std::span<const Item> items, const Tally& tally, int input,
               std::span<const Keyed> sorted, Split& best);

 private:
  // A node's rows in the order of their keys: one by one, or pooled into an item for each key.
  struct Order {
    const Item* items;
    std::span<const Keyed> keys;
    // If they are pooled, how many rows each item stands for.
    const int32_t* counts = nullptr;
    // A number's key is its rank less `low`, shifted right. That of a gap is higher than any.
    uint32_t low = 0;
    int shift = 0;
    uint32_t gap = RankedSet::kGap;
  };

  // The first `size` of an order go left; 0 if no split was good enough.
  struct Cut {
    size_t size = 0;
    double gain = 0;
  };

  // Orders the items by `keys_`, none of which is over `largest`.
  Order Sort(uint32_t largest);
  // The same, for up to kMostPools keys where the mean target says it all.
  Order Pool(uint32_t largest);
  // It has no keys if they would all be the same.
  Order OrderByNumber(int input);
  void SplitNumber(int input, Order order, Split& best);
  // Orders the groups by their mean target or, given a `label`, by that class's share.
  void SplitCategory(int input, int label, Split& best);
  // The best cut between two different keys, with at least `fewest` of the order on its left.
  Cut BestCut(const Order& order, size_t fewest, const Split& best);

  static constexpr int kMostPools = kMostGroups + 1;

  const RankedSet& data_;
  size_t min_leaf_rows_;
  std::span<const Item> items_;
  const Tally* tally_ = nullptr;
  // For each item.
  std::vector<uint32_t> keys_;
  std::vector<Keyed> keyed_;
  std::vector<Keyed> spare_;
  std::vector<Keyed> gaps_first_;
  std::array<Item, kMostPools> pools_;
  std::array<int32_t, kMostPools> counts_;
  std::vector<double> left_classes_;
};

}  // namespace leadline::tree
