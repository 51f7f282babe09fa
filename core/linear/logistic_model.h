#pragma once

#include <memory>

#include "core/linear/state.pb.h"
#include "core/model/model.h"

namespace leadline {

// It checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeLogisticModel(state::Logistic state);

// About how much memory that model holds.
int64_t LogisticBytes(const state::Logistic& state);

}  // namespace leadline
