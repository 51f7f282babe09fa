// What a definition must satisfy beside an existing campaign.
#pragma once

#include <string>

#include "server/campaigns/draft.h"

namespace leadline::server {

// The first way in which two resolved definitions differ, in words; empty if they do not. The order
// of the parameters is no difference.
std::string Difference(const v1::CampaignDefinition& stored, const v1::CampaignDefinition& given);

// Keeps the past values that an earlier Update stated, so that they need not be stated again.
void CarryPastValues(const v1::CampaignDefinition& stored, v1::CampaignDefinition& given);

// If `given` repeats the ranges and levels that `stored` took from its candidates, clears them, so
// that they are taken again from the candidates given now.
void ReleaseInferredDomains(const v1::CampaignDefinition& stored, v1::CampaignDefinition& given);

// Refuses a definition under which a trial would have no value, or the wrong kind, for a parameter.
absl::Status CheckTrialsFit(const Draft& draft, const v1::CampaignDefinition& definition);

// The measured trials of `source`, as hints for a campaign with this problem.
absl::StatusOr<campaign::Trials> WarmStartTrials(const campaign::Snapshot& source,
                                                 const campaign::Problem& problem);

}  // namespace leadline::server
