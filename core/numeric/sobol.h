#pragma once

#include "core/base/random.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Points `first` to `first + count - 1` of the Sobol sequence in the unit cube, one to a row, under
// a random linear scramble and digital shift (Matousek, 1998). At most 3,667 dimensions.
Matrix ScrambledSobol(Index first, Index count, Index dimensions, Random random);

}  // namespace leadline
