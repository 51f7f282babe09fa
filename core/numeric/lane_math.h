// Arithmetic on short vectors of floats or doubles. A value's result never depends on its place in
// an array, as it does where a library finishes a loop with scalar code.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <numbers>
#include <type_traits>

#include "core/numeric/lanes.h"

namespace leadline {

template <typename T>
using Lanes = std::conditional_t<std::is_same_v<T, float>, EightFloats, FourDoubles>;
template <typename T>
inline constexpr int kLanes = sizeof(Lanes<T>) / sizeof(T);

template <typename T>
struct AllLanes {
  Lanes<T> Load(const T* from) const { return LoadLanes<Lanes<T>>(from); }
  void Store(Lanes<T> lanes, T* to) const { StoreLanes(lanes, to); }
  [[nodiscard]] Lanes<T> Keep(Lanes<T> lanes) const { return lanes; }
};

// The first `count` lanes. The others load as 0, and Keep makes them 0 again.
template <typename T>
struct SomeLanes {
  int count;

  Lanes<T> Load(const T* from) const {
    Lanes<T> lanes = {};
    for (int i = 0; i < count; ++i) {
      lanes[i] = from[i];
    }
    return lanes;
  }
  void Store(Lanes<T> lanes, T* to) const {
    for (int i = 0; i < count; ++i) {
      to[i] = lanes[i];
    }
  }
  [[nodiscard]] Lanes<T> Keep(Lanes<T> lanes) const {
    for (int i = count; i < kLanes<T>; ++i) {
      lanes[i] = 0;
    }
    return lanes;
  }
};

// Calls body(at, access) along `size` values, where `access` is AllLanes or, at the end, SomeLanes.
template <typename T, typename Body>
[[gnu::always_inline]] inline void ForLanes(std::ptrdiff_t size, Body body) {
  std::ptrdiff_t at = 0;
  for (; at + kLanes<T> <= size; at += kLanes<T>) {
    body(at, AllLanes<T>());
  }
  if (at < size) {
    body(at, SomeLanes<T>{static_cast<int>(size - at)});
  }
}

inline float SumOfLanes(EightFloats x) {
  x += __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3);
  x += __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5);
  return x[0] + x[1];
}
inline double SumOfLanes(FourDoubles x) {
  x += __builtin_shufflevector(x, x, 2, 3, 0, 1);
  return x[0] + x[1];
}

// e^x to about two roundings, as 2^n e^r with |r| <= ln(2) / 2. It is 0 where it would underflow,
// and stops growing just before it would overflow.
template <typename T>
[[gnu::always_inline]] inline Lanes<T> Exp(Lanes<T> x) {
  constexpr bool kSingle = std::is_same_v<T, float>;
  constexpr int kDegree = kSingle ? 6 : 12;
  constexpr int kFractionBits = kSingle ? 23 : 52;
  constexpr T kLimit = kSingle ? 86 : 707;
  // Adding this leaves the nearest whole number in the lowest bits.
  constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
  // ln(2) in two parts, the first short enough that n times it is exact.
  constexpr T kLogHigh = 0.693145751953125;
  constexpr T kLogLow = 1.42860682030941723212e-6;
  constexpr auto kSeries = [] {
    std::array<T, kDegree + 1> terms = {1};
    for (int i = 1; i <= kDegree; ++i) {
      terms[i] = terms[i - 1] / i;
    }
    return terms;
  }();
  using Bits = decltype(x < x);
  const Bits underflows = x < -kLimit;
  x = kLimit < x ? kLimit : x;
  const Lanes<T> shifted = x * std::numbers::log2e_v<T> + kRounder;
  const Lanes<T> n = shifted - kRounder;
  const Lanes<T> r = x - n * kLogHigh - n * kLogLow;
  Lanes<T> sum = kSeries[kDegree] * r + kSeries[kDegree - 1];
#pragma GCC unroll 12
  for (int i = kDegree - 2; i >= 0; --i) {
    sum = sum * r + kSeries[i];
  }
  const Bits power =
      (std::bit_cast<Bits>(shifted) << kFractionBits) + std::bit_cast<Bits>(Lanes<T>{} + 1);
  return underflows ? 0 : sum * std::bit_cast<Lanes<T>>(power);
}

template <typename T>
[[gnu::always_inline]] inline Lanes<T> Sigmoid(Lanes<T> x) {
  return 1 / (1 + Exp<T>(-x));
}

// Its error is absolute, of about one rounding of 1.
template <typename T>
[[gnu::always_inline]] inline Lanes<T> Tanh(Lanes<T> x) {
  return 2 * Sigmoid<T>(2 * x) - 1;
}

}  // namespace leadline
