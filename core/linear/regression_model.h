#pragma once

#include <memory>

#include "core/linear/state.pb.h"
#include "core/model/model.h"

namespace leadline {

// The model of ols, ridge and lasso. It checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeRegressionModel(state::Regression state);

// About how much memory that model holds.
int64_t RegressionBytes(const state::Regression& state);

}  // namespace leadline
