// How well a network meets each part of the loss, on points that it was not trained on.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/formulation.h"

namespace leadline::physics {

// A residual below this share of the size of its terms counts as solved.
inline constexpr double kSolved = 1e-3;
// How many times as many points are judged as are trained on.
inline constexpr Index kJudgedPerTrained = 4;

struct Finding {
  // Fresh and evenly spread, or else the measurements'.
  Matrix points;
  Vector residuals;
  // The mean size of the residual's terms.
  double size = 0;

  // The root mean square residual as a share of that; infinity if it is not finite.
  [[nodiscard]] double relative() const;
};

// How many points a part is trained on, if each equation has `points`.
Index TrainedPoints(const Part& part, const Domain& domain, Index points);

// A finding for each part, within `domain`. No field is taken to vary by less than `least_spread`
// of what was expected.
absl::StatusOr<std::vector<Finding>> Review(const Formulation& formulation, const Domain& domain,
                                            const ScaledNetwork& scaled, const Vector& x,
                                            Index points, double least_spread, Random& random,
                                            const Context& context);

}  // namespace leadline::physics
