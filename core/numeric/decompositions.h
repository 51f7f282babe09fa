// Dense decompositions, on LAPACK. Each runs on the calling thread, takes cubic time, and cannot be
// cancelled, so callers bound the size.
#pragma once

#include "absl/status/statusor.h"
#include "core/numeric/matrix.h"

namespace leadline {

// a = u * diag(values) * v', with min(rows, columns) values, the largest first.
struct Svd {
  Matrix u;
  Vector values;
  Matrix v;

  static absl::StatusOr<Svd> Of(Matrix a);
};

// a = vectors * diag(values) * vectors', with the largest value first.
struct SymmetricEigen {
  Vector values;
  Matrix vectors;

  // Reads the lower triangle.
  static absl::StatusOr<SymmetricEigen> Of(Matrix a);
  // Only the `count` largest, which is quicker if they are few.
  static absl::StatusOr<SymmetricEigen> Leading(Matrix a, Index count);
};

// R of Householder's a = Q * R, with min(rows, columns) rows.
Matrix TriangularFactor(Matrix a);

// Replaces a square, upper triangular `factor` by R of the same with `rows` below it. It overwrites
// `rows`. Starting from zeros, it factors a tall matrix a block at a time.
void AddRowsToFactor(MatrixView rows, MatrixView factor);

}  // namespace leadline
