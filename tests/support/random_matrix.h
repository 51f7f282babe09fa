#pragma once

#include <cstdint>

#include "core/base/random.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Independent standard normal entries.
inline Matrix RandomMatrix(Index rows, Index columns, uint64_t seed = 0) {
  Random random(seed);
  Matrix matrix(rows, columns);
  for (Index i = 0; i < matrix.size(); ++i) {
    matrix(i) = random.Normal();
  }
  return matrix;
}

}  // namespace leadline
