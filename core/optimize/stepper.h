// The first-order update rules, in single or double precision. Each takes a few vectorised passes
// over the parameters, and keeps at most two more numbers for each.
#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace leadline {

enum class StepRule {
  kPlain,
  // Polyak's heavy ball.
  kMomentum,
  kNesterov,
  // Duchi, Hazan and Singer, 2011.
  kAdaGrad,
  // Tieleman and Hinton, 2012.
  kRmsProp,
  // Kingma and Ba, 2015.
  kAdam,
};

struct StepOptions {
  StepRule rule = StepRule::kAdam;
  // The share of the velocity, or of Adam's mean gradient, that a step keeps.
  double momentum = 0.9;
  // The share of the mean squared gradient that a step keeps, for RMSProp and for Adam.
  double rmsprop_memory = 0.99;
  double adam_memory = 0.999;
  double epsilon = 1e-8;
  // A longer gradient is shortened to this length. 0 leaves it.
  double clip = 0;
};

template <typename Scalar>
class Stepper {
 public:
  using Values = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

  Stepper(const StepOptions& options, Eigen::Index size);

  // Moves `x`, given the gradient there, to where the next gradient is wanted.
  void Step(Eigen::Ref<Values> x, const Eigen::Ref<const Values>& gradient, double rate);

  // Under Nesterov's rule, `x` looks ahead along the velocity. This is the point that it looks
  // from. Under the others, it is `x`.
  [[nodiscard]] Values Position(const Eigen::Ref<const Values>& x) const;

 private:
  StepOptions options_;
  int64_t steps_ = 0;
  // The velocity or the mean gradient, and the sum or mean of squared gradients.
  Eigen::Array<Scalar, Eigen::Dynamic, 1> first_;
  Eigen::Array<Scalar, Eigen::Dynamic, 1> second_;
};

extern template class Stepper<float>;
extern template class Stepper<double>;

}  // namespace leadline
