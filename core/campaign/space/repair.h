// Moves a point into the rules without listing the space. Categories are drawn again until they
// agree, the smallest ingredients are dropped, numbers are projected by Gauss-Newton steps, and
// stepped ones are then rounded one at a time, with the others making up the difference.
#pragma once

#include <optional>

#include "core/base/random.h"
#include "core/campaign/space/region.h"

namespace leadline::campaign {

// A point that the region allows, near `point` if it can be. Empty if a few tries find none.
std::optional<Point> Repair(const Region& region, Point point, Random& random);

// One try, which leaves stepped numbers off their grids and categories as they are.
std::optional<Point> RepairBetweenSteps(const Region& region, Point point, Random& random);

}  // namespace leadline::campaign
