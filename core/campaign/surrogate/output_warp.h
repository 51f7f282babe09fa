// Readings are rarely Gaussian as they come, so the surrogate models a warped copy of them.
#pragma once

#include "core/numeric/matrix.h"

namespace leadline::campaign {

// Maps readings onto 0 (the least) to 1 (the greatest), after pulling in a lone reading that lies
// far beyond all the others. Increasing and invertible, so nothing is lost.
class OutputRange {
 public:
  // `values` is not empty.
  explicit OutputRange(const Vector& values);

  [[nodiscard]] double operator()(double value) const;
  [[nodiscard]] double Slope(double value) const;
  [[nodiscard]] double Inverse(double unit) const;

  // Whether the reading lies so far out that it was pulled in.
  [[nodiscard]] bool Wild(double value) const { return value < low_fence_ || value > high_fence_; }

 private:
  [[nodiscard]] double Pulled(double value) const;

  double low_fence_;
  double high_fence_;
  // Beyond a fence, distances grow as the logarithm of their size in this unit.
  double softness_ = 1;
  double lowest_ = 0;
  double highest_ = 0;
  // The lowest reading, and its distance from the highest, once both are pulled in.
  double least_ = 0;
  double span_ = 1;
};

// Bends 0 to 1 by log(1 + (e^bend - 1) u) / bend, going on straight beyond both ends, and then
// standardises. A positive bend spreads out the low values and a negative one the high.
class OutputWarp {
 public:
  // `pessimism` places zero, the surrogate's prior mean, from the mean reading (0) to the worst
  // (1).
  OutputWarp(const Vector& units, double bend, double pessimism);

  [[nodiscard]] double operator()(double unit) const { return (Bent(unit) - centre_) / spread_; }
  [[nodiscard]] double Inverse(double warped) const;

  // The warped `units`, and the warp's slope at each.
  [[nodiscard]] const Vector& values() const { return values_; }
  [[nodiscard]] const Vector& slopes() const { return slopes_; }

 private:
  [[nodiscard]] double Bent(double unit) const;
  [[nodiscard]] double BentSlope(double unit) const { return gain_ / (bend_ * (1 + gain_ * unit)); }

  double bend_;
  double gain_;
  double centre_ = 0;
  double spread_ = 1;
  Vector values_;
  Vector slopes_;
};

}  // namespace leadline::campaign
