#pragma once

#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/campaign/space/point_set.h"
#include "core/campaign/space/region.h"

namespace leadline::campaign {

// The experiments that are open to one suggestion: those in a region that have not been tried and,
// if there are candidates, are among them. What it is given must outlive it.
class Openings {
 public:
  Openings(const Region& region, const std::vector<Point>& candidates, const PointSet& tried);

  [[nodiscard]] const Region& region() const { return *region_; }
  // Every opening, if there are candidates or the region is small.
  [[nodiscard]] const std::optional<std::vector<Point>>& listed() const { return listed_; }

  // An opening near `point`, if one is found. For openings that are not listed.
  [[nodiscard]] std::optional<Point> Near(Point point, Random& random) const;

  // Looks hard for any opening, for when Near keeps finding none. `hint` obeys the rules.
  [[nodiscard]] std::optional<Point> Any(const Point& hint, Random& random) const;

 private:
  const Region* region_;
  const PointSet* tried_;
  std::optional<std::vector<Point>> listed_;
};

}  // namespace leadline::campaign
