#pragma once

#include <optional>
#include <vector>

#include "core/base/context.h"
#include "core/campaign/space/openings.h"

namespace leadline::campaign {

// The next point of a design that fills the space, given those in it already: the centre first, and
// then the best spread of a few points from a scrambled Sobol sequence. Empty if none is found.
std::optional<Point> FillSpace(const Openings& openings, const std::vector<Point>& occupied,
                               const Context& context);

}  // namespace leadline::campaign
