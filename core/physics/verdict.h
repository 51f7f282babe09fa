#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/solver.h"
#include "leadline/v1/model.pb.h"

namespace leadline::physics {

// Says whether the equations were solved and the measurements agree, and what the unknowns are.
// `lack` is what the problem lacks to have just one solution, if anything.
// Returns each field's noise: the deviation of its measurements from the solution.
absl::StatusOr<Vector> WriteVerdict(const Formulation& formulation, const ScaledNetwork& scaled,
                                    const v1::PinnOptions& options, const std::string& lack,
                                    std::span<const Solution> solutions, const Context& context,
                                    v1::Report& report);

}  // namespace leadline::physics
