// Expectation maximisation for a mixture (Dempster, Laird and Rubin, 1977). With full covariances
// a step takes points x components x width² operations.
#pragma once

#include <vector>

#include "core/cluster/lloyd.h"
#include "core/cluster/mixture.h"

namespace leadline {

struct EmSettings {
  bool full = false;
  // Added to each variance, and to each category's probability.
  double ridge = 0;
  int steps = 0;
  // It stops once a step changes the mean log-likelihood by less than this.
  double tolerance = 0;
};

struct MixtureFit {
  Mixture mixture;
  // The weighted mean over the points, and minus its value before each step.
  double log_likelihood = 0;
  std::vector<double> losses{};
  bool converged = false;
};

// The mixture that has a component for each cluster.
absl::StatusOr<Mixture> MixtureOf(const Points& points, const ColumnKinds& kinds,
                                  const Clustering& clustering, const EmSettings& settings,
                                  const Context& context);

absl::StatusOr<MixtureFit> RunEm(const Points& points, const ColumnKinds& kinds, Mixture start,
                                 const EmSettings& settings, const Context& context);

}  // namespace leadline
