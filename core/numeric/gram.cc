#include "core/numeric/gram.h"

#include <cblas.h>

#include <algorithm>
#include <array>

#include "core/numeric/blas_turn.h"

namespace leadline {
namespace {

// Up to this width, BLAS spends too much of its time packing.
constexpr Index kNarrow = 160;
// Four by three sums, of four lanes each, take 12 of AVX2's 16 registers.
constexpr int kDown = 4;
constexpr int kAcross = 3;
constexpr int kLanes = 4;
using Lanes = double __attribute__((vector_size(kLanes * sizeof(double)), aligned(sizeof(double))));

// The first entries of consecutive columns. Past the edge, the last column repeats.
template <int Count>
std::array<const double*, Count> Columns(const ConstMatrixView& a, Index first) {
  std::array<const double*, Count> columns;
  for (int k = 0; k < Count; ++k) {
    columns[k] = a.col(std::min(first + k, a.cols() - 1)).data();
  }
  return columns;
}

void AddTile(const ConstMatrixView& a, Index i, Index j, MatrixView& gram) {
  const auto left = Columns<kDown>(a, i);
  const auto right = Columns<kAcross>(a, j);
  const Index whole = a.rows() / kLanes * kLanes;
  Lanes sums[kDown][kAcross] = {};
  for (Index row = 0; row < whole; row += kLanes) {
#pragma GCC unroll 4
    for (int r = 0; r < kDown; ++r) {
#pragma GCC unroll 4
      for (int c = 0; c < kAcross; ++c) {
        sums[r][c] += *reinterpret_cast<const Lanes*>(left[r] + row) *
                      *reinterpret_cast<const Lanes*>(right[c] + row);
      }
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < kDown; ++r) {
#pragma GCC unroll 4
    for (int c = 0; c < kAcross; ++c) {
      const Lanes lanes = sums[r][c];
      double sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
      for (Index row = whole; row < a.rows(); ++row) {
        sum += left[r][row] * right[c][row];
      }
      if (i + r < a.cols() && j + c <= i + r) {
        gram(i + r, j + c) += sum;
      }
    }
  }
}

}  // namespace

void AddGram(const ConstMatrixView& a, MatrixView gram) {
  if (a.cols() > kNarrow && a.rows() > 0) {
    const BlasTurn turn;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, a.cols(), a.rows(), 1, a.data(),
                a.outerStride(), 1, gram.data(), gram.outerStride());
    return;
  }
  for (Index i = 0; i < a.cols(); i += kDown) {
    for (Index j = 0; j < std::min(i + kDown, a.cols()); j += kAcross) {
      AddTile(a, i, j, gram);
    }
  }
}

}  // namespace leadline
