#include "core/embedding/krylov.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/embedding/tiled_products.h"
#include "core/numeric/decompositions.h"
#include "core/numeric/multinormal.h"

namespace leadline {
namespace {

constexpr int kMostSteps = 12;
// It stops once a step adds less than this share of the total variance.
constexpr double kTolerance = 1e-5;

// An orthonormal basis of what `block` adds to `basis`. The second round mends the first's
// rounding.
absl::StatusOr<Matrix> NewDirections(const Matrix& basis, Matrix block, const Context& context) {
  // Of a unit vector's squared length. What is left below this is rounding.
  constexpr double kNothingNew = 1e-24;
  constexpr double kUnresolved = 1e-14;
  for (auto column : block.colwise()) {
    column.stableNormalize();
  }
  for (int round = 0; round < 2 && block.cols() > 0; ++round) {
    ASSIGN_OR_RETURN(const Matrix overlap, TiledProduct(basis, block, Transposed::kLeft, context));
    ASSIGN_OR_RETURN(const Matrix known,
                     TiledProduct(basis, overlap, Transposed::kNeither, context));
    block -= known;
    ASSIGN_OR_RETURN(Matrix gram, TiledProduct(block, block, Transposed::kLeft, context));
    ASSIGN_OR_RETURN(const SymmetricEigen eigen, SymmetricEigen::Of(std::move(gram)));
    const double least = std::max(kNothingNew, kUnresolved * eigen.values[0]);
    const Index rank = (eigen.values.array() > least).count();
    const Matrix turn = eigen.vectors.leftCols(rank) *
                        eigen.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
    ASSIGN_OR_RETURN(block, TiledProduct(block, turn, Transposed::kNeither, context));
  }
  return block;
}

}  // namespace

absl::Status SolveByKrylov(const Matrix& x, Index count, const Context& context,
                           PrincipalAxes& found) {
  Random random = context.Stream("krylov");
  Matrix block = StandardNormals(x.cols(), std::min(count + kKrylovSpare, x.cols()), random);
  Matrix basis(x.cols(), 0);
  // The lower triangle of basis' * x' * x * basis.
  Matrix projected;
  SymmetricEigen ritz;
  found.converged = false;
  for (int step = 0; step < kMostSteps && !found.converged; ++step) {
    ASSIGN_OR_RETURN(block, NewDirections(basis, std::move(block), context));
    const Index added = block.cols();
    if (added == 0 || basis.cols() + added > kMostKrylovBasis) {
      found.converged = added == 0;
      break;
    }
    basis.conservativeResize(Eigen::NoChange, basis.cols() + added);
    basis.rightCols(added) = block;
    ASSIGN_OR_RETURN(const Matrix scores, TiledProduct(x, block, Transposed::kNeither, context));
    ASSIGN_OR_RETURN(block, TiledProduct(x, scores, Transposed::kLeft, context));
    projected.conservativeResizeLike(Matrix::Zero(basis.cols(), basis.cols()));
    ASSIGN_OR_RETURN(projected.bottomRows(added),
                     TiledProduct(block, basis, Transposed::kLeft, context));
    const double before = ritz.values.sum();
    ASSIGN_OR_RETURN(ritz, SymmetricEigen::Leading(projected, count));
    const double total = found.column_variances.sum();
    found.converged = step > 1 && ritz.values.sum() - before <= kTolerance * total;
    RETURN_IF_ERROR(context.Step((step + 1.0) / kMostSteps, total - ritz.values.sum()));
  }
  found.variances = ritz.values;
  ASSIGN_OR_RETURN(found.axes, TiledProduct(basis, ritz.vectors, Transposed::kNeither, context));
  return absl::OkStatus();
}

}  // namespace leadline
