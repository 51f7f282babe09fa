#pragma once

#include "absl/status/statusor.h"
#include "core/campaign/surrogate/covariance.h"

namespace leadline::campaign {

struct Moments {
  Vector means;
  Vector deviations;
};

// The mean and deviation at one point, and their gradients there.
struct LocalMoments {
  double mean;
  double deviation;
  Vector mean_gradient;
  Vector deviation_gradient;
};

// A Gaussian process with fixed hyperparameters, given noisy values at some points. It speaks of
// the function itself, without the noise. Points are on the unit scale, one to a row.
class Posterior {
 public:
  static absl::StatusOr<Posterior> Given(Covariance covariance, const Matrix& points,
                                         const Vector& values, const Vector& variances);

  // O(known^2) for each point.
  [[nodiscard]] Moments At(const Matrix& points) const;
  [[nodiscard]] LocalMoments Near(const Vector& point) const;
  // O(known) for each point.
  [[nodiscard]] Vector Means(const Matrix& points) const;
  // Its lower triangle.
  [[nodiscard]] Matrix JointCovariance(const Matrix& points) const;

  // For each known value, the prediction from all the others, noise included.
  [[nodiscard]] Moments LeaveOneOut() const;

  // Takes in one more value, `surprise` deviations from its mean, and returns that value.
  // O(known^2).
  double Assume(const Vector& point, double surprise, double variance);

 private:
  explicit Posterior(Covariance covariance) : covariance_(std::move(covariance)) {}

  [[nodiscard]] double Deviation(double explained) const;
  void UpdateWeights();

  Covariance covariance_;
  Matrix embedded_;
  // With L L' the covariance of the known values y, these are L, L \ y and L' \ L \ y.
  Matrix lower_;
  Vector whitened_;
  Vector weights_;
};

}  // namespace leadline::campaign
