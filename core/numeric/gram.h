#pragma once

#include "core/numeric/matrix.h"

namespace leadline {

// Adds a' * a to the lower triangle of `gram`, on the calling thread. It is quickest when `a` has
// some hundreds of rows and fits the cache.
void AddGram(const ConstMatrixView& a, MatrixView gram);

}  // namespace leadline
