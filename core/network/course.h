// How one fit trains: its options and its algorithm's habits, worked out for its table and network.
#pragma once

#include <span>

#include "core/autodiff/parameters.h"
#include "core/autodiff/training.h"
#include "core/model/learner.h"
#include "core/network/footprint.h"
#include "leadline/v1/network.pb.h"

namespace leadline::network {

// An algorithm's defaults.
struct Recipe {
  // The epochs are enough for this many steps, within their bounds.
  int steps = 4000;
  int fewest_epochs = 20;
  int most_epochs = 1000;
  // But they are cut, down to three, to keep the forward passes to this many multiplications. Two
  // cores train through about 2e10 a second.
  double most_work = 1e12;
  // The least batch. It grows on large tables, unless the rows are coupled.
  int batch_size = 32;
  // For Adam. The other rules have their own.
  double learning_rate = 2e-3;
  double weight_decay = 0.01;
  // Where a validation loss says little of quality, nothing is held out unless it is asked for.
  bool validates = true;
  bool couples_rows = false;
};

autodiff::Start StartOf(const v1::TrainingOptions& options);

class Course {
 public:
  // `members` networks of that footprint are trained on the data's rows.
  Course(const v1::TrainingOptions& options, const Recipe& recipe, Index rows,
         const Footprint& footprint, bool continues, int members = 1);

  // The most memory that Train takes, with the saved weights.
  [[nodiscard]] int64_t Bytes() const;

  // Holds out the validation rows, with each class in proportion if there are `labels`.
  [[nodiscard]] autodiff::TrainingRows Deal(std::span<const int32_t> labels,
                                            const Context& context) const;

  // Trains each member, from its weights in `starts` or, if there are none, from fresh ones. Puts
  // the loss curves and the choices that were made in `report`.
  absl::StatusOr<SavedWeights> Train(const autodiff::Criterion<float>& criterion,
                                     const autodiff::Parameters& parameters,
                                     const SavedWeights& starts, const autodiff::TrainingRows& rows,
                                     const Context& context, v1::Report& report) const;

 private:
  absl::Status Describe(const std::vector<autodiff::Trained>& trained, v1::Report& report) const;

  autodiff::TrainingPlan plan_;
  Footprint footprint_;
  Index rows_;
  Index held_out_ = 0;
  int members_;
  bool coupled_;
};

}  // namespace leadline::network
