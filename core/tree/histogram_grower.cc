#include "core/tree/histogram_grower.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::tree {
namespace {

// Each is some tens of microseconds of work, which repays handing it to another thread.
constexpr Index kRowsPerTask = 8192;
constexpr Index kAdditionsPerTask = 16384;
// Searching an input's bins takes about as long as adding this many rows to them.
constexpr Index kRowsPerSearch = 2000;
// The rows of a larger node are shared among threads, as well as its inputs.
constexpr Index kRowsPerPart = 32768;

Index Pieces(Index count, Index size) { return (count + size - 1) / size; }

}  // namespace

bool HistogramGrower::MaySplit(const Leaf& leaf) const {
  return leaf.histograms != nullptr && nodes_[leaf.node].depth < limits_.max_depth &&
         nodes_[leaf.node].rows() / 2 >= limits_.min_leaf_rows;
}

std::span<int32_t> HistogramGrower::RowsOf(const Leaf& leaf) const {
  return rows_.subspan(nodes_[leaf.node].begin, nodes_[leaf.node].rows());
}

void HistogramGrower::Release(Leaf& leaf) {
  if (leaf.histograms != nullptr) {
    unused_.push_back(std::move(leaf.histograms));
  }
}

Sums HistogramGrower::Gather(std::span<const int32_t> rows) {
  std::vector<Sums> totals(Pieces(rows.size(), kRowsPerTask));
  ParallelBlocks(rows.size(), kRowsPerTask, [&](Index first, Index count) {
    const FixedPoint units = units_;
    Sums* sums = sums_.data();
    Sums total = {};
    for (Index i = first; i < first + count; ++i) {
      total += sums[i] = units.OfRow(slopes_[rows[i]], curvatures_[rows[i]]);
    }
    totals[first / kRowsPerTask] = total;
  });
  return std::accumulate(totals.begin(), totals.end(), Sums{});
}

void HistogramGrower::FillInParts(std::span<const int32_t> rows, Histogram* histograms) const {
  const Index parts = Pieces(rows.size(), kRowsPerPart);
  const Index blocks = bins_.blocks.size();
  std::fill_n(histograms, bins_.set->inputs(), Histogram{});
  std::vector<std::mutex> mutexes(blocks);
  ParallelFor(parts * blocks, [&](Index task) {
    const Bins::Block& block = bins_.blocks[task % blocks];
    const Index first = task / blocks * rows.size() / parts;
    const Index end = (task / blocks + 1) * rows.size() / parts;
    std::array<Histogram, Bins::kMostInBlock> own;
    FillHistograms(bins_, block, rows.subspan(first, end - first), &sums_[first], own.data());
    const std::lock_guard lock(mutexes[task % blocks]);
    for (int lane = 0; lane < block.inputs; ++lane) {
      for (int bin = 0, size = bins_.sizes[block.first + lane]; bin < size; ++bin) {
        histograms[block.first + lane][bin] += own[lane][bin];
      }
    }
  });
}

std::vector<bool> HistogramGrower::DrawInputs(const Leaf& leaf) {
  const bool all = limits_.tried == inputs_.size();
  std::vector<bool> tried(inputs_.size(), all && MaySplit(leaf));
  for (int i = 0; i < limits_.tried && !all && MaySplit(leaf); ++i) {
    std::swap(inputs_[i], inputs_[i + random_->Below(inputs_.size() - i)]);
    tried[inputs_[i]] = true;
  }
  return tried;
}

void HistogramGrower::Search(Leaf small, Leaf large) {
  if (unused_.empty()) {
    unused_.push_back(std::make_unique<Histogram[]>(inputs_.size()));
  }
  small.histograms = std::move(unused_.back());
  unused_.pop_back();
  const std::span<const int32_t> rows = RowsOf(small);
  const bool in_parts = rows.size() > kRowsPerPart;
  if (in_parts) {
    FillInParts(rows, small.histograms.get());
  }
  const std::array leaves = {&small, &large};
  const std::array tried = {DrawInputs(small), DrawInputs(large)};
  std::vector<std::array<BinSplit, 2>> splits(bins_.blocks.size());
  const auto search = [&](Index index) {
    const Bins::Block& block = bins_.blocks[index];
    if (!in_parts) {
      FillHistograms(bins_, block, rows, sums_.data(), &small.histograms[block.first]);
    }
    for (int input = block.first; input < block.first + block.inputs; ++input) {
      if (large.histograms != nullptr) {
        Histogram& rest = large.histograms[input];
        std::transform(rest.begin(), rest.begin() + bins_.sizes[input],
                       small.histograms[input].begin(), rest.begin(), std::minus());
      }
      for (const int side : {0, 1}) {
        if (tried[side][input]) {
          const BinSearch node{&bins_, &units_, leaves[side]->total, limits_.min_leaf_rows};
          node.Improve(input, leaves[side]->histograms[input], splits[index][side]);
        }
      }
    }
  };
  const Index additions = (rows.size() + kRowsPerSearch) * bins_.blocks[0].inputs;
  ParallelBlocks(splits.size(), Pieces(kAdditionsPerTask, additions),
                 [&](Index first, Index count) {
                   for (Index index = first; index < first + count; ++index) {
                     search(index);
                   }
                 });
  for (const int side : {0, 1}) {
    Leaf& leaf = *leaves[side];
    for (const auto& of_block : splits) {
      leaf.split = of_block[side].gain > leaf.split.gain ? of_block[side] : leaf.split;
    }
    leaf.split.found() ? open_.push_back(std::move(leaf)) : Release(leaf);
  }
}

size_t HistogramGrower::Partition(std::span<int32_t> rows, const BinSplit& split) {
  std::array<uint8_t, kMostGroups> sides;
  if (split.right.any()) {
    for (int bin = 0; bin < bins_.sizes[split.input]; ++bin) {
      sides[bin] = split.right[bin] ? 1 : 0;
    }
  } else {
    std::fill(std::fill_n(sides.begin(), split.highest_left + 1, 0), sides.end(), 1);
    sides[Bins::kGap] = split.gaps_right ? 1 : 0;
  }
  const Bins::Block& block = bins_.blocks[bins_.block_of[split.input]];
  // Each piece is parted into `spare_`, with its right rows backwards from its end.
  std::vector<Index> lefts(Pieces(rows.size(), kRowsPerTask) + 1);
  ParallelBlocks(rows.size(), kRowsPerTask, [&](Index first, Index count) {
    const Bins::Codes* codes = block.rows.data();
    const int lane = split.input - block.first;
    int32_t* left = &spare_[first];
    int32_t* right = left + count - 1;
    for (const int32_t row : rows.subspan(first, count)) {
      const Index side = sides[codes[row][lane]];
      *left = *right = row;
      left += 1 - side;
      right -= side;
    }
    lefts[first / kRowsPerTask + 1] = left - &spare_[first];
  });
  std::partial_sum(lefts.begin(), lefts.end(), lefts.begin());
  ParallelBlocks(rows.size(), kRowsPerTask, [&](Index first, Index count) {
    const Index before = lefts[first / kRowsPerTask];
    const int32_t* piece = &spare_[first];
    const int32_t* middle = piece + (lefts[first / kRowsPerTask + 1] - before);
    std::copy(piece, middle, rows.begin() + before);
    std::reverse_copy(middle, piece + count, rows.begin() + (lefts.back() + first - before));
  });
  return lefts.back();
}

void HistogramGrower::Split(Leaf leaf, bool last) {
  const BinSplit& split = leaf.split;
  Node& node = nodes_[leaf.node];
  node.input = split.input;
  node.gain = split.gain * units_.gain_unit();
  node.gaps_right = split.gaps_right;
  if (const std::vector<double>& thresholds = bins_.thresholds[split.input]; split.right.any()) {
    node.categories = bins_.set->groups[split.input].Categories(split.right);
  } else {
    node.threshold = split.highest_left <= thresholds.size() ? thresholds[split.highest_left - 1]
                                                             : kLargestFinite;
  }
  const std::span<int32_t> others = others_[leaf.node];
  const size_t others_left = others.empty() ? 0 : Partition(others, split);
  others_.push_back(others.first(others_left));
  others_.push_back(others.subspan(others_left));
  AddChildren(nodes_, leaf.node, node.begin + Partition(RowsOf(leaf), split));

  Leaf small{.node = nodes_[leaf.node].left, .total = split.left};
  Leaf large{.node = small.node + 1, .total = leaf.total - split.left};
  nodes_[small.node].value = units_.Step(small.total);
  nodes_[large.node].value = units_.Step(large.total);
  if (nodes_[small.node].rows() > nodes_[large.node].rows()) {
    std::swap(small, large);
  }
  large.histograms = std::move(leaf.histograms);
  if (last || !MaySplit(large)) {
    Release(large);
    return;
  }
  Gather(RowsOf(small));
  Search(std::move(small), std::move(large));
}

absl::StatusOr<Nodes> HistogramGrower::Grow(const double* slopes, const double* curvatures,
                                            std::span<int32_t> rows, std::span<int32_t> others,
                                            Random& random, const Context& context) {
  const Index all = bins_.set->rows();
  if (inputs_.empty()) {
    inputs_.resize(bins_.set->inputs());
    std::iota(inputs_.begin(), inputs_.end(), 0);
    sums_.resize(all);
    spare_.resize(all);
  }
  slopes_ = slopes;
  curvatures_ = curvatures;
  random_ = &random;
  rows_ = rows;
  others_ = {others};
  nodes_ = {{.end = static_cast<int32_t>(rows.size())}};
  units_ = FixedPoint(Vector::Map(slopes, all).lpNorm<1>(),
                      Vector::Map(curvatures, all).lpNorm<1>(), rows.size(), limits_.l2);
  Leaf root{.total = Gather(rows)};
  nodes_[0].value = units_.Step(root.total);
  Search(std::move(root), {});
  for (int leaves = 2; leaves <= limits_.max_leaves && !open_.empty(); ++leaves) {
    RETURN_IF_ERROR(context.Check());
    const auto best = std::ranges::max_element(open_, {}, [](auto& one) { return one.split.gain; });
    Leaf leaf = std::exchange(*best, std::move(open_.back()));
    open_.pop_back();
    Split(std::move(leaf), leaves == limits_.max_leaves);
  }
  for (; !open_.empty(); open_.pop_back()) {
    Release(open_.back());
  }
  return std::move(nodes_);
}

}  // namespace leadline::tree
