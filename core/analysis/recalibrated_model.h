// A model of any family, with a correction to its confidence laid over it.
//
// Its saved state is the 8 bytes "\0RECALIB", the size of a state::Correction in 4 bytes with the
// lowest first, that message, and the state of the model beneath. No message starts with a 0.
#pragma once

#include <memory>
#include <string_view>

#include "core/model/learner.h"

namespace leadline::state {
class Correction;
}  // namespace leadline::state

namespace leadline::analysis {

// Whether it gives what can be audited and corrected: probabilities of classes, or a std.
bool StatesConfidence(const Model& model);

// `base` must not be recalibrated itself. Checks `correction`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> Recalibrate(std::shared_ptr<const Model> base,
                                                         const state::Correction& correction);

// The model beneath any correction, which it puts in `correction`.
std::shared_ptr<const Model> Uncorrected(std::shared_ptr<const Model> model,
                                         state::Correction& correction);

// As the learner's own EstimateLoad and Load, for a state that may have been recalibrated.
absl::StatusOr<int64_t> EstimateLoad(const Learner& learner, std::string_view saved);
absl::StatusOr<std::shared_ptr<const Model>> Load(const Learner& learner, std::string_view saved,
                                                  const Context& context);

}  // namespace leadline::analysis
