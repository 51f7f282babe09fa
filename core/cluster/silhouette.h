#pragma once

#include <vector>

#include "core/cluster/lloyd.h"

namespace leadline {

// The mean silhouette (Rousseeuw, 1987) of each clustering of `points`, or NaN for one with a
// single cluster. It takes points² distances, so past 2,000 points it uses a sample of that many.
absl::StatusOr<std::vector<double>> Silhouettes(const Points& points,
                                                const std::vector<Clustering>& clusterings,
                                                const Context& context);

}  // namespace leadline
