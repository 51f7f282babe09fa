#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

// Both hold one and a half copies of the table. On a large one, their starts compete on a sample,
// and only the winner is refined on every row.
std::shared_ptr<const Learner> MakeKMeansLearner();
std::shared_ptr<const Learner> MakeGmmLearner();

}  // namespace leadline
