#pragma once

#include <memory>

#include "core/model/model.h"
#include "core/neural/state.pb.h"

namespace leadline::neural {

inline constexpr const char* kEpistemicStd = "epistemic_std";
inline constexpr const char* kAleatoryStd = "aleatory_std";

// Members times dropout passes.
inline constexpr int kMostOpinions = 10'000;

// Checks the state, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> MakeSupervisedModel(state::Predictor state);
int64_t SupervisedBytes(const state::Predictor& state);

}  // namespace leadline::neural
