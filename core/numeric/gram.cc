#include "core/numeric/gram.h"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/blas_turn.h"
#include "core/numeric/lanes.h"

namespace leadline {
namespace {

// Up to this width, BLAS spends too much of its time packing.
constexpr Index kNarrow = 160;
// Four by three sums, of four lanes each, take 12 of AVX2's 16 registers.
constexpr int kDown = 4;
constexpr int kAcross = 3;
constexpr int kLanes = 4;

// The sum of each one's lanes.
FourDoubles Totals(FourDoubles a, FourDoubles b, FourDoubles c, FourDoubles d) {
  const FourDoubles ab = FourDoubles{a[0], b[0], a[2], b[2]} + FourDoubles{a[1], b[1], a[3], b[3]};
  const FourDoubles cd = FourDoubles{c[0], d[0], c[2], d[2]} + FourDoubles{c[1], d[1], c[3], d[3]};
  return FourDoubles{ab[0], ab[1], cd[0], cd[1]} + FourDoubles{ab[2], ab[3], cd[2], cd[3]};
}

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
  FourDoubles sums[kAcross][kDown] = {};
  for (Index row = 0; row < whole; row += kLanes) {
#pragma GCC unroll 4
    for (int r = 0; r < kDown; ++r) {
#pragma GCC unroll 4
      for (int c = 0; c < kAcross; ++c) {
        sums[c][r] +=
            LoadLanes<FourDoubles>(left[r] + row) * LoadLanes<FourDoubles>(right[c] + row);
      }
    }
  }
#pragma GCC unroll 4
  for (int c = 0; c < kAcross; ++c) {
    FourDoubles totals = Totals(sums[c][0], sums[c][1], sums[c][2], sums[c][3]);
    for (Index row = whole; row < a.rows(); ++row) {
      totals += FourDoubles{left[0][row], left[1][row], left[2][row], left[3][row]} * right[c][row];
    }
#pragma GCC unroll 4
    for (int r = 0; r < kDown; ++r) {
      if (i + r < a.cols() && j + c <= i + r) {
        gram(i + r, j + c) += totals[r];
      }
    }
  }
}

// How many sums StreamedGram keeps. Each has enough rows to be worth clearing and adding up.
Index Parts(Index rows, Index width) {
  constexpr Index kMostParts = 32;
  constexpr Index kMostNumbers = 16 << 20;
  const Index block = RowsPerBlock(rows, width);
  const Index worthwhile =
      std::min(rows / (2 * std::max(block, width)), kMostNumbers / (width * width));
  return rows <= block ? 1 : std::bit_floor<size_t>(std::clamp<Index>(worthwhile, 2, kMostParts));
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

Index RowsPerBlock(Index rows, Index width) {
  // A quarter of a megabyte fits any L2 cache. Fewer rows than the least would starve the products,
  // and neither limit is a power of two, at which columns would evict each other.
  constexpr Index kNumbers = 32768;
  return std::clamp<Index>(rows, 1, std::clamp<Index>(kNumbers / width / 16 * 16 + 8, 264, 1000));
}

absl::StatusOr<Matrix> StreamedGram(Index rows, Index width, const Context& context,
                                    GramRows fill) {
  const Index parts = Parts(rows, width);
  std::vector<Matrix> sums(parts);
  ParallelFor(parts, [&](Index part) {
    sums[part].setZero(width, width);
    Matrix scratch(RowsPerBlock(rows, width), width);
    const Index end = rows * (part + 1) / parts;
    for (Index at = rows * part / parts; at < end && context.Check().ok(); at += scratch.rows()) {
      auto block = scratch.topRows(std::min(scratch.rows(), end - at));
      fill(at, block, sums[part]);
      AddGram(block, sums[part]);
    }
  });
  RETURN_IF_ERROR(context.Check());
  for (Index part = 1; part < parts; ++part) {
    sums[0] += sums[part];
  }
  return std::move(sums[0]);
}

int64_t StreamedGramBytes(Index rows, Index width) {
  return sizeof(double) * Parts(rows, width) * width * (width + RowsPerBlock(rows, width));
}

}  // namespace leadline
