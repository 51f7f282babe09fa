#include "core/tree/split_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::tree {
namespace {

// Gains within this share of each other differ only by rounding.
constexpr double kTie = 1e-10;
// A search that is not exact keeps this many bits of each rank, in nodes of more than so many rows.
constexpr int kCoarseBits = 8;
constexpr size_t kCoarseRows = 40;
// With more than two classes no one order of the categories is sure to hold the best split. The
// orders by each of this many of the heaviest classes are tried.
constexpr size_t kMostOrders = 4;

}  // namespace

absl::StatusOr<RankedSet> RankedSet::Of(const TrainingSet& set, Impurity impurity,
                                        const Context& context) {
  RankedSet data{.set = &set, .impurity = impurity};
  data.ranks.resize(set.inputs());
  data.distinct.resize(set.inputs());
  ParallelBlocks(set.inputs(), ColumnsPerTask(set.rows()), [&](Index first, Index count) {
    std::vector<double> numbers(set.rows());
    for (Index input = first; input < first + count && context.Check().ok(); ++input) {
      const InputValues& values = set.input(input);
      std::vector<uint32_t>& ranks = data.ranks[input];
      ranks.assign(set.rows(), kGap);
      if (values.categorical()) {
        std::transform(values.categories, values.categories + set.rows(), ranks.begin(),
                       [&](int32_t category) { return set.groups[input].of_category[category]; });
        continue;
      }
      for (int row = 0; row < set.rows(); ++row) {
        numbers[row] = values.number(row);
      }
      for (const Keyed keyed : Ranked(numbers)) {
        ranks[PositionOf(keyed)] = KeyOf(keyed);
        data.distinct[input] = KeyOf(keyed) + 1;
      }
    }
  });
  RETURN_IF_ERROR(context.Check());
  if (impurity == Impurity::kEntropy && !set.weighted) {
    for (int weight = 0; weight <= set.rows(); ++weight) {
      data.entropy_table.push_back(EntropyTerm()(weight));
    }
  }
  return data;
}

int64_t RankedSet::Bytes(int64_t rows, int64_t inputs) {
  return rows * (inputs * sizeof(uint32_t) + (3 * AvailableThreads() + 1) * sizeof(Keyed));
}

bool Split::Beats(const Split& other) const {
  return std::abs(gain - other.gain) <= kTie * gain ? margin > other.margin : gain > other.gain;
}

SplitSearch::Cut SplitSearch::BestCut(std::span<const Keyed> order, size_t fewest,
                                      const Split& best) {
  const auto sweep = [&, items = items_.data()](auto gains) {
    size_t best_rows = 0;
    double bar = best.gain * (1 - kTie);
    for (size_t rows = 1; rows + min_leaf_rows_ <= order.size(); ++rows) {
      gains.Move(items[PositionOf(order[rows - 1])]);
      const auto [top, bottom] = gains.gain();
      if (top > bar * bottom && KeyOf(order[rows - 1]) != KeyOf(order[rows]) && rows >= fewest) {
        best_rows = rows;
        bar = top / bottom;
      }
    }
    return Cut{best_rows, std::max(bar, 0.0)};
  };
  if (tally_->classes.empty()) {
    return sweep(VarianceGain(*tally_, data_.impurity == Impurity::kGini ? 2 : 1));
  }
  if (data_.impurity == Impurity::kGini) {
    return sweep(ClassGain(*tally_, GiniTerm(), left_classes_));
  }
  return sweep(ClassGain(*tally_, EntropyTerm{data_.entropy_table}, left_classes_));
}

void SplitSearch::SplitNumber(int input, Split& best) {
  const uint32_t* ranks = data_.ranks[input].data();
  const std::span<Keyed> keys = keys_;
  const size_t rows = keys.size();
  uint32_t low = RankedSet::kGap;
  // One past the highest rank. That of a gap wraps round to 0.
  uint32_t end = 0;
  size_t gaps = 0;
  for (size_t i = 0; i < rows; ++i) {
    const uint32_t rank = ranks[items_[i].row];
    keys[i] = rank;
    low = std::min(low, rank);
    end = std::max(end, rank + 1);
    gaps += rank == RankedSet::kGap ? 1 : 0;
  }
  if (gaps == rows || (gaps == 0 && low + 1 == end)) {
    return;
  }
  const uint32_t range = end - 1 - low;
  const int bits = std::bit_width(range);
  const int shift = exact_ || rows <= kCoarseRows ? 0 : std::max(bits - kCoarseBits, 0);
  const uint32_t largest = (range >> shift) + (gaps > 0 ? 1 : 0);
  for (size_t i = 0; i < rows; ++i) {
    keys[i] = WithKey(std::min((static_cast<uint32_t>(keys[i]) - low) >> shift, largest), i);
  }
  const std::span<Keyed> order = SortKeys(keys, largest, spare_);
  const auto consider = [&](size_t fewest, bool gaps_right) {
    const Cut cut = BestCut(order, std::max(fewest, min_leaf_rows_), best);
    if (cut.rows == 0) {
      return;
    }
    const uint32_t key = KeyOf(order[cut.rows - 1]);
    const Split split{.input = input,
                      .gain = cut.gain,
                      .margin = static_cast<double>((KeyOf(order[cut.rows]) - key) << shift) /
                                data_.distinct[input],
                      .highest_left = low + ((key + 1) << shift) - 1,
                      .saw_gaps = gaps > 0,
                      .gaps_right = gaps_right};
    if (split.Beats(best)) {
      best = split;
    }
  };
  consider(1, true);
  if (gaps > 0) {
    std::ranges::rotate(order, order.end() - gaps);
    consider(gaps + 1, false);
  }
}

void SplitSearch::SplitCategory(int input, int label, Split& best) {
  const uint32_t* groups = data_.ranks[input].data();
  std::array<double, kMostGroups> weights;
  std::array<double, kMostGroups> means;
  std::array<uint32_t, kMostGroups> seen;
  GroupSet present;
  uint32_t count = 0;
  for (const Item& item : items_) {
    const uint32_t group = groups[item.row];
    if (!present[group]) {
      present[group] = true;
      seen[count++] = group;
      weights[group] = means[group] = 0;
    }
    weights[group] += item.weight;
    means[group] += item.weight * (label < 0 ? item.target - tally_->mean : item.label == label);
  }
  if (count < 2) {
    return;
  }
  const std::span<uint32_t> sorted(seen.data(), count);
  for (const uint32_t group : sorted) {
    means[group] /= weights[group];
  }
  std::ranges::sort(sorted, {}, [&](uint32_t group) { return std::pair(means[group], group); });
  std::array<uint32_t, kMostGroups> places;
  for (uint32_t place = 0; place < count; ++place) {
    places[sorted[place]] = place;
  }
  for (size_t i = 0; i < items_.size(); ++i) {
    keys_[i] = WithKey(places[groups[items_[i].row]], i);
  }
  const std::span<Keyed> order = SortKeys(keys_, count - 1, spare_);
  const Cut cut = BestCut(order, min_leaf_rows_, best);
  Split split{.input = input, .gain = cut.gain};
  if (cut.rows == 0 || !split.Beats(best)) {
    return;
  }
  GroupSet side;
  double weight = 0;
  for (const uint32_t group : sorted.first(KeyOf(order[cut.rows]))) {
    side[group] = true;
    weight += weights[group];
  }
  split.right = Groups::RightSide(side, present, 2 * weight >= tally_->weight);
  best = split;
}

void SplitSearch::Improve(std::span<const Item> items, const Tally& tally, int input, Split& best) {
  items_ = items;
  tally_ = &tally;
  memory_.resize(std::max(memory_.size(), 2 * items.size()));
  keys_ = std::span(memory_).first(items.size());
  spare_ = std::span(memory_).subspan(items.size(), items.size());
  if (data_.set->groups[input].category.empty()) {
    SplitNumber(input, best);
  } else if (tally.classes.size() <= 2) {
    SplitCategory(input, tally.classes.empty() ? -1 : 0, best);
  } else {
    std::vector<int> labels(tally.classes.size());
    std::iota(labels.begin(), labels.end(), 0);
    std::ranges::sort(labels, {}, [&](int one) { return std::pair(-tally.classes[one], one); });
    labels.resize(std::min(labels.size(), kMostOrders));
    for (const int label : labels) {
      SplitCategory(input, label, best);
    }
  }
}

}  // namespace leadline::tree
