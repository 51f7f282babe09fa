#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeMarkovChainLearner();
std::shared_ptr<const Learner> MakeHmmLearner();

}  // namespace leadline
