#include "core/campaign/surrogate/output_warp.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace leadline::campaign {
namespace {

// With fewer readings than this, none can be called wild.
constexpr Index kFewestToFence = 6;
// A fence stands this many times the range of the other readings beyond them.
constexpr double kFenceDistance = 4;
// As a share of that range.
constexpr double kSoftness = 0.1;
// A stronger negative bend would leave the best readings too close to tell apart.
constexpr double kLeastOutputBend = -2;

}  // namespace

OutputRange::OutputRange(const Vector& values)
    : low_fence_(-std::numeric_limits<double>::infinity()), high_fence_(-low_fence_) {
  Vector sorted = values;
  std::sort(sorted.begin(), sorted.end());
  const Index last = sorted.size() - 1;
  if (sorted.size() >= kFewestToFence && sorted[last - 1] > sorted[1]) {
    const double range = sorted[last - 1] - sorted[1];
    low_fence_ = sorted[1] - kFenceDistance * range;
    high_fence_ = sorted[last - 1] + kFenceDistance * range;
    softness_ = kSoftness * range;
  }
  lowest_ = sorted[0];
  highest_ = sorted[last];
  least_ = Pulled(lowest_);
  if (highest_ > lowest_) {
    span_ = Pulled(highest_) - least_;
  } else if (least_ != 0) {
    span_ = std::abs(least_);
  }
}

double OutputRange::operator()(double value) const {
  // Past the farthest reading it goes on straight, lest an interval grow exponentially.
  const double reached = std::clamp(value, lowest_, highest_);
  return (Pulled(reached) + (value - reached) - least_) / span_;
}

double OutputRange::Pulled(double value) const {
  const double inside = std::clamp(value, low_fence_, high_fence_);
  return inside + softness_ * std::asinh((value - inside) / softness_);
}

double OutputRange::Slope(double value) const {
  const double beyond = value - std::clamp(value, low_fence_, high_fence_);
  return 1 / (span_ * std::hypot(1.0, beyond / softness_));
}

double OutputRange::Inverse(double unit) const {
  const double pulled = least_ + span_ * unit;
  const double reached = least_ + span_ * std::clamp(unit, 0.0, 1.0);
  const double inside = std::clamp(reached, low_fence_, high_fence_);
  return inside + softness_ * std::sinh((reached - inside) / softness_) + (pulled - reached);
}

OutputWarp::OutputWarp(const Vector& units, double bend, double pessimism)
    : bend_(std::abs(bend) < 1e-9 ? 1e-9 : std::max(bend, kLeastOutputBend)),
      gain_(std::expm1(bend_)) {
  const Vector bent = units.unaryExpr([&](double unit) { return Bent(unit); });
  const double mean = bent.mean();
  const double deviation = std::sqrt((bent.array() - mean).square().mean());
  spread_ = deviation > 0 ? deviation : 1;
  centre_ = mean + pessimism * (bent.maxCoeff() - mean);
  values_ = (bent.array() - centre_) / spread_;
  slopes_ = units.unaryExpr([&](double unit) { return BentSlope(unit) / spread_; });
}

double OutputWarp::Bent(double unit) const {
  const double inside = std::clamp(unit, 0.0, 1.0);
  return std::log1p(gain_ * inside) / bend_ + (unit - inside) * BentSlope(inside);
}

double OutputWarp::Inverse(double warped) const {
  const double bent = centre_ + spread_ * warped;
  const double inside = std::clamp(bent, 0.0, 1.0);
  const double unit = std::expm1(bend_ * inside) / gain_;
  return unit + (bent - inside) / BentSlope(unit);
}

}  // namespace leadline::campaign
