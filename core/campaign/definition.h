#pragma once

#include "absl/status/statusor.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

inline constexpr const char* kMaximize = "maximize";
inline constexpr const char* kMinimize = "minimize";
inline constexpr const char* kTarget = "target";
inline constexpr const char* kImprovement = "improvement";
inline constexpr const char* kVariance = "variance";
inline constexpr const char* kThorough = "thorough";
inline constexpr const char* kFast = "fast";

// Drops blank entries, fills in defaults (the parameters too, if only candidates are given), and
// checks each field on its own. Formulas and candidates are checked when they are compiled.
absl::StatusOr<v1::CampaignDefinition> ResolveDefinition(v1::CampaignDefinition definition);

}  // namespace leadline::campaign
