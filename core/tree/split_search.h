// The best split of one node on one input, for single trees and forests.
#pragma once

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
  // Unless `exact`, a large node tries only up to 256 thresholds, evenly spaced by rank.
  SplitSearch(const RankedSet& data, int min_leaf_rows, bool exact)
      : data_(data), min_leaf_rows_(min_leaf_rows), exact_(exact) {}

  // Replaces `best` if this input has a split that beats it.
  void Improve(std::span<const Item> items, const Tally& tally, int input, Split& best);

 private:
  // The first `rows` of an order go left; 0 if no split was good enough.
  struct Cut {
    size_t rows = 0;
    double gain = 0;
  };

  void SplitNumber(int input, Split& best);
  // Orders the groups by their mean target or, given a `label`, by that class's share.
  void SplitCategory(int input, int label, Split& best);
  // The best cut between two different keys, with at least `fewest` rows on its left.
  Cut BestCut(std::span<const Keyed> order, size_t fewest, const Split& best);

  const RankedSet& data_;
  size_t min_leaf_rows_;
  bool exact_;
  std::span<const Item> items_;
  const Tally* tally_ = nullptr;
  std::vector<Keyed> memory_;
  std::span<Keyed> keys_;
  std::span<Keyed> spare_;
  std::vector<double> left_classes_;
};

}  // namespace leadline::tree
