#pragma once

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "leadline/v1/optimizer.pb.h"

namespace leadline {

// The most numbers in a trajectory.
inline constexpr int kMostTrajectoryNumbers = 4'000'000;

// Runs an optimiser on a formula. The terms of its outermost sum are what batches are drawn from.
absl::StatusOr<v1::MinimizeResponse> MinimizeFormula(const v1::MinimizeRequest& request,
                                                     Context context = {});

}  // namespace leadline
