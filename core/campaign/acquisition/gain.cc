#include "core/campaign/acquisition/gain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/numeric/normal.h"

namespace leadline::campaign {
namespace {

// An interval narrower than this many deviations sees a flat density, and differences across it
// would cancel.
constexpr double kNarrow = 1e-3;

}  // namespace

double LogChanceBetween(Gaussian value, double low, double high) {
  const double from = (low - value.mean) / value.deviation;
  const double to = (high - value.mean) / value.deviation;
  if (std::isinf(from) || std::isinf(to)) {
    return LogNormalCdf(std::isinf(from) ? to : -from);
  }
  if (to - from < kNarrow) {
    return to > from ? std::log(to - from) + LogNormalDensity(std::midpoint(from, to)) : -HUGE_VAL;
  }
  // By symmetry, work in the lower tail, where the logarithms are accurate.
  return from + to < 0 ? LogDifference(LogNormalCdf(to), LogNormalCdf(from))
                       : LogDifference(LogNormalCdf(-from), LogNormalCdf(-to));
}

double Loss::LogShortfall(Gaussian value, double bound) const {
  if (!target) {
    return std::log(value.deviation) + LogExpectedShortfall((bound - value.mean) / value.deviation);
  }
  if (bound <= 0) {
    return -HUGE_VAL;
  }
  // A tent around the target, which is the second difference of the one-sided shortfall.
  const double centre = -std::abs(*target - value.mean) / value.deviation;
  const double width = bound / value.deviation;
  if (width < kNarrow) {
    return std::log(bound * width) + LogNormalDensity(centre);
  }
  return std::log(value.deviation) + LogDifference(LogSum(LogExpectedShortfall(centre + width),
                                                          LogExpectedShortfall(centre - width)),
                                                   std::log(2) + LogExpectedShortfall(centre));
}

double Loss::LogChanceBelow(Gaussian value, double bound) const {
  return target ? LogChanceBetween(value, *target - bound, *target + bound)
                : LogChanceBetween(value, -HUGE_VAL, bound);
}

Gain::Gain(std::vector<Loss> losses, const Matrix& reached, const Vector& reference,
           const Vector& weights)
    : losses_(std::move(losses)) {
  const Index objectives = reference.size();
  Matrix all(reached.rows() + 1, objectives);
  all << reached, reference.transpose();
  if (objectives == 1) {
    best_ = all.minCoeff();
  } else if (objectives <= kMostForHypervolume) {
    // The boxes grow as a power of the front's size, so a large front is thinned.
    constexpr std::array<size_t, 3> kMostOnFront = {200, 60, 30};
    const Matrix front = reached(ParetoRows(reached), Eigen::all);
    boxes_ = UndominatedBoxes(front(LeadingRows(front, kMostOnFront[objectives - 2]), Eigen::all),
                              reference);
  } else {
    // The origin lies beyond the best of each objective, so that no one of them caps the gain.
    const Vector least = all.colwise().minCoeff();
    const Vector spans = (reference - least).cwiseMax(1e-6);
    origins_ = least - 0.2 * spans;
    scales_ = spans.cwiseQuotient(weights);
    best_ = ((all.transpose().colwise() - origins_).array().colwise() / scales_.array())
                .colwise()
                .maxCoeff()
                .minCoeff();
  }
}

double Gain::Log(std::span<const Gaussian> values) const {
  if (losses_.size() == 1) {
    return losses_[0].LogShortfall(values[0], best_);
  }
  return std::ssize(losses_) <= kMostForHypervolume ? LogHypervolume(values)
                                                    : LogScalarised(values);
}

double Gain::LogHypervolume(std::span<const Gaussian> values) const {
  // The expected length that a point covers between two edges is the difference of its shortfalls
  // there. They are kept as shares of the largest, so that they do not underflow.
  thread_local std::array<std::vector<double>, kMostForHypervolume> shortfalls;
  double log_scale = 0;
  for (size_t k = 0; k < losses_.size(); ++k) {
    const std::vector<double>& edges = boxes_.edges[k];
    const double largest = losses_[k].LogShortfall(values[k], edges.back());
    if (std::isinf(largest)) {
      return largest;
    }
    log_scale += largest;
    shortfalls[k].assign(edges.size(), 0);
    for (size_t e = 1; e < edges.size(); ++e) {
      shortfalls[k][e] = std::exp(losses_[k].LogShortfall(values[k], edges[e]) - largest);
    }
  }
  double sum = 0;
  for (auto corner = boxes_.corners.begin(); corner != boxes_.corners.end();) {
    double volume = 1;
    for (size_t k = 0; k < losses_.size(); ++k, corner += 2) {
      volume *= shortfalls[k][corner[1]] - shortfalls[k][corner[0]];
    }
    sum += volume;
  }
  return sum > 0 ? log_scale + std::log(sum) : -HUGE_VAL;
}

double Gain::LogScalarised(std::span<const Gaussian> values) const {
  // The integral, up to the best so far, of the chance that every weighted loss lies lower. Its
  // mass may be close to the best or far from it, so the intervals shrink toward the best.
  constexpr int kIntervals = 10;
  double sum = -HUGE_VAL;
  double width = best_ / 2;
  for (int i = 0; i < kIntervals; ++i, width /= 2) {
    const double level = best_ - 1.5 * width;
    double term = std::log(width);
    for (Index k = 0; k < origins_.size(); ++k) {
      term += losses_[k].LogChanceBelow(values[k], origins_[k] + level * scales_[k]);
    }
    sum = LogSum(sum, term);
  }
  return sum;
}

}  // namespace leadline::campaign
