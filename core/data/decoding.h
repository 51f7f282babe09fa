#pragma once

#include <vector>

#include "core/data/inputs.h"

namespace leadline {

// A model's input columns, from a matrix with a column for each input. A text is given as an index
// among its levels, and any other index is a gap.
std::vector<Column> ColumnsOfInputs(const InputSchemas& inputs, const ConstMatrixView& values);

}  // namespace leadline
