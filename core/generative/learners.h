#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeVaeLearner();
std::shared_ptr<const Learner> MakeDiffusionLearner();

}  // namespace leadline
