// The two kinds of work that a job can be: a fit, and a cross-validation.
#pragma once

#include <memory>
#include <optional>

#include "core/model/fit_plan.h"
#include "server/jobs/stored_start.h"
#include "server/runtime/gate.h"
#include "server/store/records.pb.h"

namespace leadline::server {

// The job's `algorithm`, if it is not a fit.
inline constexpr const char* kCrossValidation = "cross_validation";

// Of any family's Fit request, or a CrossValidateRequest.
const v1::FitSpec& SpecOf(const google::protobuf::Message& request);

// Finds the mistakes in that request. Gives the job its algorithm and its model's name, and the
// task all that it needs but its notes.
absl::Status Prepare(const google::protobuf::Message& request,
                     const std::shared_ptr<const Table>& table, const StoredStart& start,
                     const Cancelled& cancelled, v1::Job& job, stored::Task& task);

struct Outcome {
  std::optional<FitResult> fitted;
  // A serialised v1::Comparison.
  std::optional<std::string> comparison{};
};

absl::StatusOr<Outcome> Perform(const v1::Job& job, const stored::Task& task,
                                std::shared_ptr<const Table> table, const StoredStart& start,
                                const Context& context);

}  // namespace leadline::server
