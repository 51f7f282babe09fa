#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeKernelPerceptronLearner();
std::shared_ptr<const Learner> MakeSvmLearner();

}  // namespace leadline
