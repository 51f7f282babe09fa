// Gradient descent and its relatives, on the whole loss or on shuffled batches of its terms.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/optimize/walk.h"

namespace leadline {
namespace {

Index BatchSize(const Descent& descent, Index terms) {
  constexpr Index kMinibatch = 32;
  const Index usual = descent.optimizer == "sgd"         ? 1
                      : descent.optimizer == "minibatch" ? kMinibatch
                                                         : terms;
  return std::min(descent.batch_size > 0 ? descent.batch_size : usual, terms);
}

// The largest power of two at which a plain step gains half of what its slope promises. On a
// quadratic that is at most one over the curvature, at which momentum is stable too.
double StableRate(Walk& walk) {
  constexpr int kMostChanges = 60;
  const Iterate& here = walk.here();
  const auto gains = [&](double rate) {
    return walk.context.Check().ok() && walk.Evaluate(here.x - rate * here.gradient).value <=
                                            here.value - rate * here.gradient.squaredNorm() / 2;
  };
  double rate = 1;
  int changes = 0;
  for (; changes < kMostChanges && !gains(rate); ++changes) {
    rate /= 2;
  }
  for (; rate >= 1 && changes < kMostChanges && gains(2 * rate); ++changes) {
    rate *= 2;
  }
  return rate;
}

double FirstRate(Walk& walk, StepRule rule) {
  // The adaptive rules move each variable by about the rate, and AdaGrad's steps only ever shrink.
  switch (rule) {
    case StepRule::kAdaGrad:
      return 1;
    case StepRule::kRmsProp:
      return 0.03;
    case StepRule::kAdam:
      return 0.1;
    default:
      return StableRate(walk);
  }
}

// Takes the steps of one iteration after another.
class Passes {
 public:
  Passes(Walk& walk, StepRule rule)
      : walk_(walk),
        options_{.rule = rule, .momentum = walk.descent.momentum, .clip = walk.descent.clip},
        batch_(BatchSize(walk.descent, walk.loss.terms())),
        order_(batch_ < walk.loss.terms() ? walk.loss.terms() : 0),
        random_(walk.context.Stream("batches")),
        stepper_(options_, 0) {
    std::iota(order_.begin(), order_.end(), 0);
    RestartAt(walk.here());
  }

  [[nodiscard]] bool batched() const { return !order_.empty(); }

  void RestartAt(const Iterate& point) {
    stepper_ = Stepper<double>(options_, point.x.size());
    x_ = point.x;
    gradient_ = point.gradient;
  }

  absl::StatusOr<Iterate> Next(double rate) {
    if (batched()) {
      RETURN_IF_ERROR(StepThroughBatches(rate));
      return walk_.Evaluate(stepper_.Position(x_));
    }
    stepper_.Step(x_, gradient_, rate);
    Iterate next = walk_.Evaluate(stepper_.Position(x_));
    gradient_ = options_.rule == StepRule::kNesterov ? walk_.Evaluate(x_).gradient : next.gradient;
    return next;
  }

 private:
  absl::Status StepThroughBatches(double rate) {
    constexpr Index kTermsPerCheck = 256;
    std::shuffle(order_.begin(), order_.end(), random_.engine());
    for (Index begin = 0; begin < order_.size(); begin += batch_) {
      if (begin % kTermsPerCheck < batch_) {
        RETURN_IF_ERROR(walk_.context.Check());
      }
      const Index size = std::min<Index>(batch_, order_.size() - begin);
      walk_.loss.Estimate(x_, std::span(order_).subspan(begin, size), gradient_);
      // Otherwise the terms in a short last batch would count for more than the others.
      gradient_ *= static_cast<double>(size) / batch_;
      stepper_.Step(x_, gradient_, rate);
    }
    return absl::OkStatus();
  }

  Walk& walk_;
  StepOptions options_;
  Index batch_;
  std::vector<int64_t> order_;
  Random random_;
  Stepper<double> stepper_;
  Vector x_;
  Vector gradient_;
};

}  // namespace

absl::Status WalkFirstOrder(Walk& walk, StepRule rule) {
  const bool given = walk.descent.learning_rate > 0;
  double rate = given ? walk.descent.learning_rate : FirstRate(walk, rule);
  Passes passes(walk, rule);
  // Momentum swings for tens of steps before it gains, and a pass over batches is many steps.
  const int patience = passes.batched() ? 4 : 30;
  const double first_value = walk.here().value;
  Iterate best = walk.here();
  int waited = 0;
  while (!walk.Finished()) {
    ASSIGN_OR_RETURN(Iterate next, passes.Next(rate));
    if (given && std::isinf(next.value)) {
      walk.reached.end = DescentEnd::kDiverged;
      break;
    }
    if (next.value <= best.value) {
      best = next;
      waited = 0;
    } else if (!given && (++waited >= patience || next.value > first_value)) {
      rate /= 2;
      waited = 0;
      next = best;
      passes.RestartAt(best);
    }
    RETURN_IF_ERROR(walk.MoveTo(std::move(next)));
  }
  return absl::OkStatus();
}

}  // namespace leadline
