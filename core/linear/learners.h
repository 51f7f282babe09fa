// The linear family. A fit takes rows x columns^2 operations, and reads the table where it lies.
#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeOlsLearner();
std::shared_ptr<const Learner> MakeRidgeLearner();
std::shared_ptr<const Learner> MakeLassoLearner();
std::shared_ptr<const Learner> MakeLogisticLearner();

}  // namespace leadline
