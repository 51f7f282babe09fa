// Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012), which bends each
// step along the narrow valley that it follows. O(residuals x variables^2) an iteration.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Residuals r with the Jacobian J, which is never held whole.
class LeastSquares {
 public:
  virtual ~LeastSquares() = default;

  // Where they cannot be computed, some are infinite or NaN.
  virtual Vector Residuals(const Vector& x) = 0;
  // J' * v.
  virtual Vector Pull(const Vector& x, const Vector& v) = 0;
  // The lower triangle of [J r]' * [J r].
  virtual absl::StatusOr<Matrix> Gram(const Vector& x) = 0;
};

// The problem may change between steps.
class LevenbergMarquardt {
 public:
  // Moves `x`, and returns the new sum of squares; or nothing, if no step lowers that. The damping
  // measures each variable in its own one of `units`.
  absl::StatusOr<std::optional<double>> Step(LeastSquares& problem, Vector& x, const Vector& units,
                                             const Context& context = {});

 private:
  // As a share of the mean diagonal of J' * J.
  double damping_ = 1e-2;
};

}  // namespace leadline
