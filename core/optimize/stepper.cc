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
  const Scalar shortening = of(Shortening(gradient, options_.clip));
  const auto g = gradient.array() * shortening;
  const Scalar keep = of(options_.momentum);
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
      second_ =
          of(options_.rmsprop_memory) * second_ + of(1 - options_.rmsprop_memory) * g.square();
      x.array() -= of(rate) * g / (second_.sqrt() + of(options_.epsilon));
      break;
    case StepRule::kAdam: {
      // Both averages start at 0, and have reached only these shares of their size.
      const double first_share = 1 - std::pow(options_.momentum, steps_);
      const double root_share = std::sqrt(1 - std::pow(options_.adam_memory, steps_));
      const Scalar memory = of(options_.adam_memory);
      const Scalar newest = of(1 - options_.momentum);
      const Scalar newest_square = of(1 - options_.adam_memory);
      const Scalar length = of(rate * root_share / first_share);
      const Scalar floor = of(options_.epsilon * root_share);
      // One pass, so that the divisions overlap the wait for memory.
      Scalar* first = first_.data();
      Scalar* second = second_.data();
      Scalar* values = x.data();
      const Scalar* slopes = gradient.data();
      for (Eigen::Index i = 0, size = x.size(); i < size; ++i) {
        const Scalar slope = slopes[i] * shortening;
        const Scalar mean = first[i] = keep * first[i] + newest * slope;
        const Scalar square = second[i] = memory * second[i] + newest_square * slope * slope;
        values[i] -= length * mean / (std::sqrt(square) + floor);
      }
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
