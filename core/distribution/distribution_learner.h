#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

// Maximum-likelihood and maximum-a-posteriori estimates of the distribution of a table's rows.
std::shared_ptr<const Learner> MakeDistributionLearner();

}  // namespace leadline
