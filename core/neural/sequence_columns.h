#pragma once

#include <string>
#include <vector>

#include "core/model/learner.h"
#include "core/network/state.pb.h"

namespace leadline::neural {

// The features that hold a transformer's sequences: the one that is `named`, or the widest tensor,
// or a free text, or else the numeric columns in order.
absl::StatusOr<std::vector<const Column*>> SequenceColumns(const TrainingData& data,
                                                           const std::string& named);

// Refuses the option `column` if it names another than the one that a stored model reads.
absl::Status CheckSameSequence(const state::SequenceCoder& stored, const std::string& named);

// Refuses the option `tokens` if it names a kind that none of the model's sequences is `cut` into.
absl::Status CheckTokens(const std::string& tokens, const std::vector<std::string>& cut);

}  // namespace leadline::neural
