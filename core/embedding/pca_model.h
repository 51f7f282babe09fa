#pragma once

#include <memory>

#include "core/embedding/state.pb.h"
#include "core/model/model.h"

namespace leadline {

// The most that loading the state will use.
int64_t PcaBytes(const state::Pca& state);

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> LoadPca(state::Pca state);

}  // namespace leadline
