// What the optimisers behind Minimize share.
#pragma once

#include "core/optimize/minimize.h"
#include "core/optimize/stepper.h"

namespace leadline {

// One run of an optimiser: where it stands, and what it has spent.
struct Walk {
  Loss& loss;
  const Descent& descent;
  const Context& context;
  Minimum reached{};

  [[nodiscard]] const Iterate& here() const { return reached.at; }
  Iterate Evaluate(Vector x);
  // Ends an iteration at `next`, and fails once cancelled.
  absl::Status MoveTo(Iterate next);
  // Whether it has converged or run out of iterations, which it records.
  bool Finished();
};

absl::Status WalkFirstOrder(Walk& walk, StepRule rule);
// Cubic time an iteration. Negative curvature is reflected, so that every step leads downhill.
absl::Status WalkNewton(Walk& walk);
// Quadratic time an iteration.
absl::Status WalkBfgs(Walk& walk);
absl::Status WalkLbfgs(Walk& walk);

}  // namespace leadline
