// A transformer that writes tokens: it continues sequences, or maps one sequence to another.
#pragma once

#include <memory>

#include "core/model/model.h"
#include "core/neural/state.pb.h"

namespace leadline::neural {

// Checks the state, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeTokenWriter(state::Predictor state);
int64_t TokenWriterBytes(const state::Predictor& state);

}  // namespace leadline::neural
