// The part that each column and row of a table plays in a fit.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/learner.h"
#include "leadline/v1/job.pb.h"

namespace leadline {

inline constexpr const char* kSequenceTask = "sequence";

// Everything but the labels. Refuses what the algorithm cannot take. `options` must be resolved.
absl::StatusOr<TrainingData> AssignRoles(const Algorithm& algorithm,
                                         const google::protobuf::Message& options,
                                         const v1::FitSpec& spec, const Table& table);

// Fails, naming the row, unless the column can say how much each row counts.
absl::Status CheckWeights(const Column& weights);

// The rows that teach something: all but those of weight 0, and those with a gap in a sole target.
std::vector<int64_t> UsableRows(const TrainingData& data);

}  // namespace leadline
