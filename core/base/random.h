#pragma once

#include <cstdint>
#include <random>
#include <string_view>

namespace leadline {

// A repeatable stream of random numbers. Streams that differ in seed, name or index are
// independent, so parallel work takes one stream per item and never depends on the thread count.
class Random {
 public:
  explicit Random(uint64_t seed, std::string_view name = "", uint64_t index = 0);

  uint64_t Bits() { return engine_(); }
  // In [0, 1).
  double Uniform() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }
  double Normal() { return normal_(engine_); }
  // In 0 .. count - 1.
  int Below(int count) { return static_cast<int>(Uniform() * count); }

  // For std::shuffle and the standard distributions.
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

}  // namespace leadline
