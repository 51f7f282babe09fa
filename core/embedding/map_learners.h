// Maps that keep each row near its neighbours. tsne.h and umap.h describe the methods.
#pragma once

#include <memory>

#include "core/model/learner.h"

namespace leadline {

std::shared_ptr<const Learner> MakeTsneLearner();
std::shared_ptr<const Learner> MakeUmapLearner();

}  // namespace leadline
