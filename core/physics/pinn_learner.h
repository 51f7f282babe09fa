#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

// Physics-informed networks (Raissi, Perdikaris and Karniadakis, 2019).
std::shared_ptr<const Learner> MakePinnLearner();

}  // namespace leadline
