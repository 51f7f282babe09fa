#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "core/model/learner.h"
#include "leadline/v1/job.pb.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

struct FitResult {
  std::shared_ptr<const Model> model;
  // All but what the registry gives it: the name, version, aliases, size and times.
  v1::ModelVersion version;
};

// The one path by which every algorithm is fitted. Making a plan is quick, and finds the mistakes
// in a request; running it does the work.
class FitPlan {
 public:
  // Takes the roles, task and seed from `spec`. `algorithm` must outlive the plan. `start`
  // is the model that the spec's `start_from` names, which must be of that algorithm.
  static absl::StatusOr<FitPlan> Of(const Algorithm& algorithm,
                                    const google::protobuf::Message& options,
                                    const v1::FitSpec& spec, std::shared_ptr<const Table> table,
                                    std::shared_ptr<const Model> start = nullptr);

  // The most bytes that Run will use, beside the table.
  [[nodiscard]] int64_t memory() const { return memory_; }

  // The seed is the spec's, whatever `context` holds. A model that is not finite is refused.
  [[nodiscard]] absl::StatusOr<Fitted> Fit(Context context) const;
  // The same, with the record that a stored version needs.
  [[nodiscard]] absl::StatusOr<FitResult> Run(const Context& context) const;

 private:
  FitPlan() = default;

  [[nodiscard]] absl::StatusOr<Fitted> FitTo(TrainingData data, const Context& context) const;
  [[nodiscard]] absl::StatusOr<Fitted> FitToUsableRows(const Context& context) const;

  const Algorithm* algorithm_ = nullptr;
  std::shared_ptr<google::protobuf::Message> options_;
  std::shared_ptr<const Table> table_;
  std::shared_ptr<const Model> start_;
  TrainingData data_;
  // Without its data.
  v1::FitSpec spec_;
  int64_t memory_ = 0;
};

}  // namespace leadline
