#pragma once

#include <memory>

#include "core/markov/state.pb.h"
#include "core/model/model.h"

namespace leadline::markov {

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> LoadHmm(state::Markov state);

}  // namespace leadline::markov
