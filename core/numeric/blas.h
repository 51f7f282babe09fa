// Heavy products, on OpenBLAS. Each call runs on the calling thread; parallel callers cut the work
// into tiles themselves. Under some tens of rows, Eigen's own products are quicker.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Call at start-up. Sets one BLAS thread, checks a product against its known answer, and returns
// the name of the kernel that OpenBLAS chose for this CPU.
absl::StatusOr<std::string> InitializeBlas();

// Which factor of a product is transposed.
enum class Transposed { kNeither, kLeft, kRight };

// result = scale * left * right + keep * result. With keep = 0, `result` is not read.
void Multiply(const ConstMatrixView& left, const ConstMatrixView& right, Transposed transposed,
              MatrixView result, double scale = 1, double keep = 0);

// The lower triangle of result = scale * a * a' + keep * result.
void MultiplyByOwnTranspose(const ConstMatrixView& a, MatrixView result, double scale = 1,
                            double keep = 0);

}  // namespace leadline
