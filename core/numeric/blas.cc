#include "core/numeric/blas.h"

#include <cblas.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/numeric/blas_turn.h"

namespace leadline {
namespace {

// BLAS refuses a stride of 0, which an empty matrix has.
template <typename View>
Index Stride(const View& view) {
  return std::max<Index>(view.outerStride(), 1);
}

}  // namespace

absl::StatusOr<std::string> InitializeBlas() {
  // Small whole numbers, so that the answer is exact; an odd size, to reach the kernel's edges.
  constexpr Index kSize = 67;
  const Matrix a = Matrix::NullaryExpr(
      kSize, kSize, [](Index i, Index j) { return static_cast<double>((3 * i + 5 * j) % 11 - 5); });
  Matrix product(kSize, kSize);
  Multiply(a, a, Transposed::kNeither, product);
  std::string kernel = openblas_get_corename();
  if (product != a.lazyProduct(a)) {
    return absl::InternalError(absl::StrFormat(
        "OpenBLAS's %s kernel multiplies wrongly on this CPU; choose another with the environment "
        "variable OPENBLAS_CORETYPE",
        kernel));
  }
  return kernel;
}

void Multiply(const ConstMatrixView& left, const ConstMatrixView& right, Transposed transposed,
              MatrixView result, double scale, double keep) {
  const bool flip_left = transposed == Transposed::kLeft;
  const BlasTurn turn;
  cblas_dgemm(CblasColMajor, flip_left ? CblasTrans : CblasNoTrans,
              transposed == Transposed::kRight ? CblasTrans : CblasNoTrans, result.rows(),
              result.cols(), flip_left ? left.rows() : left.cols(), scale, left.data(),
              Stride(left), right.data(), Stride(right), keep, result.data(), Stride(result));
}

void MultiplyByOwnTranspose(const ConstMatrixView& a, MatrixView result, double scale,
                            double keep) {
  const BlasTurn turn;
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, a.rows(), a.cols(), scale, a.data(),
              Stride(a), keep, result.data(), Stride(result));
}

}  // namespace leadline
