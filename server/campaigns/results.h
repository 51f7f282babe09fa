// What makes a result valid, and how a trial takes one.
#pragma once

#include <string>
#include <vector>

#include "server/campaigns/draft.h"

namespace leadline::server {

// Drops blank entries, puts names and the outcome in the campaign's spelling, and refuses values
// that are not finite. An outcome that was left out stays empty. `trial_id` is 0 for a new trial.
absl::StatusOr<v1::Result> Clean(const Draft& draft, int trial_id, const v1::Result& given);

// Checks settings given for a trial. Those that it was suggested with may use a level or a
// parameter that the campaign has since dropped.
absl::StatusOr<campaign::Values> CheckBeside(const Draft& draft, const v1::Trial& trial,
                                             const campaign::Values& given);

bool HasAnyOutput(const v1::Result& result, const std::vector<std::string>& outputs);
// Whether it has an output, or an outcome that needs none.
bool HasResult(const v1::Result& result, const std::vector<std::string>& outputs);
// Says that `result` has none of the campaign's outputs, and what may have been meant.
absl::Status NoOutputError(const v1::Result& result, const std::vector<std::string>& outputs);

// Pending, expired or abandoned: a result for it is no correction.
bool IsOpen(const v1::Trial& trial);

// Gives a trial another state and result. If it had an outcome, its history keeps that.
absl::StatusOr<const v1::Trial*> Revise(Draft& draft, const v1::Trial& trial,
                                        const std::string& state, v1::Result result,
                                        const std::string& reason);

absl::StatusOr<const v1::Trial*> TellTrial(Draft& draft, const v1::TellRequest& request);

// Outputs, settings and labels that the correction does not name keep their values.
absl::StatusOr<const v1::Trial*> AmendTrial(Draft& draft, const v1::AmendRequest& request);

// Refuses a word that is not a trial's state, unless it is empty.
absl::Status CheckState(const std::string& state);

}  // namespace leadline::server
