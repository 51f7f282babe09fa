// Exact Shapley values of trees, in the game of TreeSHAP (Lundberg et al., 2020): where a column is
// unknown, a split on it averages its two sides by their training weights.
//
// A Shapley value is the integral, over the chance t that each other column is known, of what
// knowing this one adds (Owen, 1972). In a tree that is a polynomial in t, which Gauss-Legendre
// quadrature integrates exactly. A row and an output take O(nodes x min(depth, columns)).
#pragma once

#include "core/tree/ensemble.h"

namespace leadline::tree {

// For one of the ensemble's sums. `values` has a column for each row of the data, and in it an
// entry for each input column and then the baseline. It must be all zeros.
absl::Status ShapleyValues(const state::Trees& state, const Ensemble& ensemble,
                           const MatchedInputs& inputs, int output, const Context& context,
                           MatrixView values);

}  // namespace leadline::tree
