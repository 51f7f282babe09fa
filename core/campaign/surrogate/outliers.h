#pragma once

#include <vector>

#include "core/campaign/surrogate/covariance.h"
#include "core/campaign/surrogate/observations.h"

namespace leadline::campaign {

// The rows whose readings lie far beyond all the others while experiments right beside them do not
// bear them out. Until then a wild reading may be a discovery, so it is kept, and looked into.
std::vector<Index> ContradictedRows(const Inputs& inputs, const Observations& observations);

}  // namespace leadline::campaign
