// The steps of a Cholesky factorisation on a matrix that fits in cache. They work in registers,
// without the packing, locking and allocation that dominate a BLAS call of this size.
#pragma once

#include "core/numeric/matrix.h"

namespace leadline {

// Replaces the lower triangle of `a` by its factor L. A failed pivot leaves NaN on the diagonal.
void FactorTile(MatrixView a);

// x = x * inverse(L)'. If `x` is upper triangular, say so, and its zeros are skipped.
void SolveTile(const ConstMatrixView& lower, MatrixView x, bool upper_triangular = false);

// The lower triangle of result = u * u', for an upper triangular `u` whose zeros are stored. A few
// entries above the diagonal are written too.
void SquareTile(const ConstMatrixView& u, MatrixView result);

}  // namespace leadline
