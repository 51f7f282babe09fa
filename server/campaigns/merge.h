#pragma once

#include "server/campaigns/add.h"

namespace leadline::server {

// The reason in a trial's history for a change that Add made.
inline constexpr const char* kChangedByAdd = "changed in an added row";

struct Merge {
  v1::Result result;
  // The readings, settings and labels for which the row's value seems older than the trial's, and
  // was not taken.
  std::vector<std::string> outdated = {};
};

// The trial's result once it has taken a cleaned row. What the row leaves blank is kept. So is what
// Amend has corrected, if the row still has the value from before the correction, and a setting
// really used, if the row has the planned one and does not know the trial's outcome.
Merge Merged(const campaign::Problem& problem, const v1::Trial& trial, const IncomingRow& row);

}  // namespace leadline::server
