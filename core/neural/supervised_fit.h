#pragma once

#include "core/model/learner.h"
#include "core/neural/supervised_plan.h"

namespace leadline::neural {

absl::StatusOr<int64_t> AdmitSupervised(const TrainingData& data, const SupervisedRequest& request);
absl::StatusOr<Fitted> TrainSupervised(const TrainingData& data, const SupervisedRequest& request,
                                       const Context& context);

}  // namespace leadline::neural
