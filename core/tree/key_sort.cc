#include "core/tree/key_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace leadline::tree {
namespace {

// Up to here, comparing every pair in vector registers beats clearing a radix sort's counters.
constexpr size_t kFew = 40;

// A value's place is the number of smaller ones, which takes no branch to find.
void SortFew(std::span<const Keyed> values, std::span<Keyed> sorted) {
  using Lanes = int64_t __attribute__((vector_size(32)));
  const size_t last = values.size() - 1;
  for (size_t first = 0; first <= last; first += 4) {
    const auto at = [&](size_t lane) {
      return static_cast<int64_t>(values[std::min(first + lane, last)]);
    };
    const Lanes own = {at(0), at(1), at(2), at(3)};
    Lanes places = {};
    for (const Keyed other : values) {
      places -= own > static_cast<int64_t>(other);
    }
    for (int lane = 0; lane < 4; ++lane) {
      sorted[places[lane]] = own[lane];
    }
  }
}

// An integer that is in the same order as the number.
uint64_t OrderedBits(double number) {
  const auto bits = std::bit_cast<uint64_t>(number + 0.0);
  return bits ^ (static_cast<uint64_t>(static_cast<int64_t>(bits) >> 63U) | uint64_t{1} << 63U);
}

}  // namespace

std::span<Keyed> SortKeys(std::span<Keyed> values, uint32_t largest, std::span<Keyed> spare) {
  if (values.empty() || largest == 0) {
    return values;
  }
  if (values.size() <= kFew && largest <= INT32_MAX) {
    SortFew(values, spare);
    return spare;
  }
  constexpr int kWidestDigit = 11;
  const int bits = std::bit_width(largest);
  const int widest = values.size() < 1024 ? 8 : kWidestDigit;
  const int passes = (bits + widest - 1) / widest;
  const int digit = (bits + passes - 1) / passes;
  const uint32_t mask = (1U << digit) - 1;
  std::array<uint32_t, 1U << kWidestDigit> places;
  for (int shift = 32; shift < 32 + bits; shift += digit) {
    std::fill_n(places.begin(), mask + 1, 0);
    for (const Keyed value : values) {
      ++places[(value >> shift) & mask];
    }
    std::exclusive_scan(places.begin(), places.begin() + mask + 1, places.begin(), 0U);
    for (const Keyed value : values) {
      spare[places[(value >> shift) & mask]++] = value;
    }
    std::swap(values, spare);
  }
  return values;
}

std::vector<Keyed> Ranked(std::span<const double> numbers) {
  std::vector<Keyed> order;
  order.reserve(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isnan(numbers[i])) {
      order.push_back(WithKey(OrderedBits(numbers[i]) >> 32U, i));
    }
  }
  std::vector<Keyed> spare(order.size());
  if (SortKeys(order, UINT32_MAX, spare).data() != order.data()) {
    order.swap(spare);
  }
  // Numbers that agree in their high halves are then sorted by their low ones.
  uint32_t rank = 0;
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && KeyOf(order[end]) == KeyOf(order[first])) {
      ++end;
    }
    std::span<Keyed> run(&order[first], end - first);
    if (run.size() > 1) {
      for (Keyed& keyed : run) {
        keyed = WithKey(OrderedBits(numbers[PositionOf(keyed)]), PositionOf(keyed));
      }
      if (run.size() <= kFew) {
        std::ranges::sort(run);
      } else if (!std::ranges::is_sorted(run)) {
        run = SortKeys(run, UINT32_MAX, std::span(spare).first(run.size()));
      }
    }
    uint32_t previous = KeyOf(run[0]);
    for (size_t i = 0; i < run.size(); ++i) {
      rank += KeyOf(run[i]) != previous ? 1 : 0;
      previous = KeyOf(run[i]);
      order[first + i] = WithKey(rank, PositionOf(run[i]));
    }
    ++rank;
  }
  return order;
}

}  // namespace leadline::tree
