// Parameters that a definition leaves to its candidates.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

// Whether the parameter gives a range, values or levels.
bool HasDomain(const v1::Parameter& parameter);

// Whether only context inputs have a domain, so that the candidates' columns are the parameters.
bool LeavesParametersToCandidates(const v1::CampaignDefinition& definition);

// The names of the objectives and of the outputs with limits, none of which is ever a parameter.
absl::StatusOr<std::vector<std::string>> DeclaredOutputs(const v1::CampaignDefinition& definition);

// Makes each column of the candidates a parameter that spans it. A parameter that is listed without
// a domain keeps its unit and its other settings.
absl::Status InferParameters(v1::CampaignDefinition& definition);

}  // namespace leadline::campaign
