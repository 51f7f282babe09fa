// Add: rows of results, which may or may not have been added before.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/campaigns/draft.h"

namespace leadline::server {

struct IncomingRow {
  // For messages: "line 5", "rows[3]".
  std::string where;
  v1::ResultRow row;
  // From a sheet: for each output, which of its replicates' cells were filled.
  std::map<std::string, std::vector<bool>> filled = {};
};

// Takes every row into the draft, or fails.
//
// A row with a trial id closes or amends that trial. A row without one is matched to at most one
// trial, and each trial to at most one row, so adding the same rows again adds nothing while equal
// rows among them stay replicates. The rest are new trials.
absl::StatusOr<v1::AddResultsResponse> AddRows(Draft& draft, std::vector<IncomingRow> rows,
                                               bool repeats_are_new);

}  // namespace leadline::server
