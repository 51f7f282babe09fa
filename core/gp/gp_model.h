#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/data/encoder.h"
#include "core/gp/posterior.h"
#include "core/gp/state.pb.h"
#include "core/model/model.h"

namespace leadline {

// Refuses a table that is too large. With 0 inducing points the posterior is exact.
absl::Status CheckGpSize(int64_t rows, int64_t inputs, int64_t targets, int64_t inducing_points);

// The most inducing points that any target has.
int64_t InducingPointsOf(const state::Gp& state);

// The rows of `state` in which `target` has a reading.
Observations ObservationsOf(const state::Gp& state, const state::GpTarget& target);

// An independent Gaussian process for each target, over the same inputs.
class GpModel : public Model {
 public:
  // Checks `saved`, which is untrusted, and factorises it.
  static absl::StatusOr<std::shared_ptr<const GpModel>> Of(state::Gp saved, const Context& context);

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override;
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output, int64_t rows) const override;
  [[nodiscard]] double RowWork() const override;
  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override;
  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override;

  [[nodiscard]] const state::Gp& state() const { return state_; }
  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const Belief& posterior(int target) const { return *posteriors_[target]; }

 private:
  // The variance of a new reading's noise: the shared part, and the average known one.
  [[nodiscard]] double Noise(int target) const;

  state::Gp state_;
  v1::ModelSchema schema_;
  Encoder encoder_;
  Kernel kernel_;
  std::vector<Observations> data_;
  // These point into `state_`, `kernel_` and `data_`.
  std::vector<std::unique_ptr<const Belief>> posteriors_;
};

}  // namespace leadline
