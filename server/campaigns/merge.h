#pragma once

#include "server/campaigns/add.h"

namespace leadline::server {

// The reason in a trial's history for a change that Add made.
inline constexpr const char* kChangedByAdd = "changed in an added row";

// The trial's result once it has taken a cleaned row. What the row leaves blank is kept. So is what
// Amend has corrected, if the row still has the value from before the correction.
v1::Result Merged(const campaign::Problem& problem, const v1::Trial& trial, const IncomingRow& row);

}  // namespace leadline::server
