#include "core/tree/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace leadline::tree {
namespace {

// A gain below this share of the node's own score is rounding.
constexpr double kRounding = 1e-12;
// Categories are ordered by their steps, shrunk as if each had this many more rows with no slope.
constexpr double kPriorRows = 10;

template <int kInputs>
void AddRows(const Bins::Codes* codes, std::span<const int32_t> rows, const Sums* sums,
             Histogram* histograms) {
  // A node's rows are far apart, so each is fetched this many rows early.
  constexpr size_t kAhead = 24;
  for (size_t i = 0; i < rows.size(); ++i) {
    __builtin_prefetch(codes + rows[std::min(i + kAhead, rows.size() - 1)]);
    const Bins::Codes& row = codes[rows[i]];
    const Sums own = sums[i];
#pragma GCC unroll 8
    for (int lane = 0; lane < kInputs; ++lane) {
      histograms[lane][row[lane]] += own;
    }
  }
}

template <int... kLess>
constexpr auto Adders(std::integer_sequence<int, kLess...> /*widths*/) {
  return std::array{&AddRows<kLess + 1>...};
}

// The first `bins` of an order go left; 0 if no split was good enough.
struct Cut {
  size_t bins = 0;
  double gain = 0;
  Sums left{};
};

Cut BestCut(const BinSearch& node, const Histogram& histogram, std::span<const uint8_t> order,
            double to_beat) {
  const FixedPoint units = *node.units;
  const Sums total = node.total;
  const int64_t fewest = node.min_leaf_rows;
  const int64_t most = units.Count(total) - fewest;
  const double whole = static_cast<double>(total[0]) * total[0] / units.Curvature(total);
  double bar = (whole + to_beat) * (1 + kRounding);
  Cut cut;
  Sums left = {};
  for (size_t i = 0; i < order.size(); ++i) {
    left += histogram[order[i]];
    if (units.Count(left) < fewest) {
      continue;
    }
    if (units.Count(left) > most) {
      break;
    }
    const Sums right = total - left;
    const double left_slope = left[0];
    const double right_slope = right[0];
    const double top = left_slope * left_slope * units.Curvature(right) +
                       right_slope * right_slope * units.Curvature(left);
    const double bottom = units.Curvature(left) * units.Curvature(right);
    if (top > bar * bottom) {
      bar = top / bottom;
      cut = {i + 1, bar - whole, left};
    }
  }
  return cut;
}

void SplitNumber(const BinSearch& node, int input, const Histogram& histogram,
                 std::span<uint8_t> order, BinSplit& best) {
  const auto consider = [&](bool gaps_right) {
    const Cut cut = BestCut(node, histogram, order, best.gain);
    if (cut.bins == 0) {
      return;
    }
    const int low = order[cut.bins - 1];
    const int high = order[cut.bins];
    // The threshold goes in the middle of any bins that are empty here.
    best = {.input = input,
            .gain = cut.gain,
            .left = cut.left,
            .highest_left = high == Bins::kGap ? kMostGroups - 1 : (low + high - 1) / 2,
            .gaps_right = gaps_right};
    if (low == Bins::kGap) {
      best.left = node.total - cut.left;
      best.highest_left = kMostGroups - 1;
      best.gaps_right = true;
    }
  };
  if (order[0] == Bins::kGap) {
    consider(false);
    std::ranges::rotate(order, order.begin() + 1);
    consider(true);
    return;
  }
  consider(false);
  if (best.input == input) {
    best.gaps_right = 2 * node.units->Count(best.left) <= node.units->Count(node.total);
  }
}

void SplitCategory(const BinSearch& node, int input, const Histogram& histogram,
                   std::span<uint8_t> order, BinSplit& best) {
  const FixedPoint& units = *node.units;
  const double prior = kPriorRows * node.total[1] / units.Count(node.total);
  const double mean = static_cast<double>(node.total[0]) / node.total[1];
  std::array<double, kMostGroups> steps;
  GroupSet present;
  for (const uint8_t group : order) {
    const Sums sums = histogram[group];
    steps[group] = (sums[0] - mean * sums[1]) / (sums[1] + prior);
    present[group] = true;
  }
  std::ranges::sort(order, {}, [&](uint8_t group) { return std::pair(steps[group], group); });
  const Cut cut = BestCut(node, histogram, order, best.gain);
  if (cut.bins == 0) {
    return;
  }
  GroupSet side;
  for (const uint8_t group : order.first(cut.bins)) {
    side[group] = true;
  }
  const GroupSet right =
      Groups::RightSide(side, present, 2 * units.Count(cut.left) >= units.Count(node.total));
  best = {.input = input,
          .gain = cut.gain,
          .left = right == side ? node.total - cut.left : cut.left,
          .right = right};
}

}  // namespace

FixedPoint::FixedPoint(double slopes, double curvatures, int64_t rows, double l2) {
  // Smaller sums than this are as good as 0, and their reciprocals' squares could overflow.
  constexpr double kLeastSum = 1e-60;
  constexpr double kFullScale = 0x1p62;
  per_slope_ = kFullScale / std::max(slopes, kLeastSum);
  per_curvature_ = kFullScale / std::max(curvatures, kLeastSum);
  l2_ = l2 * per_curvature_;
  count_mask_ = (int64_t{1} << std::bit_width<uint64_t>(rows)) - 1;
}

void FillHistograms(const Bins& bins, const Bins::Block& block, std::span<const int32_t> rows,
                    const Sums* sums, Histogram* histograms) {
  static constexpr auto kAdders = Adders(std::make_integer_sequence<int, Bins::kMostInBlock>());
  for (int lane = 0; lane < block.inputs; ++lane) {
    std::fill_n(histograms[lane].begin(), bins.sizes[block.first + lane], Sums{});
  }
  kAdders[block.inputs - 1](block.rows.data(), rows, sums, histograms);
}

void BinSearch::Improve(int input, const Histogram& histogram, BinSplit& best) const {
  std::array<uint8_t, kMostGroups> filled;
  size_t count = 0;
  for (int bin = 0, size = bins->sizes[input]; bin < size; ++bin) {
    filled[count] = bin;
    count += histogram[bin][1] != 0 ? 1 : 0;
  }
  if (count > 1) {
    const auto split = bins->set->input(input).categorical() ? SplitCategory : SplitNumber;
    split(*this, input, histogram, std::span(filled).first(count), best);
  }
}

}  // namespace leadline::tree
