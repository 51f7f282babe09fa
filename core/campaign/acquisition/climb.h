#pragma once

#include "core/campaign/acquisition/acquisition.h"
#include "core/campaign/space/region.h"

namespace leadline::campaign {

// Follows the acquisition's gradient along the free numbers, within the rules but off the grids.
Point Climb(const Acquisition& acquisition, const Knowledge& knowledge, const Region& region,
            const Point& start, Random& random);

}  // namespace leadline::campaign
