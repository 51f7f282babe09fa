// Short vectors, for inner loops that must keep their sums in registers. With AVX2 each is one
// register; elsewhere the compiler splits them.
#pragma once

#include <cstdint>
#include <cstring>

namespace leadline {

using FourDoubles = double __attribute__((vector_size(32)));
using EightFloats = float __attribute__((vector_size(32)));
using EightInts = int32_t __attribute__((vector_size(32)));

template <typename Lanes, typename Number>
Lanes LoadLanes(const Number* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof(lanes));
  return lanes;
}

template <typename Lanes, typename Number>
void StoreLanes(Lanes lanes, Number* to) {
  std::memcpy(to, &lanes, sizeof(lanes));
}

}  // namespace leadline
