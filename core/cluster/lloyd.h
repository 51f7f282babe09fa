// Lloyd's algorithm from greedy k-means++ starts (Arthur and Vassilvitskii, 2007). A pass takes
// points x clusters x width operations.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/nearest_centres.h"

namespace leadline {

struct Clustering {
  // As columns.
  Matrix centres;
  // Each point's nearest centre.
  std::vector<int32_t> labels{};
  // The weighted sum of squared distances to those, and its value after each pass.
  double inertia = 0;
  std::vector<double> losses{};
  bool converged = false;
};

struct LloydLimits {
  int passes = 300;
  // It stops once a pass gains less than this share of the inertia.
  double tolerance = 1e-6;
};

absl::StatusOr<Clustering> RunLloyd(const NearestCentres& search, Matrix centres,
                                    const LloydLimits& limits, const Context& context);

// The clusterings from so many starts, the lowest inertia first. They report no progress.
absl::StatusOr<std::vector<Clustering>> RunStarts(const NearestCentres& search, int clusters,
                                                  int starts, const LloydLimits& limits,
                                                  const Context& context);

// Starts run so many at a time, which bounds their memory.
inline constexpr int kStartsAtOnce = 8;

}  // namespace leadline
