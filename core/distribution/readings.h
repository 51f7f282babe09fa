#pragma once

#include "core/data/inputs.h"

namespace leadline {

// A deviation is never less than this share of the readings' size, so that densities are finite.
inline constexpr double kLeastDeviation = 1e-9;

// An input's numbers from `begin` on.
inline Eigen::Map<const Vector, 0, Eigen::InnerStride<>> NumbersOf(const InputValues& input,
                                                                   Index begin, Index count) {
  return {input.numbers + begin * input.stride, count, Eigen::InnerStride<>(input.stride)};
}

// Weighted readings of one number, as the averages that likelihoods depend on.
struct Readings {
  // What a family needs of them. Each includes the first.
  enum class Need { kMoments, kMomentsOfLogs, kEveryLog, kLogsOfBothSides };

  double weight = 0;
  double mean = 0;
  // Never quite 0.
  double variance = 0;
  double mean_log = 0;
  double log_variance = 0;
  // The mean of log(1 - x).
  double mean_log_rest = 0;
  // Every log less their mean, and its row's weight.
  Eigen::ArrayXd logs{};
  Eigen::ArrayXd weights{};

  // Gaps are left out. `origin` is any one of the readings.
  static Readings Of(const InputValues& input, const Vector& weights, double origin, Need need);

  // With z = logs + shift: the means of exp(power * z), and of z times that.
  [[nodiscard]] Eigen::Array2d MeanPowers(double power, double shift) const;
};

// log(1 - x), as log1p gives it but with vector instructions.
Eigen::ArrayXd LogOfRest(const Eigen::ArrayXd& x);

}  // namespace leadline
