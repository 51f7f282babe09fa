#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// The factorisation A + jitter * I = L * L' of a symmetric matrix, in n^3 / 3 operations. Small
// matrices are done on the calling thread without BLAS. Large ones are cut into tiles that run in
// parallel, with the same result at any thread count.
class Cholesky {
 public:
  // Of the empty matrix.
  Cholesky() = default;

  // Reads the lower triangle. If `a` is singular to rounding, jitter is added, growing from 1e-10
  // to 1e-4 of the mean diagonal. Fails if that is not enough, or if an entry is not finite.
  static absl::StatusOr<Cholesky> Of(const Matrix& a, const Context& context = {});

  // L, with zeros above the diagonal.
  [[nodiscard]] const Matrix& lower() const { return lower_; }
  // What was added to each diagonal entry; usually 0.
  [[nodiscard]] double jitter() const { return jitter_; }

  // Of A.
  [[nodiscard]] double LogDeterminant() const;
  // inverse(A) * b.
  [[nodiscard]] Vector Solve(Vector b) const;
  // b = inverse(L) * b.
  void SolveLowerInPlace(Matrix& b) const;
  // b = b * inverse(L)', which is the same for right-hand sides held as rows, and is quicker.
  void SolveRowsInPlace(MatrixView b) const;
  // Both triangles of inverse(A), in 2 n^3 / 3 operations.
  [[nodiscard]] Matrix Inverse() const;
  [[nodiscard]] absl::StatusOr<Matrix> Inverse(const Context& context) const;

 private:
  Cholesky(Matrix lower, double jitter) : lower_(std::move(lower)), jitter_(jitter) {}

  Matrix lower_;
  double jitter_ = 0;
};

}  // namespace leadline
