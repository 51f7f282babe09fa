#pragma once

#include <functional>
#include <memory>

#include "core/campaign/surrogate/covariance.h"

namespace leadline::campaign {

// What a Gaussian process is fitted to.
struct Targets {
  // The variance of each value's noise.
  [[nodiscard]] Vector Variances(const Vector& hyperparameters) const;

  Vector values;
  Vector known_variances;

  // Of the map from the readings to `values`, so that different warps can be compared.
  double log_jacobian = 0;
};

// The targets under a given output bend.
using TargetsOf = std::function<Targets(double bend)>;

// The prior over hyperparameters, as a map from standard normal coordinates. Fitting and sampling
// work in those coordinates, where every direction has about the same scale.
class Prior {
 public:
  // For an output's readings, whose bend is expected to be about `output_bend`.
  static Prior ForReadings(const Inputs& inputs, double output_bend, double bend_deviation);
  // For the latent function whose sign says whether an experiment can be run.
  static Prior ForFeasibility(const Inputs& inputs);

  [[nodiscard]] Index size() const { return mean_.size(); }
  [[nodiscard]] Vector Hyperparameters(const Vector& coordinates) const;
  // The derivative of each hyperparameter with respect to its coordinate.
  [[nodiscard]] Vector Slopes(const Vector& coordinates) const;

 private:
  explicit Prior(const Inputs& inputs);
  void Set(Index slot, double mean, double deviation);

  Vector mean_;
  Vector deviation_;
  // Stretches the upper tail, so that a lengthscale can grow until its input is idle.
  Vector skew_;
};

// Minus the log posterior of the hyperparameters, up to a constant: the marginal likelihood
// (Rasmussen & Williams, 2006, section 5.4) and the prior. O(points^3 + points^2 x inputs) a call.
// It keeps a workspace, so each thread needs its own.
class Evidence {
 public:
  Evidence(std::shared_ptr<const Inputs> inputs, Prior prior, Matrix points, TargetsOf targets_of);

  [[nodiscard]] Index size() const { return prior_.size(); }

  // Infinite where the covariance cannot be factored.
  double operator()(const Vector& coordinates, Vector& gradient);

 private:
  std::shared_ptr<const Inputs> inputs_;
  Prior prior_;
  Matrix points_;
  TargetsOf targets_of_;
  Covariance::Pairs pairs_;
};

}  // namespace leadline::campaign
