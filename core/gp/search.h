#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/gp/posterior.h"
#include "core/kernel/kernel.h"
#include "leadline/v1/gaussian_process.pb.h"

namespace leadline {

// The least noise that a search works with, as a share of the readings' variance. Below it,
// rounding and jitter would steer the search.
inline constexpr double kNoiseFloor = 1e-8;

// The largest block of rows in a search that is not exact.
inline constexpr Index kSpreadRows = 1500;

struct SearchResult {
  // In the order that Posterior takes them.
  Vector values;
  bool converged = true;
  // The negative log marginal likelihood per row, with the prior, in the last search.
  std::vector<double> losses{};
};

// Maximises the marginal likelihood by bounded L-BFGS on the hyperparameters' logarithms. A wide
// prior about their typical values settles those that the data say nothing about.
//
// The likelihood has several peaks, so there are several starts. On a large table they compete on a
// few hundred rows, and only the winner is refined on all of them. Unless `exact`, it is
// refined on a few thousand instead, spread over the table and in several neighbourhoods.
//
// `parameters` are the kernel's and then the noise's. `scale` is the typical size of y.
absl::StatusOr<SearchResult> SearchHyperparameters(const Kernel& kernel,
                                                   std::vector<Hyperparameter> parameters,
                                                   const Observations& data, double scale,
                                                   bool exact, const v1::GpOptions& options,
                                                   const Context& context);

}  // namespace leadline
