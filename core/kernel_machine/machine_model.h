#pragma once

#include <memory>

#include "core/kernel_machine/state.pb.h"
#include "core/model/model.h"

namespace leadline::kernel_machine {

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeMachineModel(state::KernelMachine state);
// The most memory that takes.
int64_t MachineBytes(const state::KernelMachine& state);

}  // namespace leadline::kernel_machine
