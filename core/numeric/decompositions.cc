#include "core/numeric/decompositions.h"

#include <complex>
// Without these, LAPACKE includes C's <complex.h>, which makes a macro of the letter I.
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

#include <algorithm>

#include "core/numeric/blas_turn.h"

namespace leadline {
namespace {

absl::Status Failed() {
  return absl::InvalidArgumentError(
      "a matrix could not be decomposed, as its values are too extreme; rescale the data");
}

}  // namespace

absl::StatusOr<Svd> Svd::Of(Matrix a) {
  const Index size = std::min(a.rows(), a.cols());
  Svd svd{Matrix(a.rows(), size), Vector(size), Matrix(size, a.cols())};
  const BlasTurn turn;
  if (size > 0 &&
      (!a.allFinite() ||
       LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', a.rows(), a.cols(), a.data(), a.rows(),
                      svd.values.data(), svd.u.data(), a.rows(), svd.v.data(), size) != 0)) {
    return Failed();
  }
  svd.v.transposeInPlace();
  return svd;
}

absl::StatusOr<SymmetricEigen> SymmetricEigen::Of(Matrix a) {
  Vector values(a.rows());
  const BlasTurn turn;
  if (a.size() > 0 && (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', a.rows(), a.data(), a.rows(),
                                      values.data()) != 0 ||
                       !values.allFinite())) {
    return Failed();
  }
  a.rowwise().reverseInPlace();
  return SymmetricEigen{values.reverse(), std::move(a)};
}

absl::StatusOr<SymmetricEigen> SymmetricEigen::Leading(Matrix a, Index count) {
  const Index size = a.rows();
  // Inverse iteration beats divide and conquer up to about a quarter of the vectors.
  if (4 * count > size) {
    absl::StatusOr<SymmetricEigen> all = Of(std::move(a));
    if (all.ok() && count < size) {
      all->values.conservativeResize(count);
      all->vectors.conservativeResize(size, count);
    }
    return all;
  }
  Vector values(size);
  Matrix vectors(size, count);
  Eigen::VectorX<lapack_int> support(2 * size);
  lapack_int found = 0;
  const BlasTurn turn;
  if (LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', size, a.data(), size, 0, 0, size - count + 1,
                     size, 0, &found, values.data(), vectors.data(), size, support.data()) != 0 ||
      found != count || !vectors.allFinite()) {
    return Failed();
  }
  return SymmetricEigen{values.head(count).reverse(), vectors.rowwise().reverse()};
}

Matrix TriangularFactor(Matrix a) {
  const Index size = std::min(a.rows(), a.cols());
  if (size > 0) {
    Vector reflectors(size);
    const BlasTurn turn;
    LAPACKE_dgeqrf(LAPACK_COL_MAJOR, a.rows(), a.cols(), a.data(), a.rows(), reflectors.data());
  }
  return a.topRows(size).triangularView<Eigen::Upper>();
}

void AddRowsToFactor(MatrixView rows, MatrixView factor) {
  const Index panel = std::min<Index>(factor.cols(), factor.cols() > 256 ? 32 : 8);
  Matrix reflectors(panel, factor.cols());
  Matrix work(panel, factor.cols());
  const BlasTurn turn;
  LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, rows.rows(), factor.cols(), 0, panel, factor.data(),
                      factor.outerStride(), rows.data(), rows.outerStride(), reflectors.data(),
                      panel, work.data());
}

}  // namespace leadline
