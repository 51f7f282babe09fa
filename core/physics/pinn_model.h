#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/model/model.h"
#include "core/physics/algebra.h"
#include "core/physics/state.pb.h"

namespace leadline::physics {

// Whether a field of that name would be mistaken for another output.
bool IsReservedOutput(const std::string& name);

// Puts the expressions' nodes in the state, and returns their places there.
std::vector<int> SaveExpressions(std::span<const Expr> roots, state::Pinn& state);

// The memory that such a model holds, with what a call to it takes.
int64_t PinnBytes(const state::Pinn& state);
// Checks the state, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakePinnModel(state::Pinn state);

}  // namespace leadline::physics
