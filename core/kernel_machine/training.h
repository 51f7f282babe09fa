// What fitting either machine begins and ends with.
#pragma once

#include <string>
#include <vector>

#include "core/kernel_machine/confidence.h"
#include "core/kernel_machine/machine_model.h"
#include "core/kernel_machine/scorer.h"
#include "core/kernel_machine/space.h"
#include "core/model/learner.h"
#include "leadline/v1/kernel_machine.pb.h"

namespace leadline::kernel_machine {

struct TrainingOptions {
  SpaceOptions space;
  const google::protobuf::RepeatedPtrField<v1::ClassWeight>& class_weights;
  bool balanced;
  int64_t cache_bytes;

  template <typename Options>
  static TrainingOptions Of(const Options& options) {
    return {SpaceOptions::Of(options), options.class_weights(), options.balanced(),
            static_cast<int64_t>(options.cache_megabytes()) << 20};
  }
};

// Refuses options that do not suit the data.
absl::StatusOr<Space> AdmitTraining(const TrainingData& data, const TrainingOptions& options);
// The memory that a Training and its model take, when each row may be in so many decisions.
int64_t TrainingBytes(const TrainingData& data, const Space& space, int64_t decisions_per_row);

struct Training {
  static absl::StatusOr<Training> Of(const TrainingData& data, const TrainingOptions& options,
                                     const Context& context);

  // `fits` has the decisions made without each fold's rows, and last those made with all the rows.
  // They weigh the training points, or `primal`. This calibrates the last, and makes its model.
  [[nodiscard]] absl::StatusOr<Fitted> Finish(std::vector<Decisions> fits, Layout layout,
                                              const std::optional<PrimalFeatures>& primal,
                                              bool unit_margins, const Context& context) const;

  const TrainingData& data;
  Space space;
  Matrix points;
  PackedPoints packed;
  // Each row's own, times its class's.
  Vector weights;
  Folds folds;
  std::vector<std::string> warnings;
};

// The nonzero coefficients of `rows`, or of the first rows if that is empty.
state::Decision SparseDecision(const Vector& coefficients, std::span<const int32_t> rows,
                               double bias);

// Both machines have one kind of model.
template <typename Options>
class MachineLearner : public TypedLearner<Options, state::KernelMachine> {
  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::KernelMachine& state) const final {
    return MachineBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::KernelMachine state, const Context& /*context*/) const final {
    return MakeMachineModel(std::move(state));
  }
};

}  // namespace leadline::kernel_machine
