// Products and factors of a large matrix, in tiles that run in parallel and can be cancelled.
#pragma once

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/blas.h"

namespace leadline {

// With `lower_only`, tiles above the diagonal are left as zeros.
absl::StatusOr<Matrix> TiledProduct(const ConstMatrixView& left, const ConstMatrixView& right,
                                    Transposed transposed, const Context& context,
                                    bool lower_only = false);

// R of the QR factorisation of `x`, or of its transpose if that is taller.
absl::StatusOr<Matrix> TallFactor(const Matrix& x, const Context& context);

}  // namespace leadline
