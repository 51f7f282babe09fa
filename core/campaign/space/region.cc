#include "core/campaign/space/region.h"

#include <algorithm>
#include <cmath>

namespace leadline::campaign {
namespace {

// Values this close on the unit scale differ only by rounding.
constexpr double kRounding = 1e-9;

}  // namespace

Region::Region(const Axes& axes, const Rules& rules)
    : axes_(&axes), rules_(&rules), low_(axes.size()), high_(axes.size()) {
  for (Index j = 0; j < dimensions(); ++j) {
    low_[j] = axes[j].low();
    high_[j] = axes[j].high();
  }
}

void Region::Fix(Index axis, double value) { low_[axis] = high_[axis] = value; }

void Region::KeepNear(Index axis, double value, double distance) {
  const Axis& along = axes()[axis];
  const double nearest = Snap(axis, value);
  const auto farthest = [&](double direction) {
    double end = Snap(axis, value + direction * distance);
    if (along.continuous()) {
      // The sum may have rounded outward.
      end = std::abs(end - value) > distance ? std::nextafter(end, nearest) : end;
    } else if (std::abs(end - value) > distance * (1 + kRounding)) {
      end = along.At(along.NearestIndex(end) - direction);
    }
    return end;
  };
  const bool reachable = std::abs(nearest - value) <= distance;
  const double low = reachable ? std::min(nearest, farthest(-1)) : nearest;
  const double high = reachable ? std::max(nearest, farthest(1)) : nearest;
  low_[axis] = low;
  high_[axis] = high;
}

double Region::FromUnit(Index axis, double unit) const {
  return std::clamp(axes()[axis].FromUnit(unit), low_[axis], high_[axis]);
}

double Region::Snap(Index axis, double value) const {
  return std::clamp(axes()[axis].Snap(value), low_[axis], high_[axis]);
}

double Region::Across(Index axis, double share) const {
  const Axis& along = axes()[axis];
  if (!Free(axis)) {
    return low_[axis];
  }
  if (along.continuous() || along.parameter().log()) {
    return Snap(axis, along.FromUnit(
                          std::lerp(along.ToUnit(low_[axis]), along.ToUnit(high_[axis]), share)));
  }
  const double first = along.NearestIndex(low_[axis]);
  const double last = along.NearestIndex(high_[axis]);
  return along.At(std::min(last, first + std::floor(share * (last - first + 1))));
}

Point Region::Across(const Vector& shares) const {
  return Point::NullaryExpr(dimensions(), [&](Index j) { return Across(j, shares[j]); });
}

Point Region::Draw(Random& random) const {
  Point point(dimensions());
  for (Index j = 0; j < dimensions(); ++j) {
    point[j] = Across(j, random.Uniform());
  }
  return point;
}

Point Region::Perturb(Point point, Random& random) const {
  // Moves are of any size between these, on the unit scale.
  constexpr double kLeastMove = 0.003;
  constexpr double kMostMove = 0.3;

  const double size = kLeastMove * std::pow(kMostMove / kLeastMove, random.Uniform());
  const double chance_of_jump = 1 / static_cast<double>(point.size() + 1);
  for (Index j = 0; j < point.size(); ++j) {
    const Axis& axis = axes()[j];
    if (random.Uniform() < (axis.categorical() ? 1.5 : 0.25) * chance_of_jump) {
      point[j] = Across(j, random.Uniform());
    } else if (!axis.categorical()) {
      const double spread = std::max(size, 0.5 / axis.count());
      point[j] = FromUnit(j, axis.ToUnit(point[j]) + spread * random.Normal());
    }
  }
  return point;
}

bool Region::Allows(Index axis, double value) const {
  const double allowed = Snap(axis, value);
  return allowed == value ||
         std::abs(allowed - value) <= kRounding * axes()[axis].UnitLength(allowed);
}

bool Region::Allows(const Point& point) const {
  for (Index j = 0; j < dimensions(); ++j) {
    if (!Allows(j, point[j])) {
      return false;
    }
  }
  return rules().Hold(point);
}

double Region::size() const {
  double size = 1;
  for (Index j = 0; j < dimensions(); ++j) {
    if (const Axis& axis = axes()[j]; Free(j)) {
      size *= axis.continuous() ? axis.count()
                                : axis.NearestIndex(high_[j]) - axis.NearestIndex(low_[j]) + 1;
    }
  }
  return size;
}

void Region::Enumerate(absl::FunctionRef<bool(const Point&)> visit) const {
  Point point = low_;
  while (!rules().Hold(point) || visit(point)) {
    Index j = 0;
    for (; j < dimensions() && point[j] >= high_[j]; ++j) {
      point[j] = low_[j];
    }
    if (j == dimensions()) {
      return;
    }
    point[j] = axes()[j].At(axes()[j].NearestIndex(point[j]) + 1);
  }
}

}  // namespace leadline::campaign
