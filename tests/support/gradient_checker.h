#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/optimize/lbfgs.h"

namespace leadline {

// The largest difference between the objective's own gradient at `x` and central differences, as a
// share of max(1, the largest entry). A right gradient gives about 1e-8; one with a NaN, infinity.
inline double GradientError(Objective objective, const Vector& x, double step = 1e-5) {
  Vector analytic = Vector::Zero(x.size());
  objective(x, analytic);
  Vector numeric(x.size());
  Vector unused = Vector::Zero(x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const Vector shift = step * Vector::Unit(x.size(), i);
    numeric[i] = (objective(x + shift, unused) - objective(x - shift, unused)) / (2 * step);
  }
  if (!analytic.allFinite() || !numeric.allFinite()) {
    return std::numeric_limits<double>::infinity();
  }
  return (analytic - numeric).cwiseAbs().maxCoeff() / std::max(1.0, numeric.cwiseAbs().maxCoeff());
}

}  // namespace leadline
