#pragma once

#include "core/embedding/principal_axes.h"

namespace leadline {

// The most vectors in the basis, and how many more than the axes it gains at each step.
inline constexpr Index kMostKrylovBasis = 2000;
inline constexpr Index kKrylovSpare = 10;

// Sets the `count` leading eigenvectors and eigenvalues of x' * x in `found`, by Rayleigh and
// Ritz's method on a growing block Krylov space.
absl::Status SolveByKrylov(const Matrix& x, Index count, const Context& context,
                           PrincipalAxes& found);

}  // namespace leadline
