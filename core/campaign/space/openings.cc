#include "core/campaign/space/openings.h"

#include <cmath>

#include "core/campaign/space/repair.h"

namespace leadline::campaign {
namespace {

// A region this small is scored whole, and one up to the second size is listed as a last resort.
constexpr double kMostListed = 2048;
constexpr double kMostSearched = 2e6;

}  // namespace

Openings::Openings(const Region& region, const std::vector<Point>& candidates,
                   const PointSet& tried)
    : region_(&region), tried_(&tried) {
  if (!candidates.empty()) {
    listed_.emplace().reserve(candidates.size());
    for (const Point& candidate : candidates) {
      Point point = candidate.array().isNaN().select(region.low(), candidate);
      if (!tried.Contains(point) && region.Allows(point)) {
        listed_->push_back(std::move(point));
      }
    }
  } else if (region.size() <= kMostListed) {
    listed_.emplace();
    region.Enumerate([&](const Point& point) {
      if (!tried.Contains(point)) {
        listed_->push_back(point);
      }
      return true;
    });
  }
}

std::optional<Point> Openings::Near(Point point, Random& random) const {
  std::optional<Point> repaired = Repair(*region_, std::move(point), random);
  return repaired && !tried_->Contains(*repaired) ? repaired : std::nullopt;
}

std::optional<Point> Openings::Any(const Point& hint, Random& random) const {
  if (listed_) {
    return listed_->empty() ? std::nullopt : std::optional(listed_->front());
  }
  std::optional<Point> found = Near(hint, random);
  const int draws =
      std::max(100, 20000 / std::max<int>(region_->dimensions(), region_->rules().size()));
  for (int i = 0; i < draws && !found; ++i) {
    // Half the draws are on the way from the hint, in case the rules leave little room.
    const double share = i % 2 == 0 ? 1 : std::pow(random.Uniform(), 3);
    found = Near(hint + share * (region_->Draw(random) - hint), random);
  }
  if (!found && region_->size() * std::max(1, region_->rules().size()) <= kMostSearched) {
    region_->Enumerate([&](const Point& point) {
      found = tried_->Contains(point) ? std::nullopt : std::optional(point);
      return !found;
    });
  }
  return found;
}

}  // namespace leadline::campaign
