#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeMlpLearner();
std::shared_ptr<const Learner> MakeCnnLearner();
std::shared_ptr<const Learner> MakeTransformerLearner();
std::shared_ptr<const Learner> MakeVitLearner();
std::shared_ptr<const Learner> MakeAutoencoderLearner();
std::shared_ptr<const Learner> MakeSimclrLearner();

}  // namespace leadline
