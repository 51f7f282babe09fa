#include "core/tree/ensemble.h"

#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::tree {
namespace {

// Each tree is taken through a whole block of rows. Small trees are best with a block that stays in
// the nearest cache, and large ones with enough rows to repay fetching the tree.
constexpr Index kSmallBlockBytes = 32 << 10;
constexpr Index kLargeBlockBytes = 512 << 10;
constexpr Index kLargeTree = 500;
constexpr Index kMostBlockRows = 2048;
constexpr Index kLeastTaskRows = 512;
// How many levels a walk goes down before it looks whether it is over.
constexpr int kLevelsAtOnce = 6;
constexpr Index kTreesAtOnce = 128;
constexpr Index kWalksBetweenChecks = 1 << 18;

}  // namespace

bool Ensemble::IsListed(const Step& step, double cell) const {
  const auto [begin, size] = std::bit_cast<Range>(step.number);
  return std::ranges::binary_search(std::span(categories_).subspan(begin, size),
                                    static_cast<int32_t>(cell));
}

std::span<const Ensemble::Share> Ensemble::SharesOf(const Step& leaf) const {
  const auto [begin, size] = std::bit_cast<Range>(leaf.number);
  return std::span(shares_).subspan(begin, size);
}

double Ensemble::Value(const Step& leaf, int output) const {
  if (!class_leaves_) {
    return leaf.number;
  }
  const std::span<const Share> shares = SharesOf(leaf);
  const auto found = std::ranges::find(shares, output, &Share::label);
  return found == shares.end() ? 0 : found->share;
}

Vector Ensemble::Tiles(const MatchedInputs& inputs, Index first, Index count) const {
  const Index size = tile_size();
  Vector tiles((count + kLanes - 1) / kLanes * size);
  const auto fill = [&](Index line, auto cell_of) {
    double* cells = tiles.data() + line * kLanes;
    Index row = first;
    for (; row + kLanes <= first + count; row += kLanes, cells += size) {
      for (Index lane = 0; lane < kLanes; ++lane) {
        cells[lane] = cell_of(row + lane);
      }
    }
    for (; row < first + count; ++row) {
      *cells++ = cell_of(row);
    }
  };
  for (Index tile = 0; tile < tiles.size(); tile += size) {
    std::fill_n(&tiles[tile], kLanes, NAN);
  }
  for (Index line = 1; line <= used_.size(); ++line) {
    const InputValues& values = inputs.inputs()[used_[line - 1]];
    if (values.categories == nullptr) {
      fill(line, [&](Index row) { return values.number(row); });
    } else if (FitsMask(*values.schema)) {
      fill(line, [&](Index row) {
        const int32_t category = values.categories[row];
        return std::bit_cast<double>(category < 64 ? uint64_t{1} << category : uint64_t{0});
      });
    } else {
      fill(line, [&](Index row) { return values.categories[row]; });
    }
  }
  return tiles;
}

template <bool kPlain>
[[gnu::always_inline]] inline void Ensemble::Descend(const double* tile, int depth,
                                                     Walks& walks) const {
  const Step* steps = steps_.data();
  for (;;) {
    for (int level = std::min(depth, kLevelsAtOnce); level > 0; --level) {
#pragma GCC unroll 8
      for (uint32_t lane = 0; lane < kLanes; ++lane) {
        const Step& step = steps[walks[lane]];
        const double cell = (tile + lane)[step.line()];
        walks[lane] = step.left + (kPlain ? cell > step.number : Side(step, cell));
      }
    }
    depth -= kLevelsAtOnce;
    if (depth <= 0) {
      return;
    }
    uint32_t tests = 0;
    for (const uint32_t walk : walks) {
      tests |= steps[walk].test;
    }
    if (tests == 0) {
      return;
    }
  }
}

template <bool kPlain>
void Ensemble::DescendTrees(const double* cells, Index first, std::span<uint32_t> walks) const {
  // Each pass takes a step in many walks, so that their cache misses overlap. Every few passes,
  // those that are over are dropped.
  constexpr int kPasses = 3;
  std::array<uint32_t, kTreesAtOnce> at;
  std::array<uint32_t, kTreesAtOnce> tree;
  for (size_t i = 0; i < walks.size(); ++i) {
    at[i] = roots_[first + i].step;
    tree[i] = i;
  }
  const Step* steps = steps_.data();
  int passes = kLevelsAtOnce;
  for (size_t count = walks.size(); count > 0; passes = kPasses) {
    for (; passes > 0; --passes) {
      for (size_t i = 0; i < count; ++i) {
        const Step& step = steps[at[i]];
        const double cell = cells[step.line()];
        at[i] = step.left + (kPlain ? cell > step.number : Side(step, cell));
        __builtin_prefetch(steps + at[i]);
      }
    }
    for (size_t i = 0, before = std::exchange(count, 0); i < before; ++i) {
      const uint32_t reached = at[i];
      walks[tree[i]] = at[count] = reached;
      tree[count] = tree[i];
      count += steps[reached].is_leaf() ? 0 : 1;
    }
  }
}

// Calls visit(tree, row, leaf). Each row meets the trees in their order.
template <bool kPlain, typename Visit>
void Ensemble::VisitLeaves(const MatchedInputs& inputs, Index first, Index count,
                           const Context& context, Visit visit) const {
  const Vector tiles = Tiles(inputs, first, count);
  const Index trees = roots_.size();
  const Index whole = count / kLanes * kLanes;
  const Index size = tile_size();
  Index walked = 0;
  for (Index tree = 0; tree < trees && whole > 0; ++tree) {
    const Root root = roots_[tree];
    const double* tile = tiles.data();
    Index row = first;
    if (starts_[tree + 1].leaf > starts_[tree].leaf) {
      const Step* leaves = &leaves_[starts_[tree].leaf];
      for (; row + kSweptRows <= first + whole; row += kSweptRows) {
        Closed closed;
        Sweep(tree, tile, kPlain, closed);
        tile += kSweptRows / kLanes * size;
#pragma GCC unroll 8
        for (Index i = 0; i < kSweptRows; ++i) {
          visit(tree, row + i, leaves[std::countr_one(closed[i])]);
        }
      }
    }
    for (; row < first + whole; row += kLanes, tile += size) {
      Walks walks;
      walks.fill(root.step);
      Descend<kPlain>(tile, root.depth, walks);
#pragma GCC unroll 8
      for (uint32_t lane = 0; lane < kLanes; ++lane) {
        visit(tree, row + lane, steps_[walks[lane]]);
      }
    }
    walked += whole;
    if (walked > kWalksBetweenChecks) {
      walked = 0;
      if (!context.Check().ok()) {
        return;
      }
    }
  }
  // A row that is left over walks many trees at once instead.
  std::array<uint32_t, kTreesAtOnce> walks;
  for (Index row = whole; row < count; ++row) {
    for (Index tree = 0; tree < trees; tree += kTreesAtOnce) {
      const std::span<uint32_t> some(walks.data(), std::min(kTreesAtOnce, trees - tree));
      DescendTrees<kPlain>(tiles.data() + whole / kLanes * size + row - whole, tree, some);
      for (size_t i = 0; i < some.size(); ++i) {
        visit(tree + i, first + row, steps_[some[i]]);
      }
    }
  }
}

Ensemble::Totals Ensemble::Sum(const MatchedInputs& inputs, Index first, Index count, bool plain,
                               bool variances, const Skipped* skipped,
                               const Context& context) const {
  Totals totals{Matrix::Zero(outputs_, count), Vector::Zero(variances ? count : 0),
                Vector::Zero(skipped != nullptr ? count : 0)};
  // Squares are taken about one of the leaves, so that a large offset loses nothing.
  const double origin = variances ? steps_.back().number : 0;
  const auto add_value = [sums = totals.sums.data(), outputs = outputs_, roots = roots_.data(),
                          first](Index tree, Index row, const Step& leaf) {
    sums[(row - first) * outputs + roots[tree].output] += leaf.number;
  };
  const auto add_anything = [&](Index tree, Index row, const Step& leaf) {
    const Index at = row - first;
    const double counted = skipped != nullptr && (*skipped)[tree][row] ? 0 : 1;
    if (skipped != nullptr) {
      totals.counts[at] += counted;
    }
    if (class_leaves_) {
      for (const auto& [label, share] : SharesOf(leaf)) {
        totals.sums(label, at) += counted * share;
      }
      return;
    }
    totals.sums(0, at) += counted * leaf.number;
    if (variances) {
      totals.variances[at] += counted * (leaf.number - origin) * (leaf.number - origin);
    }
  };
  const auto walk = [&](auto visit) {
    const Index block = block_rows();
    for (Index begin = first; begin < first + count; begin += block) {
      const Index size = std::min(block, first + count - begin);
      plain ? VisitLeaves<true>(inputs, begin, size, context, visit)
            : VisitLeaves<false>(inputs, begin, size, context, visit);
    }
  };
  class_leaves_ || variances || skipped != nullptr ? walk(add_anything) : walk(add_value);
  for (Index at = 0; at < totals.variances.size(); ++at) {
    const double trees = skipped != nullptr ? std::max(totals.counts[at], 1.0) : roots_.size();
    const double mean = totals.sums(0, at) / trees - origin;
    totals.variances[at] = std::max(totals.variances[at] / trees - mean * mean, 0.0);
  }
  return totals;
}

Index Ensemble::block_rows() const {
  const bool large = steps_.size() > kLargeTree * roots_.size();
  const Index tiles = (large ? kLargeBlockBytes : kSmallBlockBytes) / sizeof(double) / tile_size();
  return std::clamp<Index>(tiles * kLanes / kSweptRows * kSweptRows, kSweptRows, kMostBlockRows);
}

absl::Status Ensemble::InBlocks(const MatchedInputs& inputs, bool variances, const Context& context,
                                absl::FunctionRef<void(Index, Totals&)> use,
                                const Skipped* skipped) const {
  const bool plain = std::ranges::all_of(used_, [&](int32_t input) {
    return inputs.inputs()[input].gaps == 0 && inputs.inputs()[input].categories == nullptr;
  });
  // A task is some blocks, since asking whether it is cancelled costs as much as a small one.
  const Index task = block_rows() * std::max<Index>(kLeastTaskRows / block_rows(), 1);
  ParallelBlocks(inputs.rows(), task, [&](Index first, Index count) {
    if (first == 0 || context.Check().ok()) {
      Totals totals = Sum(inputs, first, count, plain, variances, skipped, context);
      use(first, totals);
    }
  });
  return context.Check();
}

}  // namespace leadline::tree
