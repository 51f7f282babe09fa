#pragma once

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/nearest_centres.h"

namespace leadline {

// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each centre is the most useful of a few points
// drawn in proportion to their squared distance from those before, so that the centres spread out
// but keep to where the points are. They are columns, and fewer than `clusters` if the distinct
// points run out.
absl::StatusOr<Matrix> SeedPlusPlus(const NearestCentres& search, int clusters, Random random,
                                    const Context& context);

}  // namespace leadline
