// The sorting on which both ways of growing trees rest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace leadline::tree {

// A key in the high half, and the position of what has that key in the low half.
using Keyed = uint64_t;

inline Keyed WithKey(uint32_t key, uint32_t position) { return Keyed{key} << 32U | position; }
inline uint32_t KeyOf(Keyed keyed) { return keyed >> 32U; }
inline uint32_t PositionOf(Keyed keyed) { return static_cast<uint32_t>(keyed); }

// Sorts in linear time, and returns whichever of the two spans holds the result. The positions must
// come rising, no key may be over `largest`, and `spare` is as long as `values`.
std::span<Keyed> SortKeys(std::span<Keyed> values, uint32_t largest, std::span<Keyed> spare);

// The positions of the numbers that are not NaN, in the numbers' order. Each key is a rank among
// the distinct numbers.
std::vector<Keyed> Ranked(std::span<const double> numbers);

}  // namespace leadline::tree
