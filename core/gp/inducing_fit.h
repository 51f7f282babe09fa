#pragma once

#include "core/gp/inducing.h"

namespace leadline {

struct InducingFit {
  // Its std_factor is 1.
  state::GpInducing state;
  // Each of some thousands of rows' error, in predicted deviations, when that row is left out.
  std::vector<double> misses;
};

// Chooses up to `most` inducing points and the blocks, and conditions on all the rows.
absl::StatusOr<InducingFit> FitInducing(const Kernel& kernel, const Vector& values,
                                        const Observations& data, Index most,
                                        const Context& context);

// The most numbers that takes, beside the observations and its result.
int64_t InducingWorkNumbers(int64_t rows, int64_t inputs, int64_t most);

}  // namespace leadline
