// Next-token and sequence-to-sequence training.
#pragma once

#include "core/model/learner.h"
#include "leadline/v1/neural.pb.h"

namespace leadline::neural {

absl::StatusOr<int64_t> AdmitTokenWriter(const TrainingData& data,
                                         const v1::TransformerOptions& options);
absl::StatusOr<Fitted> TrainTokenWriter(const TrainingData& data,
                                        const v1::TransformerOptions& options,
                                        const Context& context);

}  // namespace leadline::neural
