// Maximising a likelihood, times a prior if there is one, over parameters of any scale.
#pragma once

#include <string>
#include <vector>

#include "core/distribution/factor.h"
#include "core/optimize/lbfgs.h"

namespace leadline {

struct Likelihood {
  // What the parameters describe, for the report.
  std::string column;
  std::vector<std::string> names;
  Vector start;
  // The mean log-likelihood, of rows that have this much weight in all.
  Objective mean;
  double weight;
};

// By Newton's method, with the options' prior. Adds the estimates to `fitting`, with standard
// errors from the curvature at the maximum.
absl::StatusOr<Vector> Maximise(const Likelihood& likelihood, Fitting& fitting);

}  // namespace leadline
