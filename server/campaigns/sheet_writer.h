#pragma once

#include "core/campaign/campaign.h"

namespace leadline::server {

// A row for each trial: its id, its campaign, the settings really used, its readings, its state and
// its labels. There are always columns for the campaign's outputs and for notes.
absl::StatusOr<v1::ExportTrialsResponse> WriteSheet(const campaign::Snapshot& snapshot,
                                                    const v1::ExportTrialsRequest& request);

}  // namespace leadline::server
