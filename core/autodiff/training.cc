#include "core/autodiff/training.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::autodiff {
namespace {

constexpr double kWarmUpShare = 0.03;
constexpr int64_t kStepsPerAverage = 4;
// The newest weights take this many times an equal share of the average.
constexpr double kAverageRecency = 20;
constexpr int64_t kProgressReports = 400;
// An epoch whose loss is this many times the first batch's is not going to recover.
constexpr double kHopelessGrowth = 1000;

using Floats = Eigen::Map<Eigen::VectorXf>;

// The weights, their running average, and a stepper for each piece of them.
class Descent {
 public:
  Descent(const std::vector<float>& weights, const TrainingPlan& plan)
      : plan_(plan), weights_(weights.begin(), weights.end()), average_(weights_) {
    StepOptions unclipped = plan.step;
    unclipped.clip = 0;
    const Index size = weights_.size();
    for (Index begin = 0; begin < size; begin += kWeightsPerTask) {
      steppers_.emplace_back(unclipped, std::min(kWeightsPerTask, size - begin));
    }
  }

  void Step(std::span<float> gradient, double length, double rate, bool ends_epoch) {
    const double clip = plan_.step.clip;
    const bool averages = steps_ % kStepsPerAverage == 0 || ends_epoch;
    const auto newest = static_cast<float>(kAverageRecency / (kAverageRecency + averaged_));
    ++steps_;
    averaged_ += averages ? 1 : 0;
    ParallelBlocks(weights_.size(), kWeightsPerTask, [&](Index begin, Index size) {
      const FlushSubnormals flush;
      Floats weights(&weights_[begin], size);
      Floats slopes(&gradient[begin], size);
      if (clip > 0 && length > clip) {
        slopes *= static_cast<float>(clip / length);
      }
      if (plan_.weight_decay > 0) {
        weights *= static_cast<float>(std::max(1 - rate * plan_.weight_decay, 0.0));
      }
      steppers_[begin / kWeightsPerTask].Step(weights, slopes, rate);
      if (averages) {
        Floats average(&average_[begin], size);
        average += newest * (weights - average);
      }
    });
  }

  [[nodiscard]] const float* weights() const { return weights_.data(); }
  [[nodiscard]] std::span<const float> average() const { return average_; }

 private:
  // Eigen rounds the ends of an array differently, so where they fall must not be left to chance.
  using Aligned = std::vector<float, Eigen::aligned_allocator<float>>;

  const TrainingPlan& plan_;
  Aligned weights_;
  Aligned average_;
  std::vector<Stepper<float>> steppers_;
  int64_t steps_ = 0;
  int64_t averaged_ = 0;
};

absl::Status Diverged(const TrainingPlan& plan, int64_t step, int epoch, double loss) {
  if (step == 0) {
    return InvalidArgument(
        "the loss or its gradient is not finite before any training; look for extreme values in "
        "the data, or use fewer layers");
  }
  const bool carries =
      plan.step.rule == StepRule::kMomentum || plan.step.rule == StepRule::kNesterov;
  return InvalidArgument(
      "training diverged in epoch %d, where the loss reached %.3g; the likely cause is "
      "learning_rate %.3g, so try %.3g%s%s",
      epoch, loss, plan.learning_rate, std::min(plan.learning_rate / 10, 0.01),
      carries ? ", or less momentum" : "", plan.step.clip == 0 ? ", or set clip to 1" : "");
}

}  // namespace

double RateShare(Schedule schedule, double progress) {
  if (progress < kWarmUpShare) {
    return progress / kWarmUpShare;
  }
  const double done = (progress - kWarmUpShare) / (1 - kWarmUpShare);
  if (schedule == Schedule::kCosine) {
    return (1 + std::cos(std::numbers::pi * done)) / 2;
  }
  return schedule == Schedule::kLinear ? 1 - done : 1;
}

double TrainingBytes(const BatchShape& shape) {
  // The start, the weights, their average, the best so far, and the stepper's two.
  constexpr double kCopies = 6;
  return shape.Bytes(sizeof(float)) + kCopies * shape.parameters * sizeof(float);
}

absl::StatusOr<Trained> Train(const Criterion<float>& criterion, const Cost& row,
                              std::vector<float> weights, TrainingRows rows,
                              const TrainingPlan& plan, const Context& context) {
  std::vector<int32_t>& order = rows.training;
  // Batches differ by at most one row, so no step rests on a remnant.
  const int64_t batches = (std::ssize(order) + plan.batch_size - 1) / plan.batch_size;
  const int64_t steps = batches * plan.epochs;
  BatchGradient<float> batch(criterion, context,
                             {std::ssize(weights), (std::ssize(order) + batches - 1) / batches, row,
                              criterion.couples_rows()});
  Descent descent(weights, plan);
  Trained trained = {std::move(weights)};
  Random random = context.Stream("batches");
  const bool stops_early = plan.patience > 0 && !rows.validation.empty();
  double first_loss = 0;
  double recent = 0;
  int64_t unreported = 0;
  for (int epoch = 1; epoch <= plan.epochs; ++epoch) {
    std::shuffle(order.begin(), order.end(), random.engine());
    double sum = 0;
    for (int64_t i = 0; i < batches; ++i) {
      const int64_t step = (epoch - 1) * batches + i;
      const double progress = (step + 0.5) / steps;
      const std::span<const int32_t> chosen(order.begin() + std::ssize(order) * i / batches,
                                            order.begin() + std::ssize(order) * (i + 1) / batches);
      const double loss = batch.Compute(descent.weights(), chosen, progress);
      RETURN_IF_ERROR(context.Check());
      if (!std::isfinite(loss + batch.gradient_length())) {
        return Diverged(plan, step, epoch, loss);
      }
      descent.Step(batch.gradient(), batch.gradient_length(),
                   plan.learning_rate * RateShare(plan.schedule, progress), i + 1 == batches);
      first_loss = step == 0 ? loss : first_loss;
      sum += loss;
      recent += loss;
      ++unreported;
      if (unreported * kProgressReports >= steps) {
        RETURN_IF_ERROR(context.Step(progress, recent / unreported));
        recent = 0;
        unreported = 0;
      }
    }
    trained.losses.push_back(sum / batches);
    if (!rows.validation.empty()) {
      trained.validation_losses.push_back(
          batch.Evaluate(descent.average().data(), rows.validation));
      RETURN_IF_ERROR(context.Check());
    }
    const std::vector<double>& held_out = trained.validation_losses;
    if (trained.losses.back() > kHopelessGrowth * std::max(std::abs(first_loss), 1.0) ||
        (!held_out.empty() && !std::isfinite(held_out.back()))) {
      return Diverged(plan, steps, epoch, trained.losses.back());
    }
    if (stops_early ? epoch == 1 || held_out.back() < held_out[trained.kept_epoch - 1]
                    : epoch == plan.epochs) {
      trained.kept_epoch = epoch;
      std::ranges::copy(descent.average(), trained.weights.begin());
    } else if (stops_early && epoch - trained.kept_epoch >= plan.patience) {
      break;
    }
  }
  return trained;
}

}  // namespace leadline::autodiff
