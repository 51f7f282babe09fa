// The engine that predicts: saved trees laid out so that several walks go on at once, without
// branches. A leaf leads to itself, so a walk that is over can idle until the others are. Small
// trees are not walked: every split is tested for many rows at once, as in QuickScorer (Lucchese et
// al.).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/context.h"
#include "core/data/inputs.h"
#include "core/tree/state.pb.h"

namespace leadline::tree {

inline constexpr int kMostDepth = 500;
// Their saved form takes 0.8 GB.
inline constexpr int64_t kMostNodes = 50'000'000;

class Ensemble {
 public:
  // Rows are read in tiles, with a cache line of this many rows for each input that is used.
  static constexpr uint32_t kLanes = 8;
  // A tree of up to this many nodes has a bit for each leaf in 64, and takes more memory.
  static constexpr int kSmallTree = 127;
  static constexpr int64_t kSmallTreeBytesPerNode = 20;
  static constexpr int64_t kLoadingBytesPerInput = 32;

  enum Kind : uint32_t { kGapsLeft, kGapsRight, kCategoryMask, kCategoryList };

  struct Step {
    // A threshold or a leaf's value; or the bits of a mask or of a Range.
    double number;
    // Where its input's line starts in a tile, plus its Kind. A leaf has 0: a line of NaN.
    uint32_t test;
    uint32_t left;

    [[nodiscard]] bool is_leaf() const { return test == 0; }
    [[nodiscard]] uint32_t line() const { return test & ~(kLanes - 1); }
    [[nodiscard]] uint32_t kind() const { return test % kLanes; }
  };

  struct Root {
    uint32_t step;
    int32_t depth;
    int32_t output;
  };

  struct Totals {
    // The sum over the trees, with a column for each row.
    Matrix sums;
    // If asked for, the variance among the trees.
    Vector variances;
    // If trees were skipped, how many were not.
    Vector counts;
  };

  // For each tree and row, whether to leave that tree out.
  using Skipped = std::vector<std::vector<bool>>;

  // Checks the trees, which are untrusted.
  static absl::StatusOr<Ensemble> Of(const state::Trees& state);

  // Gives `use` each block's first row and totals, on several threads.
  absl::Status InBlocks(const MatchedInputs& inputs, bool variances, const Context& context,
                        absl::FunctionRef<void(Index, Totals&)> use,
                        const Skipped* skipped = nullptr) const;

  [[nodiscard]] bool has_class_leaves() const { return class_leaves_; }
  [[nodiscard]] const std::vector<Root>& roots() const { return roots_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] int32_t InputOf(const Step& step) const { return used_[step.test / kLanes - 1]; }
  // A leaf's value, or its share of that class.
  [[nodiscard]] double Value(const Step& leaf, int output) const;

  // Tiles for `count` rows from `first`.
  [[nodiscard]] Vector Tiles(const MatchedInputs& inputs, Index first, Index count) const;

  // 1 if a row with that cell of a tile goes right.
  [[nodiscard]] uint32_t Side(const Step& step, double cell) const {
    const uint32_t kind = step.kind();
    if (kind == kCategoryList) [[unlikely]] {
      return IsListed(step, cell) ? 1 : 0;
    }
    const uint64_t common = std::bit_cast<uint64_t>(cell) & std::bit_cast<uint64_t>(step.number);
    const uint32_t sides = static_cast<uint32_t>(cell > step.number) << kGapsLeft |
                           static_cast<uint32_t>(!(cell <= step.number)) << kGapsRight |
                           static_cast<uint32_t>(common != 0) << kCategoryMask;
    return sides >> kind & 1U;
  }

 private:
  // Some consecutive categories or shares.
  struct Range {
    uint32_t begin;
    uint32_t size;
  };
  struct Share {
    int32_t label;
    double share;
  };
  using Walks = std::array<uint32_t, kLanes>;

  // A small tree's split, and the leaves that a row cannot reach if it goes right there.
  struct Gate {
    Step step;
    uint64_t closes;
  };
  // Where a tree's gates start, sorted by kind, and its leaves, from left to right. One that has to
  // be walked has no leaves.
  struct Gates {
    uint32_t gate;
    uint32_t leaf;
  };
  static constexpr Index kSweptRows = 4 * kLanes;
  using Closed = std::array<uint64_t, kSweptRows>;

  // The gap is a category too.
  static bool FitsMask(const v1::ColumnSchema& schema) { return schema.levels_size() < 64; }

  absl::Status Add(const state::Tree& tree, const std::vector<const v1::ColumnSchema*>& inputs,
                   std::vector<uint32_t>& lines);
  // For the last tree that was added.
  void AddGates();
  // Returns the bits of the leaves below that step.
  uint64_t AddGatesBelow(uint32_t at);
  // For each row of some tiles, the leaves that are closed to it. It reaches the first that is not.
  void Sweep(Index tree, const double* tiles, bool plain, Closed& closed) const;
  [[nodiscard]] bool IsListed(const Step& step, double cell) const;
  [[nodiscard]] std::span<const Share> SharesOf(const Step& leaf) const;
  [[nodiscard]] Index tile_size() const { return (used_.size() + 1) * kLanes; }
  [[nodiscard]] Index block_rows() const;

  // Takes each lane's walk to its leaf. If kPlain, the inputs are numbers without gaps.
  template <bool kPlain>
  void Descend(const double* tile, int depth, Walks& walks) const;
  // Finds one lane's leaves in the trees from `first`.
  template <bool kPlain>
  void DescendTrees(const double* cells, Index first, std::span<uint32_t> walks) const;
  template <bool kPlain, typename Visit>
  void VisitLeaves(const MatchedInputs& inputs, Index first, Index count, const Context& context,
                   Visit visit) const;
  // `plain` as for Descend.
  [[nodiscard]] Totals Sum(const MatchedInputs& inputs, Index first, Index count, bool plain,
                           bool variances, const Skipped* skipped, const Context& context) const;

  int outputs_ = 1;
  bool class_leaves_ = false;
  std::vector<Root> roots_;
  std::vector<Step> steps_;
  // For each tree, and then the ends of the two lists.
  std::vector<Gates> starts_ = {{0, 0}};
  std::vector<Gate> gates_;
  std::vector<Step> leaves_;
  // The inputs that splits read, in the order of their lines.
  std::vector<int32_t> used_;
  std::vector<int32_t> categories_;
  std::vector<Share> shares_;
};

}  // namespace leadline::tree
