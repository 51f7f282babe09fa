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
// A search that must sort keeps this many bits of each rank, in nodes of more than so many rows.
constexpr int kCoarseBits = 8;
constexpr size_t kCoarseRows = 40;
// With more than two classes no one order of the categories is sure to hold the best split. The
// orders by each of this many of the heaviest classes are tried.
constexpr size_t kMostOrders = 4;

// The first `size` of a list that only ever grows.
template <typename Value>
std::span<Value> Room(std::vector<Value>& list, size_t size) {
  if (list.size() < size) {
    list.resize(size);
  }
  return std::span(list).first(size);
}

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
  return rows * (inputs * sizeof(uint32_t) + (4 * AvailableThreads() + 1) * sizeof(Keyed));
}

bool Split::Beats(const Split& other) const {
  return std::abs(gain - other.gain) <= kTie * gain ? margin > other.margin : gain > other.gain;
}

SplitSearch::Cut SplitSearch::BestCut(const Order& order, size_t fewest, const Split& best) {
  const std::span<const Keyed> keys = order.keys;
  // How much of the order, from one of its ends, holds the fewest rows that a leaf may.
  const auto least_leaf = [&](const auto& end) {
    size_t size = 0;
    for (size_t rows = 0; rows < min_leaf_rows_ && size < keys.size(); ++size) {
      rows += order.counts == nullptr ? 1 : order.counts[PositionOf(end[size])];
    }
    return size;
  };
  fewest = std::max(fewest, least_leaf(keys.begin()));
  const size_t most = keys.size() - least_leaf(keys.rbegin());
  const auto sweep = [&, items = order.items](auto gains) {
    size_t best_size = 0;
    double bar = best.gain * (1 - kTie);
    for (size_t size = 1; size <= most; ++size) {
      gains.Move(items[PositionOf(keys[size - 1])]);
      const auto [top, bottom] = gains.gain();
      if (top > bar * bottom && KeyOf(keys[size - 1]) != KeyOf(keys[size]) && size >= fewest) {
        best_size = size;
        bar = top / bottom;
      }
    }
    return Cut{best_size, std::max(bar, 0.0)};
  };
  if (tally_->classes.empty()) {
    return sweep(VarianceGain(*tally_, data_.impurity == Impurity::kGini ? 2 : 1));
  }
  if (data_.impurity == Impurity::kGini) {
    return sweep(ClassGain(*tally_, GiniTerm(), left_classes_));
  }
  return sweep(ClassGain(*tally_, EntropyTerm{data_.entropy_table}, left_classes_));
}

SplitSearch::Order SplitSearch::Sort(uint32_t largest) {
  const std::span<Keyed> keyed = Room(keyed_, items_.size());
  for (size_t i = 0; i < keyed.size(); ++i) {
    keyed[i] = WithKey(keys_[i], i);
  }
  return {items_.data(), SortKeys(keyed, largest, Room(spare_, keyed.size()))};
}

SplitSearch::Order SplitSearch::Pool(uint32_t largest) {
  // A weight, and the weighted targets less their mean.
  using Pair = double __attribute__((vector_size(16)));
  std::array<Pair, kMostPools> sums;
  std::fill_n(sums.begin(), largest + 1, Pair{});
  std::fill_n(counts_.begin(), largest + 1, 0);
  const double mean = tally_->mean;
  const uint32_t* keys = keys_.data();
  for (const Item& item : items_) {
    const uint32_t key = *keys++;
    sums[key] += Pair{item.weight, item.weight * (item.target - mean)};
    ++counts_[key];
  }
  const std::span<Keyed> keyed = Room(keyed_, kMostPools);
  size_t size = 0;
  for (uint32_t key = 0; key <= largest; ++key) {
    keyed[size] = WithKey(key, key);
    size += counts_[key] > 0 ? 1 : 0;
  }
  for (const Keyed one : keyed.first(size)) {
    const Pair sum = sums[KeyOf(one)];
    pools_[KeyOf(one)].target = mean + sum[1] / sum[0];
    pools_[KeyOf(one)].weight = sum[0];
  }
  return {pools_.data(), keyed.first(size), counts_.data()};
}

SplitSearch::Order SplitSearch::OrderByNumber(int input) {
  const uint32_t* ranks = data_.ranks[input].data();
  const std::span<uint32_t> keys = Room(keys_, items_.size());
  std::ranges::transform(items_, keys.begin(), [&](const Item& item) { return ranks[item.row]; });
  uint32_t low = RankedSet::kGap;
  uint32_t high = 0;
  // One past the highest rank. That of a gap wraps round to 0.
  uint32_t end = 0;
  for (const uint32_t rank : keys) {
    low = std::min(low, rank);
    high = std::max(high, rank);
    end = std::max(end, rank + 1);
  }
  if (low == high) {
    return {};
  }
  const uint32_t range = end - 1 - low;
  const bool coarse = keys.size() > kCoarseRows;
  const int shift = coarse ? std::max<int>(std::bit_width(range) - kCoarseBits, 0) : 0;
  const uint32_t gap = (range >> shift) + 1;
  for (uint32_t& key : keys) {
    key = std::min((key - low) >> shift, gap);
  }
  const uint32_t largest = high == RankedSet::kGap ? gap : gap - 1;
  Order order = coarse && tally_->classes.empty() ? Pool(largest) : Sort(largest);
  order.low = low;
  order.shift = shift;
  order.gap = gap;
  return order;
}

void SplitSearch::SplitNumber(int input, Order order, Split& best) {
  if (order.keys.empty() || KeyOf(order.keys.front()) == KeyOf(order.keys.back())) {
    return;
  }
  size_t gaps = 0;
  while (KeyOf(order.keys.rbegin()[gaps]) == order.gap) {
    ++gaps;
  }
  const auto consider = [&](size_t fewest, bool gaps_right) {
    const Cut cut = BestCut(order, fewest, best);
    if (cut.size == 0) {
      return;
    }
    const uint32_t key = KeyOf(order.keys[cut.size - 1]);
    const uint32_t next = KeyOf(order.keys[cut.size]);
    const double apart = next == order.gap ? 1 : (next - key) << order.shift;
    const Split split{.input = input,
                      .gain = cut.gain,
                      .margin = apart / data_.distinct[input],
                      .highest_left = order.low + ((key + 1) << order.shift) - 1,
                      .saw_gaps = gaps > 0,
                      .gaps_right = gaps_right};
    if (split.Beats(best)) {
      best = split;
    }
  };
  consider(1, true);
  if (gaps > 0) {
    const std::span<Keyed> rotated = Room(gaps_first_, order.keys.size());
    std::ranges::rotate_copy(order.keys, order.keys.end() - gaps, rotated.begin());
    order.keys = rotated;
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
  std::ranges::transform(items_, Room(keys_, items_.size()).begin(),
                         [&](const Item& item) { return places[groups[item.row]]; });
  const Order order = tally_->classes.empty() ? Pool(count - 1) : Sort(count - 1);
  const Cut cut = BestCut(order, 1, best);
  Split split{.input = input, .gain = cut.gain};
  if (cut.size == 0 || !split.Beats(best)) {
    return;
  }
  GroupSet side;
  double weight = 0;
  for (const uint32_t group : sorted.first(KeyOf(order.keys[cut.size]))) {
    side[group] = true;
    weight += weights[group];
  }
  split.right = Groups::RightSide(side, present, 2 * weight >= tally_->weight);
  best = split;
}

void SplitSearch::Improve(std::span<const Item> items, const Tally& tally, int input,
                          std::span<const Keyed> sorted, Split& best) {
  items_ = items;
  tally_ = &tally;
  if (data_.set->groups[input].category.empty()) {
    SplitNumber(input, sorted.empty() ? OrderByNumber(input) : Order{items.data(), sorted}, best);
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
