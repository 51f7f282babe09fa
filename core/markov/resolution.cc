#include "core/markov/resolution.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace leadline::markov {
namespace {

double LeastDifference(std::vector<double> values) {
  // Differences of this share are the rounding of arithmetic, perhaps in single precision.
  constexpr double kRounding = 1e-6;
  std::ranges::sort(values);
  double least = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    const double difference = values[i] - values[i - 1];
    if (difference > kRounding * (values.back() - values.front())) {
      least = least == 0 ? difference : std::min(least, difference);
    }
  }
  return least;
}

// The sum of a Gaussian's densities at the whole numbers, with its mean on one of them.
double SumOfDensities(double deviation) {
  constexpr int kReach = 6;
  double sum = 1;
  for (int k = 1; k <= kReach; ++k) {
    sum += 2 * std::exp(-0.5 * k * k / (deviation * deviation));
  }
  return sum / (deviation * std::sqrt(2 * std::numbers::pi));
}

}  // namespace

Resolution::Resolution(const Steps& steps)
    : ticks_(steps.numbers.cols()), shares_(steps.numbers.cols()) {
  constexpr Index kSample = 1024;
  const Index count = std::min(steps.count(), kSample);
  for (Index j = 0; j < ticks_.size(); ++j) {
    std::vector<double> values;
    for (Index i = 0; i < count; ++i) {
      if (const double value = steps.numbers(i * steps.count() / count, j); !std::isnan(value)) {
        values.push_back(value);
      }
    }
    shares_[j] = 1.0 * values.size() / count;
    ticks_[j] = LeastDifference(std::move(values));
  }
}

double Resolution::Excess(const Hmm& hmm, const Vector& visits) const {
  const Matrix deviations = hmm.Variances().cwiseSqrt();
  double excess = 0;
  for (Index j = 0; j < ticks_.size(); ++j) {
    for (Index k = 0; k < hmm.states(); ++k) {
      if (deviations(k, j) < ticks_[j]) {
        excess += shares_[j] * visits[k] * std::log(SumOfDensities(deviations(k, j) / ticks_[j]));
      }
    }
  }
  return excess;
}

}  // namespace leadline::markov
