#include "core/campaign/space/filling.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/sobol.h"

namespace leadline::campaign {
namespace {

// Early points keep to this middle share of each range, since an optimum is seldom in a corner.
constexpr double kEarlyShare = 0.6;
// Of this many points of the design, the one furthest from those already run is taken.
constexpr int kChoices = 8;
// Points that obey the rules as drawn are preferred, since repaired ones gather on the boundary.
constexpr int kDrawsForEachChoice = 8;
// Only the latest points are kept away from, so that the cost stays flat.
constexpr Index kMostAvoided = 512;
// Of a longer list, a random sample of this many fills the space as well as the whole.
constexpr size_t kMostSampled = 2048;

// Finds the listed opening nearest to a target.
class ListedOpenings {
 public:
  ListedOpenings(const Axes& axes, const std::vector<Point>& listed, Random& random) : axes_(axes) {
    std::sample(listed.begin(), listed.end(), std::back_inserter(points_), kMostSampled,
                random.engine());
    for (const Point& point : points_) {
      units_.push_back(ToUnit(axes, point));
    }
  }

  const Point& Nearest(const Point& target, Random& random) const {
    const Vector unit = ToUnit(axes_, target);
    Vector distances(units_.size());
    for (Index i = 0; i < distances.size(); ++i) {
      // The jitter breaks ties, which would otherwise go to whichever is listed first.
      distances[i] = SquaredDistance(axes_, units_[i], unit) + 1e-9 * random.Uniform();
    }
    Index nearest = 0;
    distances.minCoeff(&nearest);
    return points_[nearest];
  }

 private:
  const Axes& axes_;
  std::vector<Point> points_;
  std::vector<Vector> units_;
};

// Where the design would like its next point, whatever the rules and candidates allow.
std::vector<Point> Targets(const Region& region, Index index, const Context& context) {
  const Index dimensions = region.dimensions();
  const Index count = kChoices * (region.rules().empty() ? 1 : kDrawsForEachChoice);
  const Matrix sobol = ScrambledSobol(index * count, count, dimensions, context.Stream("start"));
  const double width = index == 0 ? 0 : index <= 2 * dimensions ? kEarlyShare : 1;
  std::vector<Point> targets;
  targets.reserve(count);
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
  std::optional<ListedOpenings> listed;
  if (openings.listed()) {
    listed.emplace(axes, *openings.listed(), random);
  }
  std::optional<Point> best;
  double widest = -1;
  int choices = 0;
  for (const Point& target : Targets(openings.region(), std::ssize(occupied), context)) {
    const std::optional<Point> point =
        listed ? listed->Nearest(target, random) : openings.Near(target, random);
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
