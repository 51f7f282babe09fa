// Trains one network, in rounds. Each round reviews the residuals on fresh points, chooses the
// points and weights of the loss from that, and takes some steps: first of Adam, then of a
// second-order method.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/review.h"
#include "leadline/v1/physics.pb.h"

namespace leadline::physics {

// Up to this many weights, a matrix with a row and column for each is affordable.
inline constexpr Index kMostForDense = 4000;
// The final review is as if at least this many points were trained on.
inline constexpr Index kLeastJudged = 1000;

struct Solution {
  // The weights, and then the unknowns' parameters.
  Vector x;
  // The standard errors of those parameters, if there are measurements to give them.
  Vector errors{};
  // Those, as if the measurements had at least a little noise. Exact ones would otherwise seem to
  // determine what they cannot, such as both factors of a product.
  Vector doubts{};
  std::vector<double> losses{};
  int iterations = 0;
};

// No option may be left to a default. Each member of an ensemble has its own start and points.
absl::StatusOr<Solution> Solve(const Formulation& formulation, const ScaledNetwork& scaled,
                               const v1::PinnOptions& options, int member, const Context& context);

// The review by which a finished solution is judged.
absl::StatusOr<std::vector<Finding>> FinalReview(const Formulation& formulation,
                                                 const ScaledNetwork& scaled, const Vector& x,
                                                 Index points, const Context& context);

}  // namespace leadline::physics
