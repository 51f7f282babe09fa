// Decision trees, random forests and gradient boosting. All read categories and gaps as they are.
#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeTreeLearner();
std::shared_ptr<const Learner> MakeRandomForestLearner();
std::shared_ptr<const Learner> MakeGradientBoostingLearner();

}  // namespace leadline
