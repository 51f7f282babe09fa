#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/physics/trial.h"

namespace leadline::physics {

// For each field, what the network's output is multiplied by so that it need only be about 1. That
// is the scale at which it changes the residuals by as much as A leaves of them, so it follows the
// problem's units. It is 0 for a field that A alone solves for.
absl::StatusOr<Vector> ChooseScales(const Problem& problem, const Trials& trials,
                                    std::span<const Measured> measured, const Context& context);

}  // namespace leadline::physics
