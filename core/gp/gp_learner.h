#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

// Exact Gaussian-process regression. Each step of a fit takes rows^3 operations, and it needs
// (targets + 1) x rows^2 numbers of memory.
std::shared_ptr<const Learner> MakeGpLearner();

}  // namespace leadline
