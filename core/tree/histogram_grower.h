// Grows one of boosting's trees, best leaf first, from histograms. Only the smaller child of a
// split is read, so a tree takes O(rows x inputs x depth) at most, and O(leaves x inputs x bins).
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/tree/histogram.h"
#include "core/tree/node.h"

namespace leadline::tree {

struct GrowthLimits {
  int max_depth = 1;
  int max_leaves = 2;
  int min_leaf_rows = 1;
  // How many inputs each split tries.
  int tried = 1;
  double l2 = 0;
};

// It keeps its working memory from one tree to the next.
class HistogramGrower {
 public:
  HistogramGrower(const Bins& bins, const GrowthLimits& limits) : bins_(bins), limits_(limits) {}

  // The loss's derivatives are given for every row of the set. The tree learns from `rows`, and
  // `others` only follow its splits. Each list is reordered so that a node's rows are together. A
  // node's value is its Newton step, and its weight is left at 0.
  absl::StatusOr<Nodes> Grow(const double* slopes, const double* curvatures,
                             std::span<int32_t> rows, std::span<int32_t> others, Random& random,
                             const Context& context);

  // Those of the last tree's `others` that reach that node.
  [[nodiscard]] std::span<const int32_t> OthersAt(int32_t node) const { return others_[node]; }

 private:
  // One for each input.
  using Histograms = std::unique_ptr<Histogram[]>;

  struct Leaf {
    int32_t node = 0;
    Sums total{};
    Histograms histograms = nullptr;
    BinSplit split{};
  };

  [[nodiscard]] bool MaySplit(const Leaf& leaf) const;
  [[nodiscard]] std::span<int32_t> RowsOf(const Leaf& leaf) const;
  // Puts the rows' derivatives in `sums_`, and returns their total.
  Sums Gather(std::span<const int32_t> rows);
  // The histograms of the gathered rows, cut into parts for several threads.
  void FillInParts(std::span<const int32_t> rows, Histogram* histograms) const;
  // Whether each input is to be tried.
  std::vector<bool> DrawInputs(const Leaf& leaf);
  // Makes the histograms of `small`, whose rows are gathered, and takes them from those of `large`,
  // which were their parent's. Then finds both leaves' splits, and lists them if they have any.
  void Search(Leaf small, Leaf large);
  void Split(Leaf leaf, bool last);
  // Moves the rows that go left to the front, in order, and returns how many they are.
  size_t Partition(std::span<int32_t> rows, const BinSplit& split);
  void Release(Leaf& leaf);

  const Bins& bins_;
  GrowthLimits limits_;
  const double* slopes_ = nullptr;
  const double* curvatures_ = nullptr;
  Random* random_ = nullptr;
  FixedPoint units_;
  Nodes nodes_;
  std::span<int32_t> rows_;
  std::vector<std::span<int32_t>> others_;
  // The leaves that can be split.
  std::vector<Leaf> open_;
  std::vector<Histograms> unused_;
  std::vector<Sums> sums_;
  std::vector<int32_t> spare_;
  std::vector<int32_t> inputs_;
};

}  // namespace leadline::tree
