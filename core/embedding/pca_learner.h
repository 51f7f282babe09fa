#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

// Principal component analysis; principal_axes.h gives its costs.
std::shared_ptr<const Learner> MakePcaLearner();

}  // namespace leadline
