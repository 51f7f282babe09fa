#pragma once

#include <string>
#include <vector>

#include "core/model/learner.h"

namespace leadline::neural {

// The features that hold a transformer's sequences: the one that is `named`, or the widest tensor,
// or a free text, or else the numeric columns in order.
absl::StatusOr<std::vector<const Column*>> SequenceColumns(const TrainingData& data,
                                                           const std::string& named);

}  // namespace leadline::neural
