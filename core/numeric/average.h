#pragma once

#include "core/numeric/matrix.h"

namespace leadline {

// A weighted mean and variance. Those of parts add up (Chan, Golub and LeVeque, 1979).
struct Average {
  using Numbers = Eigen::Ref<const Eigen::ArrayXd>;

  double weight = 0;
  double mean = 0;
  // The weighted sum of squares about the mean.
  double squares = 0;

  static Average Of(const Numbers& values, const Numbers& weights) {
    const double weight = weights.sum();
    const double mean = weight > 0 ? (weights * values).sum() / weight : 0;
    return {weight, mean, (weights * (values - mean).square()).sum()};
  }

  void operator+=(const Average& other) {
    const double shift = other.mean - mean;
    const double share = other.weight > 0 ? other.weight / (weight + other.weight) : 0;
    squares += other.squares + shift * shift * weight * share;
    mean += shift * share;
    weight += other.weight;
  }

  [[nodiscard]] double variance() const { return squares / weight; }
};

}  // namespace leadline
