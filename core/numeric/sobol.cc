#include "core/numeric/sobol.h"

#include <array>
#include <bit>
#include <boost/random/sobol.hpp>
#include <vector>

namespace leadline {
namespace {

constexpr int kBits = 32;

// Each digit is flipped by a random choice of the more significant ones, and by a random shift.
class Scramble {
 public:
  explicit Scramble(Random& random) : shift_(static_cast<uint32_t>(random.Bits())) {
    for (unsigned bit = 0; bit < kBits; ++bit) {
      const uint32_t own = 1U << bit;
      flips_[bit] = own | (static_cast<uint32_t>(random.Bits()) & (own - 1));
    }
  }

  double operator()(uint32_t digits) const {
    uint32_t result = shift_;
    for (; digits != 0; digits &= digits - 1) {
      result ^= flips_[std::countr_zero(digits)];
    }
    return (result + 0.5) * 0x1p-32;
  }

 private:
  uint32_t shift_;
  std::array<uint32_t, kBits> flips_{};
};

}  // namespace

Matrix ScrambledSobol(Index first, Index count, Index dimensions, Random random) {
  std::vector<Scramble> scrambles;
  scrambles.reserve(dimensions);
  for (Index j = 0; j < dimensions; ++j) {
    scrambles.emplace_back(random);
  }
  // Boost's sequence leaves out point 0, the origin.
  boost::random::sobol_engine<uint32_t, kBits> engine(dimensions);
  engine.seed(static_cast<uint32_t>(std::max<Index>(first - 1, 0)));
  Matrix points(count, dimensions);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < dimensions; ++j) {
      points(i, j) = scrambles[j](first + i == 0 ? 0 : engine());
    }
  }
  return points;
}

}  // namespace leadline
