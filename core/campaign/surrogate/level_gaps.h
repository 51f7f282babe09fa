#pragma once

#include <memory>

#include "core/numeric/matrix.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

// The distances between a parameter's levels, from their standardised properties, or null if none
// of them varies. On average they are as far apart as levels without properties.
std::shared_ptr<const Matrix> LevelGaps(const v1::Parameter& parameter);

}  // namespace leadline::campaign
