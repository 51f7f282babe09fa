// The one model of all three learners: trees that are averaged, or added to a start.
#pragma once

#include <memory>

#include "core/model/model.h"
#include "core/tree/ensemble.h"

namespace leadline::tree {

// The most that the model of a state, which is untrusted, holds.
int64_t ModelBytes(const state::Trees& state);

// `ensemble` was made from `state`, whose other parts are checked here.
absl::StatusOr<std::shared_ptr<const Model>> MakeModel(state::Trees state, Ensemble ensemble);

}  // namespace leadline::tree
