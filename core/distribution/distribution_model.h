#pragma once

#include <memory>

#include "core/distribution/state.pb.h"
#include "core/model/model.h"

namespace leadline {

// It checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeDistributionModel(state::Distribution state,
                                                                   const Context& context);

// About how much memory that model holds.
int64_t DistributionBytes(const state::Distribution& state);

}  // namespace leadline
