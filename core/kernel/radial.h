// The profiles of the stationary kernels (Rasmussen & Williams, 2006, section 4.2), as functions of
// the squared distance in lengthscales. Each is 1 at distance 0.
#pragma once

#include "core/numeric/matrix.h"

namespace leadline {

enum class Radial { kRbf, kMatern12, kMatern32, kMatern52 };

// Entry by entry, on matrices, vectors or blocks of one shape. An output may be the input itself.
// A slightly negative input, from rounding, counts as 0.
void RadialValue(Radial profile, const ConstMatrixView& squared_distance, MatrixView value);

// Also the derivative with respect to the squared distance. Matern 1/2 has a cusp at 0, where its
// slope is given as 0.
void RadialValueAndSlope(Radial profile, const ConstMatrixView& squared_distance, MatrixView value,
                         MatrixView slope);

}  // namespace leadline
