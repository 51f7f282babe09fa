#include "core/campaign/space/axis.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace leadline::campaign {
namespace {

// So that 0.1 + 2 * 0.1 can be written as 3 / 10, which is the double that prints as 0.3.
double DecimalScale(double low, double high, double step) {
  constexpr double kLargestExactPower = 1e22;
  constexpr double kLargestExactWhole = 1e15;
  const double largest = std::max(std::abs(low), std::abs(high));
  for (double scale = 1; scale <= kLargestExactPower && largest * scale < kLargestExactWhole;
       scale *= 10) {
    if (std::round(low * scale) / scale == low && std::round(step * scale) / scale == step) {
      return scale;
    }
  }
  return 0;
}

// Piecewise linear through the knots, and the identity beyond them.
double Interpolate(const std::vector<double>& from, const std::vector<double>& to, double x) {
  if (from.empty() || !(x > from.front() && x < from.back())) {
    return x;
  }
  const auto above = std::upper_bound(from.begin(), from.end(), x) - from.begin();
  return std::lerp(to[above - 1], to[above],
                   (x - from[above - 1]) / (from[above] - from[above - 1]));
}

template <typename Range, typename NameOf>
std::optional<int> FindByName(const Range& items, std::string_view text, NameOf name_of) {
  const absl::string_view wanted(text.data(), text.size());
  std::optional<int> similar;
  int similar_count = 0;
  for (int i = 0; i < items.size(); ++i) {
    const std::string& name = name_of(items[i]);
    if (name == wanted) {
      return i;
    }
    if (absl::EqualsIgnoreCase(name, absl::StripAsciiWhitespace(wanted))) {
      similar = i;
      ++similar_count;
    }
  }
  return similar_count == 1 ? similar : std::nullopt;
}

}  // namespace

Axis::Axis(v1::Parameter parameter) : parameter_(std::move(parameter)) {
  if (categorical()) {
    count_ = parameter_.levels_size();
    high_ = count_ - 1;
    step_ = 1;
    return;
  }
  if (!parameter_.values().empty()) {
    count_ = parameter_.values_size();
    low_ = parameter_.values(0);
    high_ = *parameter_.values().rbegin();
  } else {
    low_ = parameter_.low();
    high_ = parameter_.high();
    count_ = std::numeric_limits<double>::infinity();
    step_ = parameter_.step() == 0 && parameter_.integer() ? 1 : parameter_.step();
    if (step_ > 0) {
      constexpr double kRounding = 1e-9;
      decimal_scale_ = DecimalScale(low_, high_, step_);
      count_ = std::floor((high_ - low_) / step_ + kRounding) + 1;
      high_ = At(count_ - 1);
    }
  }
  origin_ = parameter_.log() ? std::log(low_) : low_;
  if (high_ > low_) {
    span_ = (parameter_.log() ? std::log(high_) : high_) - origin_;
  } else if (low_ != 0 && !parameter_.log()) {
    span_ = std::abs(low_);
  }
}

double Axis::At(double index) const {
  index = std::clamp(index, 0.0, count_ - 1);
  if (step_ == 0) {
    return parameter_.values(static_cast<int>(index));
  }
  const double value = low_ + index * step_;
  // Adding 0 turns -0 into 0.
  return std::min(high_, decimal_scale_ > 0 ? std::round(value * decimal_scale_) / decimal_scale_
                                            : value) +
         0.0;
}

double Axis::NearestIndex(double value) const {
  if (step_ > 0) {
    return std::clamp(std::round((value - low_) / step_), 0.0, count_ - 1);
  }
  const auto& values = parameter_.values();
  const auto above = std::lower_bound(values.begin(), values.end() - 1, value);
  const bool below_is_nearer = above != values.begin() && value - above[-1] < *above - value;
  return static_cast<double>(above - values.begin()) - (below_is_nearer ? 1 : 0);
}

double Axis::Snap(double value) const {
  return continuous() ? std::clamp(value, low_, high_) : At(NearestIndex(value));
}

void Axis::SpaceBy(std::vector<double> values) {
  // How far each value moves toward its rank.
  constexpr double kTowardRank = 0.6;
  std::erase_if(values, [&](double value) { return value < low_ || value > high_; });
  values.insert(values.end(), {low_, high_});
  std::sort(values.begin(), values.end());
  const auto rank = [&](double value) {
    const auto [first, last] = std::equal_range(values.begin(), values.end(), value);
    return static_cast<double>((first - values.begin()) + (last - values.begin()));
  };
  const double lowest = rank(low_);
  const double ranks = rank(high_) - lowest;
  for (const double value : values) {
    const double unit = ToEvenUnit(value);
    if (ranks > 0 && (even_knots_.empty() || unit > even_knots_.back())) {
      even_knots_.push_back(unit);
      spaced_knots_.push_back(std::lerp(unit, (rank(value) - lowest) / ranks, kTowardRank));
    }
  }
}

double Axis::ToUnit(double value) const {
  return categorical() ? value : Interpolate(even_knots_, spaced_knots_, ToEvenUnit(value));
}

double Axis::ToEvenUnit(double value) const {
  if (parameter_.log()) {
    // Earlier data may hold a zero, which has no logarithm. It counts as far below the range.
    return value > 0 ? std::max(-1.0, (std::log(value) - origin_) / span_) : -1;
  }
  constexpr double kFarthest = 1e6;
  return std::clamp((value - origin_) / span_, -kFarthest, kFarthest);
}

double Axis::FromUnit(double unit) const {
  if (categorical()) {
    return unit;
  }
  if (unit <= 0 || unit >= 1) {
    return unit <= 0 ? low_ : high_;
  }
  const double scaled = origin_ + Interpolate(spaced_knots_, even_knots_, unit) * span_;
  return std::clamp(parameter_.log() ? std::exp(scaled) : scaled, low_, high_);
}

double Axis::UnitLength(double value) const { return parameter_.log() ? span_ * value : span_; }

std::optional<int> Axis::Level(std::string_view text) const {
  return FindByName(parameter_.levels(), text, std::identity());
}

Vector ToUnit(const Axes& axes, const Point& point) {
  Vector unit(point.size());
  for (Index j = 0; j < point.size(); ++j) {
    unit[j] = axes[j].ToUnit(point[j]);
  }
  return unit;
}

Matrix ToUnit(const Axes& axes, const std::vector<Point>& points) {
  Matrix units(points.size(), axes.size());
  for (Index i = 0; i < units.rows(); ++i) {
    units.row(i) = ToUnit(axes, points[i]);
  }
  return units;
}

double SquaredDistance(const Axes& axes, const Vector& unit_a, const Vector& unit_b) {
  double sum = 0;
  for (Index j = 0; j < unit_a.size(); ++j) {
    const double square = (unit_a[j] - unit_b[j]) * (unit_a[j] - unit_b[j]);
    sum += axes[j].categorical() ? std::min(square, 1.0) : square;
  }
  return sum;
}

std::optional<int> FindAxis(const Axes& axes, std::string_view name, int likely) {
  if (likely < axes.size() && axes[likely].name() == name) {
    return likely;
  }
  return FindByName(axes, name, [](const Axis& axis) -> const std::string& { return axis.name(); });
}

}  // namespace leadline::campaign
