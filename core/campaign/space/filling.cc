#include "core/campaign/space/filling.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/sobol.h"

namespace leadline::campaign {
namespace {

// Early points keep to this middle share of each range, since an optimum is seldom in a corner.
constexpr double kEarlyShare = 0.6;
constexpr int kChoices = 8;
// Points that obey the rules as drawn are preferred, since repaired ones gather on the boundary.
constexpr int kDrawsForEachChoice = 8;
// Only the latest points are kept away from, so that the cost stays flat.
constexpr Index kMostAvoided = 512;

Point Nearest(const Axes& axes, const std::vector<Point>& points, const Point& target,
              Random& random) {
  const Vector unit = ToUnit(axes, target);
  Vector distances(points.size());
  for (Index i = 0; i < distances.size(); ++i) {
    // The jitter breaks ties, which would otherwise go to whichever is listed first.
    distances[i] = SquaredDistance(axes, ToUnit(axes, points[i]), unit) + 1e-9 * random.Uniform();
  }
  Index nearest = 0;
  distances.minCoeff(&nearest);
  return points[nearest];
}

// Where the design would like its next point, whatever the rules and candidates allow.
std::vector<Point> Targets(const Region& region, Index index, const Context& context) {
  const Index dimensions = region.dimensions();
  const Index count = kChoices * (region.rules().empty() ? 1 : kDrawsForEachChoice);
  const Matrix sobol = ScrambledSobol(index * count, count, dimensions, context.Stream("start"));
  const double width = index == 0 ? 0 : index <= 2 * dimensions ? kEarlyShare : 1;
  std::vector<Point> targets;
  for (Index i = 0; i < count; ++i) {
    targets.push_back(region.Across(Vector::NullaryExpr(dimensions, [&](Index j) {
      return region.axes()[j].categorical() ? sobol(i, j) : 0.5 + width * (sobol(i, j) - 0.5);
    })));
  }
  std::stable_partition(targets.begin(), targets.end(),
                        [&](const Point& point) { return region.rules().Hold(point); });
  return targets;
}

}  // namespace

std::optional<Point> FillSpace(const Openings& openings, const std::vector<Point>& occupied,
                               const Context& context) {
  const Axes& axes = openings.region().axes();
  if (openings.listed() && openings.listed()->empty()) {
    return std::nullopt;
  }
  Random random = context.Stream("filling", occupied.size());
  std::vector<Vector> avoided;
  for (auto point = occupied.end() - std::min(kMostAvoided, std::ssize(occupied));
       point != occupied.end(); ++point) {
    avoided.push_back(ToUnit(axes, *point));
  }
  std::optional<Point> best;
  double widest = -1;
  int choices = 0;
  for (const Point& target : Targets(openings.region(), std::ssize(occupied), context)) {
    const std::optional<Point> point = openings.listed()
                                           ? Nearest(axes, *openings.listed(), target, random)
                                           : openings.Near(target, random);
    if (!point) {
      continue;
    }
    const Vector unit = ToUnit(axes, *point);
    double room = HUGE_VAL;
    for (const Vector& other : avoided) {
      room = std::min(room, SquaredDistance(axes, unit, other));
    }
    if (room > widest) {
      best = point;
      widest = room;
    }
    if (++choices == kChoices) {
      break;
    }
  }
  return best;
}

}  // namespace leadline::campaign
