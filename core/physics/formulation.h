// A problem in terms of a network: the form of each field, and the parts of the loss.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/readout.h"
#include "core/physics/trial.h"

namespace leadline::physics {

struct Part {
  enum class Kind { kEquation, kSoftCondition, kBuiltInCondition, kMeasurements };

  Kind kind;
  Statement statement;
  // The residual in terms of the network, and that with its gradient.
  Expr residual;
  Readout trained;
  // The residual, and the size of its terms. Its parameters are the unknowns, and then how much
  // each field varies.
  Readout judged;
  // Null but for measurements.
  const Measured* measured = nullptr;
};

// It never changes, and refers to its problem and measurements.
struct Formulation {
  // `scales` multiply the network's outputs.
  Formulation(const Problem& problem, const Trials& trials, const Vector& scales,
              std::span<const Measured> measured);

  const Problem& problem;
  std::vector<Expr> forms;
  // The values of those.
  Readout fields;
  // How much each field is expected to vary.
  Vector spreads;
  // The equations come first, then the conditions, then the measurements.
  std::vector<Part> parts;
};

}  // namespace leadline::physics
