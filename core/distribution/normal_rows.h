// Rows as the normal factor and its fit both need them.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/distribution/factor.h"
#include "core/distribution/readings.h"
#include "core/numeric/cholesky.h"

namespace leadline {

bool HasGaps(const FactorInputs& inputs);

// Rows from `begin` on, less the means and over the deviations. Gaps stay NaN.
void Standardise(const FactorInputs& inputs, Index begin, const Vector& means,
                 const Vector& deviations, MatrixView out);

// Is told of a set of columns with gaps, the rows that have them, and their precision's factor.
using GapNote = absl::FunctionRef<void(const std::vector<Index>& gaps,
                                       const std::vector<Index>& alike, const Cholesky& factor)>;

// Replaces the gaps in centred rows by their expected values, given the rest of each row.
void FillGaps(const FactorInputs& inputs, MatrixView rows, const Matrix& precision, GapNote note);

}  // namespace leadline
