// The one loop that trains every network: shuffled batches, a first-order rule with a warm-up and a
// schedule, clipping, weight decay, and early stopping on rows that are held out.
//
// What it validates and returns is an average of the weights over about the last twentieth of the
// steps so far. That removes most of the noise of a high learning rate, wherever the run stops.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/autodiff/batch_gradient.h"
#include "core/optimize/stepper.h"

namespace leadline::autodiff {

// How the learning rate falls once it has warmed up.
enum class Schedule { kConstant, kLinear, kCosine };

struct TrainingPlan {
  int epochs = 1;
  Index batch_size = 64;
  double learning_rate = 1e-3;
  Schedule schedule = Schedule::kCosine;
  // Its clip is on the whole gradient.
  StepOptions step;
  // Decoupled from the gradient (Loshchilov and Hutter, 2019).
  double weight_decay = 0;
  // Stops after this many epochs with no lower validation loss. 0 runs them all, and keeps the
  // last.
  int patience = 0;
};

// The share of the learning rate in force at that share of the run.
double RateShare(Schedule schedule, double progress);

struct TrainingRows {
  std::vector<int32_t> training;
  std::vector<int32_t> validation;
};

struct Trained {
  std::vector<float> weights;
  // For each epoch. There are no validation losses without such rows.
  std::vector<double> losses{};
  std::vector<double> validation_losses{};
  // The epoch that the weights are from, counted from 1.
  int kept_epoch = 0;
};

// `row` is the cost of the dearest row. A run that diverges fails, and names the likely cause.
absl::StatusOr<Trained> Train(const Criterion<float>& criterion, const Cost& row,
                              std::vector<float> weights, TrainingRows rows,
                              const TrainingPlan& plan, const Context& context);

// The most memory that Train takes for that shape of batch.
double TrainingBytes(const BatchShape& shape);

}  // namespace leadline::autodiff
