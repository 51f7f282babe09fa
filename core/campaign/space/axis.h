#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/numeric/matrix.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

// The settings of one experiment, in the parameters' order: a number in the user's own units, or
// the index of a level.
using Point = Vector;

// One parameter: the values it may take, and its unit scale, on which its bounds are 0 and 1.
// A category's unit value is its index.
class Axis {
 public:
  // `parameter` has passed ResolveDefinition.
  explicit Axis(v1::Parameter parameter);

  [[nodiscard]] const v1::Parameter& parameter() const { return parameter_; }
  [[nodiscard]] const std::string& name() const { return parameter_.name(); }
  [[nodiscard]] bool categorical() const { return !parameter_.levels().empty(); }
  [[nodiscard]] bool continuous() const { return std::isinf(count_); }

  // The least and greatest allowed values.
  [[nodiscard]] double low() const { return low_; }
  [[nodiscard]] double high() const { return high_; }
  // How many values are allowed, which is infinite on a continuous axis.
  [[nodiscard]] double count() const { return count_; }

  // These two are for discrete axes. The index is clamped to those that exist.
  [[nodiscard]] double At(double index) const;
  [[nodiscard]] double NearestIndex(double value) const;
  // The nearest allowed value.
  [[nodiscard]] double Snap(double value) const;

  // Stretches the unit scale where `values` are dense. Whoever lists candidates puts
  // them close together where small changes matter. UnitLength stays that of the even scale.
  void SpaceBy(std::vector<double> values);

  [[nodiscard]] double ToUnit(double value) const;
  // Exactly the bounds at 0 and 1, and never beyond them.
  [[nodiscard]] double FromUnit(double unit) const;
  // The change in the value for a change of 1 on the unit scale, at `value`.
  [[nodiscard]] double UnitLength(double value) const;

  // The index of a level, spelled exactly or else in another letter case.
  [[nodiscard]] std::optional<int> Level(std::string_view text) const;

 private:
  [[nodiscard]] double ToEvenUnit(double value) const;

  v1::Parameter parameter_;
  double low_ = 0;
  double high_ = 0;
  double count_ = 0;
  double step_ = 0;
  // The power of ten that makes every grid value whole, or 0 if there is none.
  double decimal_scale_ = 0;
  // The unit scale's origin and length, in logarithms on a log axis.
  double origin_ = 0;
  double span_ = 1;
  // After SpaceBy, some places on the even scale and where they move to, from 0 to 1 in both.
  std::vector<double> even_knots_;
  std::vector<double> spaced_knots_;
};

using Axes = std::vector<Axis>;

Vector ToUnit(const Axes& axes, const Point& point);
// One point to a row.
Matrix ToUnit(const Axes& axes, const std::vector<Point>& points);

// On the unit scale, with two different levels 1 apart.
double SquaredDistance(const Axes& axes, const Vector& unit_a, const Vector& unit_b);

// The index of the axis with this name, spelled exactly or else in another letter case. It is
// quickest at the index `likely`.
std::optional<int> FindAxis(const Axes& axes, std::string_view name, int likely);

}  // namespace leadline::campaign
