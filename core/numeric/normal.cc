#include "core/numeric/normal.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace leadline {
namespace {

constexpr double kLogSqrtTwoPi = 0.9189385332046727;
// Below this, erfc nears underflow and the asymptotic series are good to ten digits.
constexpr double kFarTail = -30;

}  // namespace

double NormalCdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double LogNormalDensity(double z) { return -0.5 * z * z - kLogSqrtTwoPi; }

double LogNormalCdf(double z) {
  if (z > kFarTail) {
    return std::log(NormalCdf(z));
  }
  const double w = 1 / (z * z);
  return LogNormalDensity(z) - std::log(-z) + std::log1p(w * (-1 + w * (3 - 15 * w)));
}

double LogExpectedShortfall(double z) {
  if (z > kFarTail) {
    return std::log(std::exp(LogNormalDensity(z)) + z * NormalCdf(z));
  }
  const double w = 1 / (z * z);
  return LogNormalDensity(z) + std::log(w) + std::log1p(w * (-3 + w * (15 - 105 * w)));
}

double LogSum(double a, double b) {
  const auto [small, large] = std::minmax(a, b);
  return std::isinf(small) ? large : large + std::log1p(std::exp(small - large));
}

double LogDifference(double a, double b) {
  return a > b ? a + std::log(-std::expm1(b - a)) : -std::numeric_limits<double>::infinity();
}

}  // namespace leadline
