#include "core/numeric/tile.h"

#include <cmath>
#include <type_traits>

namespace leadline {
namespace {

template <int N>
using Size = std::integral_constant<int, N>;

template <int Rows, int Columns>
using Block = Eigen::Matrix<double, Rows, Columns>;

// Calls body(start, Size<N>()) on consecutive runs that cover begin .. end - 1, longest first.
template <int... N, typename Body>
[[gnu::always_inline]] inline void InRuns(Index begin, Index end, Body body) {
  const auto take = [&](auto size) {
    for (; begin + size() <= end; begin += size()) {
      body(begin, size);
    }
  };
  (take(Size<N>()), ...);
}

// Twelve rows by four columns of sums take 12 of AVX2's 16 registers.
template <typename Body>
void InRowRuns(Index begin, Index end, Body body) {
  InRuns<12, 8, 4, 2, 1>(begin, end, body);
}

template <typename Body>
void InColumnRuns(Index count, Body body) {
  InRuns<4, 2, 1>(0, count, body);
}

// The block at (i, j) of a * b', summed over columns begin .. end - 1 only.
template <int Rows, int Columns, typename A, typename B>
[[gnu::always_inline]] inline Block<Rows, Columns> Products(const A& a, Index i, const B& b,
                                                            Index j, Index begin, Index end) {
  Block<Rows, Columns> sum = Block<Rows, Columns>::Zero();
  const double* left = a.data() + i + begin * a.outerStride();
  const double* right = b.data() + j + begin * b.outerStride();
  for (Index k = begin; k < end; ++k, left += a.outerStride(), right += b.outerStride()) {
    const Block<Rows, 1> column = Eigen::Map<const Block<Rows, 1>>(left);
#pragma GCC unroll 4
    for (int c = 0; c < Columns; ++c) {
      sum.col(c) += column * right[c];
    }
  }
  return sum;
}

// Finishes columns j .. j + Columns - 1 of x * inverse(L)' in rows begin .. end - 1, given the
// columns before them.
template <int Columns, typename Lower>
[[gnu::flatten]] void SolveColumns(const Lower& lower, Index j, MatrixView& x, Index begin,
                                   Index end, bool upper_triangular) {
  const Block<Columns, Columns> corner = lower.template block<Columns, Columns>(j, j);
  const Block<Columns, 1> reciprocal = corner.diagonal().cwiseInverse();
  InRowRuns(begin, end, [&](Index i, auto rows) {
    constexpr int kRows = rows();
    Block<kRows, Columns> block =
        x.block<kRows, Columns>(i, j) -
        Products<kRows, Columns>(x, i, lower, j, upper_triangular ? i : 0, j);
#pragma GCC unroll 4
    for (int c = 0; c < Columns; ++c) {
#pragma GCC unroll 4
      for (int k = 0; k < c; ++k) {
        block.col(c) -= block.col(k) * corner(c, k);
      }
      block.col(c) *= reciprocal[c];
    }
    x.block<kRows, Columns>(i, j) = block;
  });
}

}  // namespace

void FactorTile(MatrixView a) {
  InColumnRuns(a.cols(), [&](Index j, auto columns) {
    constexpr int kColumns = columns();
    const Block<kColumns, kColumns> earlier = Products<kColumns, kColumns>(a, j, a, j, 0, j);
    auto corner = a.block<kColumns, kColumns>(j, j);
    for (int c = 0; c < kColumns; ++c) {
      for (int r = c; r < kColumns; ++r) {
        double rest = corner(r, c) - earlier(r, c);
        for (int k = 0; k < c; ++k) {
          rest -= corner(r, k) * corner(c, k);
        }
        corner(r, c) = r == c ? std::sqrt(rest) : rest / corner(c, c);
      }
    }
    SolveColumns<kColumns>(a, j, a, j + kColumns, a.rows(), false);
  });
}

void SolveTile(const ConstMatrixView& lower, MatrixView x, bool upper_triangular) {
  InColumnRuns(x.cols(), [&](Index j, auto columns) {
    const Index end = upper_triangular ? j + columns() : x.rows();
    SolveColumns<columns()>(lower, j, x, 0, end, upper_triangular);
  });
}

[[gnu::flatten]] void SquareTile(const ConstMatrixView& u, MatrixView result) {
  InColumnRuns(u.cols(), [&](Index j, auto columns) {
    InRowRuns(j, u.rows(), [&](Index i, auto rows) {
      constexpr int kRows = rows();
      constexpr int kColumns = decltype(columns)::value;
      result.block<kRows, kColumns>(i, j) = Products<kRows, kColumns>(u, i, u, j, i, u.cols());
    });
  });
}

}  // namespace leadline
