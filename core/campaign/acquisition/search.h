#pragma once

#include <optional>
#include <vector>

#include "core/campaign/acquisition/acquisition.h"
#include "core/campaign/space/openings.h"

namespace leadline::campaign {

// The opening with the highest acquisition that can be found, or none. Listed openings are all
// scored. Otherwise it scores random points, half of them near `leaders`, and climbs from the best:
// by the gradient along numbers, and by single changes among levels and steps.
std::optional<Point> Search(const Acquisition& acquisition, const Knowledge& knowledge,
                            const Openings& openings, const std::vector<Point>& leaders,
                            Random& random, CutOff& cut_off);

}  // namespace leadline::campaign
