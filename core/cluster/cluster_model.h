// The models that k-means and EM make. Both are saved as a mixture, and draw new rows from it.
#pragma once

#include <memory>

#include "core/cluster/mixture.h"
#include "core/cluster/state.pb.h"
#include "core/model/learner.h"

namespace leadline {

// The most numbers in a mixture's means, or in its spreads.
inline constexpr Index kMostMixtureNumbers = 20'000'000;

// Saves the components with the largest first. `points` are the training rows.
state::Clusters SaveClusters(const Design& design, const Mixture& mixture, const Points& points);

// Adds the tables `clusters` and `centers`.
absl::Status DescribeClusters(const Design& design, const state::Clusters& state,
                              v1::Report& report);

// The most that loading the state will use.
int64_t ClusterBytes(const state::Clusters& state);

// Each checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> LoadKMeans(state::Clusters state);
absl::StatusOr<std::shared_ptr<const Model>> LoadGmm(state::Clusters state, const Context& context);

// What to add to a log density over the design's columns, for one in the user's units.
double LogJacobian(const Design& design);

}  // namespace leadline
