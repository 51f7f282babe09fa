#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Adds a' * a to the lower triangle of `gram`, on the calling thread. It is quickest when `a` has
// some hundreds of rows and fits the cache.
void AddGram(const ConstMatrixView& a, MatrixView gram);

// How many of a tall matrix's rows to take at a time for that.
Index RowsPerBlock(Index rows, Index width);

// Fills `block` with the rows from `begin` on. It may add terms of its own to `sum`.
using GramRows = absl::FunctionRef<void(Index begin, MatrixView block, MatrixView sum)>;

// The lower triangle of a' * a, in parallel, for an `a` that is made a block at a time.
absl::StatusOr<Matrix> StreamedGram(Index rows, Index width, const Context& context, GramRows fill);
int64_t StreamedGramBytes(Index rows, Index width);

}  // namespace leadline
