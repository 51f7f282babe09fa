#include "core/gp/periodogram.h"

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

namespace leadline {
namespace {

// By Gram-Schmidt on 1, x and x^2.
Vector WithoutTrend(const Vector& x, Vector y) {
  std::vector<Vector> basis;
  Vector next = Vector::Ones(x.size());
  for (int degree = 0; degree <= 2; ++degree) {
    for (const Vector& earlier : basis) {
      next -= earlier.dot(next) * earlier;
    }
    basis.push_back(next.normalized());
    y -= basis.back().dot(y) * basis.back();
    next = basis.back().cwiseProduct(x);
  }
  return y;
}

}  // namespace

std::optional<double> StrongestPeriod(const Vector& x, const Vector& y, double shortest,
                                      double longest) {
  // A peak is 1 / span wide, and the fit that follows must start well inside it.
  constexpr double kStepsPerPeak = 8;
  std::vector<double> sorted(x.begin(), x.end());
  std::sort(sorted.begin(), sorted.end());
  const double distinct = std::unique(sorted.begin(), sorted.end()) - sorted.begin();
  const double span = x.maxCoeff() - x.minCoeff();
  const double lowest = std::max(2 / span, 1 / longest);
  const double highest = std::min((distinct - 1) / (2 * span), 1 / shortest);
  if (span == 0 || lowest > highest) {
    return std::nullopt;
  }
  const double step = 1 / (kStepsPerPeak * span);
  const auto turns = [&](double frequency) -> Eigen::ArrayXcd {
    return (std::complex(0.0, 2 * std::numbers::pi * frequency) * x.array()).exp();
  };
  const Eigen::ArrayXcd advance = turns(step);
  Eigen::ArrayXcd terms = turns(lowest) * WithoutTrend(x, y).array();
  double best_frequency = lowest;
  double best_power = 0;
  for (int i = 0; lowest + i * step <= highest; ++i) {
    if (const double power = std::norm(terms.sum()); power > best_power) {
      best_power = power;
      best_frequency = lowest + i * step;
    }
    terms *= advance;
  }
  return 1 / best_frequency;
}

}  // namespace leadline
