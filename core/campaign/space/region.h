#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/random.h"
#include "core/campaign/space/axis.h"
#include "core/campaign/space/rules.h"

namespace leadline::campaign {

// Where one suggestion may lie: a box within the bounds, under the rules. The axes and the rules
// must outlive it.
class Region {
 public:
  Region(const Axes& axes, const Rules& rules);

  [[nodiscard]] const Axes& axes() const { return *axes_; }
  [[nodiscard]] const Rules& rules() const { return *rules_; }
  [[nodiscard]] Index dimensions() const { return low_.size(); }
  [[nodiscard]] const Point& low() const { return low_; }
  [[nodiscard]] const Point& high() const { return high_; }
  [[nodiscard]] bool Free(Index axis) const { return low_[axis] < high_[axis]; }

  void Fix(Index axis, double value);
  // Keeps a free axis within `distance` of `value`, or else as near to it as the axis allows.
  void KeepNear(Index axis, double value, double distance);

  // The value at a place on an axis's unit scale, within the box but not on the grid.
  [[nodiscard]] double FromUnit(Index axis, double unit) const;
  // The nearest allowed value within the box.
  [[nodiscard]] double Snap(Index axis, double value) const;
  // The allowed value that a `share` of the way through the box falls on. Even shares give each
  // level, and each step of a grid that is not logarithmic, the same chance.
  [[nodiscard]] double Across(Index axis, double share) const;
  [[nodiscard]] Point Across(const Vector& shares) const;
  // Uniform in the box. It may break the rules.
  [[nodiscard]] Point Draw(Random& random) const;
  // A random point near another, with now and then a jump along one axis. It may break the rules.
  [[nodiscard]] Point Perturb(Point point, Random& random) const;

  // Whether a value is in the box and on the grid, to rounding.
  [[nodiscard]] bool Allows(Index axis, double value) const;
  // Whether all of a point's are, and it obeys the rules.
  [[nodiscard]] bool Allows(const Point& point) const;

  // How many points the box holds, which is infinite if a free axis is continuous.
  [[nodiscard]] double size() const;
  // Visits the points of a finite box that obey the rules, until `visit` returns false.
  void Enumerate(absl::FunctionRef<bool(const Point&)> visit) const;

 private:
  const Axes* axes_;
  const Rules* rules_;
  Point low_;
  Point high_;
};

}  // namespace leadline::campaign
