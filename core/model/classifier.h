// What a classifier makes of its probabilities. `chances` has a column for each row from `begin`
// on, and the reply's `column` already has its full size.
#pragma once

#include "core/base/context.h"
#include "core/data/table.h"
#include "core/numeric/matrix.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

// The prediction and the probabilities.
void AddClassOutputs(v1::ModelSchema& schema);

// Fills in those rows of either output.
void WriteClasses(const ConstMatrixView& chances, Index begin, Column& column);

// Fills in those rows' draws. It stops early once cancelled.
void DrawClasses(const ConstMatrixView& chances, Index begin, const Context& context,
                 Column& column);

}  // namespace leadline
