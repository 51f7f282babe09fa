#include "core/campaign/acquisition/climb.h"

#include <algorithm>
#include <cmath>

#include "core/campaign/space/repair.h"
#include "core/optimize/lbfgs.h"

namespace leadline::campaign {
namespace {

constexpr double kFirstStep = 0.03;
// In the log of the gain, so a share of it.
constexpr double kNegligible = 1e-3;

// The acquisition as a function of the unit values of the axes that can move.
class Slope {
 public:
  Slope(const Acquisition& acquisition, const Knowledge& knowledge, const Region& region,
        const Point& start)
      : acquisition_(acquisition),
        region_(region),
        start_(start),
        unit_(knowledge.history().Units({start}).row(0)) {
    for (Index j = 0; j < start.size(); ++j) {
      if (region.Free(j) && !region.axes()[j].categorical()) {
        axes_.push_back(j);
      }
    }
  }

  [[nodiscard]] bool empty() const { return axes_.empty(); }
  [[nodiscard]] Vector Place(const Point& point) const {
    return ToUnit(region_.axes(), point)(axes_);
  }

  [[nodiscard]] Point PointAt(const Vector& place) const {
    Point point = start_;
    for (Index i = 0; i < place.size(); ++i) {
      point[axes_[i]] = region_.FromUnit(axes_[i], place[i]);
    }
    return point;
  }

  // Minus the score.
  double Depth(const Vector& place, Vector& gradient) {
    unit_(axes_) = place;
    Vector full;
    const double score = acquisition_.ScoreAndGradient(unit_, axes_, full);
    gradient = -full(axes_);
    return -score;
  }

 private:
  const Acquisition& acquisition_;
  const Region& region_;
  const Point& start_;
  Vector unit_;
  std::vector<Index> axes_;
};

// Projected gradient descent with the step lengths of Barzilai & Borwein (1988).
Point DescendWithinRules(Slope& slope, const Region& region, Point point, int steps,
                         Random& random) {
  Vector place = slope.Place(point);
  Vector gradient;
  double depth = slope.Depth(place, gradient);
  double rate = kFirstStep / gradient.norm();
  for (int step = 0; step < steps && std::isfinite(rate); ++step) {
    const std::optional<Point> next =
        RepairBetweenSteps(region, slope.PointAt(place - rate * gradient), random);
    Vector next_gradient;
    const Vector next_place = slope.Place(next.value_or(point));
    const double next_depth = next ? slope.Depth(next_place, next_gradient) : HUGE_VAL;
    if (!(next_depth < depth)) {
      rate /= 4;
      continue;
    }
    const Vector move = next_place - place;
    const double curvature = move.dot(next_gradient - gradient);
    rate = std::min(curvature > 0 ? move.squaredNorm() / curvature : 4 * rate,
                    1 / next_gradient.norm());
    point = *next;
    place = next_place;
    gradient = next_gradient;
    if (std::exchange(depth, next_depth) - next_depth < kNegligible / 10) {
      break;
    }
  }
  return point;
}

}  // namespace

Point Climb(const Acquisition& acquisition, const Knowledge& knowledge, const Region& region,
            const Point& start, Random& random) {
  Slope slope(acquisition, knowledge, region, start);
  const int steps = knowledge.effort().climb_steps;
  if (slope.empty()) {
    return start;
  }
  if (!region.rules().empty()) {
    return DescendWithinRules(slope, region, start, steps, random);
  }
  const auto depth = [&](const Vector& place, Vector& gradient) {
    return slope.Depth(place, gradient);
  };
  const LbfgsOptions options{.max_evaluations = steps,
                             .gradient_tolerance = 1e-3,
                             .value_tolerance = kNegligible / 10,
                             .first_step = kFirstStep};
  return slope.PointAt(MinimizeLbfgs(depth, slope.Place(start), slope.Place(region.low()),
                                     slope.Place(region.high()), options)
                           .x);
}

}  // namespace leadline::campaign
