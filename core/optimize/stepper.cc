#include "core/optimize/stepper.h"

#include <cmath>

namespace leadline {
namespace {

// What clipping multiplies the gradient by.
template <typename Gradient>
double Shortening(const Gradient& gradient, double clip) {
  if (clip == 0) {
    return 1;
  }
  // The quick norm overflows on just the gradients that most need clipping.
  const double quick = gradient.norm();
  const double length = std::isfinite(quick) ? quick : gradient.stableNorm();
  return length > clip ? clip / length : 1;
}

}  // namespace

template <typename Scalar>
Stepper<Scalar>::Stepper(const StepOptions& options, Eigen::Index size) : options_(options) {
  using enum StepRule;
  const StepRule rule = options.rule;
  first_.setZero(rule == kMomentum || rule == kNesterov || rule == kAdam ? size : 0);
  second_.setZero(rule == kAdaGrad || rule == kRmsProp || rule == kAdam ? size : 0);
}

template <typename Scalar>
void Stepper<Scalar>::Step(Eigen::Ref<Values> x, const Eigen::Ref<const Values>& gradient,
                           double rate) {
  const auto of = [](double value) { return static_cast<Scalar>(value); };
  const auto g = gradient.array() * of(Shortening(gradient, options_.clip));
  const Scalar keep = of(options_.momentum);
  const auto average_squares = [&](double memory) {
    second_ = of(memory) * second_ + of(1 - memory) * g.square();
  };
  ++steps_;
  switch (options_.rule) {
    case StepRule::kPlain:
      x.array() -= of(rate) * g;
      break;
    case StepRule::kMomentum:
      first_ = keep * first_ - of(rate) * g;
      x.array() += first_;
      break;
    case StepRule::kNesterov:
      first_ = keep * first_ - of(rate) * g;
      x.array() += keep * first_ - of(rate) * g;
      break;
    case StepRule::kAdaGrad:
      second_ += g.square();
      x.array() -= of(rate) * g / (second_.sqrt() + of(options_.epsilon));
      break;
    case StepRule::kRmsProp:
      average_squares(options_.rmsprop_memory);
      x.array() -= of(rate) * g / (second_.sqrt() + of(options_.epsilon));
      break;
    case StepRule::kAdam: {
      first_ = keep * first_ + of(1 - options_.momentum) * g;
      average_squares(options_.adam_memory);
      // Both averages start at 0, and have reached only these shares of their size.
      const double first_share = 1 - std::pow(options_.momentum, steps_);
      const double root_share = std::sqrt(1 - std::pow(options_.adam_memory, steps_));
      x.array() -= of(rate * root_share / first_share) * first_ /
                   (second_.sqrt() + of(options_.epsilon * root_share));
    }
  }
}

template <typename Scalar>
typename Stepper<Scalar>::Values Stepper<Scalar>::Position(
    const Eigen::Ref<const Values>& x) const {
  if (options_.rule != StepRule::kNesterov) {
    return x;
  }
  return x - static_cast<Scalar>(options_.momentum) * first_.matrix();
}

template class Stepper<float>;
template class Stepper<double>;

}  // namespace leadline
