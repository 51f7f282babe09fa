// The leading eigenvectors of a design's covariance. With `side` the smaller of its rows and width:
//   svd         QR by blocks, then the SVD of the triangle. Slowest, and exact to rounding.
//   covariance  Eigenvectors of the side x side Gram matrix, in rows x width x side operations.
//               Variances under about 1e-14 of the largest are lost.
//   krylov      Block Krylov iteration (Musco and Musco, 2015), in rows x width x axes a step.
#pragma once

#include <optional>
#include <string>

#include "core/base/context.h"
#include "core/model/unsupervised.h"

namespace leadline {

struct PrincipalAxes {
  Vector means;
  // Of each column, and along each axis, as weighted means of squares.
  Vector column_variances;
  Vector variances{};
  // As columns. Where the data is wider than tall, an axis with no variance is all zeros.
  Matrix axes{};
  std::string solver{};
  bool converged = true;
};

// Refuses what `solver`, which may be "auto", cannot do, and returns its peak memory.
absl::StatusOr<int64_t> AdmitAxes(Index rows, Index width, Index count, const std::string& solver);

absl::StatusOr<PrincipalAxes> FindAxes(const DesignedRows& table, Index count,
                                       const std::string& solver, const Context& context);

// Whether FindAxes would begin with the products of the columns.
bool BeginsWithProducts(Index rows, Index width, Index count, const std::string& solver);
// The same axes, from the lower triangle of those. Empty if their rounding has hidden one.
absl::StatusOr<std::optional<PrincipalAxes>> AxesOfProducts(Matrix products, Index rows,
                                                            Index count);

}  // namespace leadline
