// The optimiser as the server sees it. Every call is a pure function of its arguments, and is safe
// to run on many threads at once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

class Problem;

using Values = google::protobuf::RepeatedPtrField<v1::Value>;
using Trials = std::vector<std::shared_ptr<const v1::Trial>>;

// Checks a definition and readies it for the calls below. Rules that no point obeys are refused.
absl::StatusOr<std::shared_ptr<const Problem>> Compile(v1::CampaignDefinition definition);

// The definition with its defaults filled in and its blank entries dropped. Compiling it again
// changes nothing.
const v1::CampaignDefinition& ResolvedDefinition(const Problem& problem);

// The measured outputs that the campaign models: the objectives, then those with limits.
std::vector<std::string> OutputNames(const Problem& problem);

// Checks settings that a user states, and returns them in the parameters' order and spelling.
// Numbers may lie outside the bounds. If `complete`, every parameter needs a value or a past value.
absl::StatusOr<Values> CheckSettings(const Problem& problem, const Values& values, bool complete);

// A campaign at one revision.
struct Snapshot {
  std::shared_ptr<const Problem> problem;
  // In order of id.
  Trials trials;
  // The measured trials copied from the campaign named by `warm_start`.
  Trials related;
  // From the last proposal that was committed; empty before the first.
  std::string optimizer_state;
};

struct Proposal {
  // Its trials have parameters, a strategy and expectations. Ids, times and the budget are left to
  // the caller.
  v1::SuggestResponse response;
  std::string optimizer_state;
};

// Chooses `request.count()` new points.
absl::StatusOr<Proposal> Propose(const Snapshot& snapshot, const v1::SuggestRequest& request,
                                 const Context& context);

absl::StatusOr<v1::BestResponse> Best(const Snapshot& snapshot, const Context& context);

// These two read `request.points()`; the caller turns a sheet into points first.
absl::StatusOr<v1::PredictCampaignResponse> Predict(const Snapshot& snapshot,
                                                    const v1::PredictCampaignRequest& request,
                                                    const Context& context);
absl::StatusOr<v1::SampleCampaignResponse> Sample(const Snapshot& snapshot,
                                                  const v1::SampleCampaignRequest& request,
                                                  const Context& context);

absl::StatusOr<v1::CampaignReportResponse> Report(const Snapshot& snapshot, const Context& context);

}  // namespace leadline::campaign
