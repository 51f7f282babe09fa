#include "core/numeric/cholesky.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/blas.h"
#include "core/numeric/tile.h"

namespace leadline {
namespace {

// Up to this size a matrix stays in the second-level cache, and is treated as one tile.
constexpr Index kLargestSingleTile = 300;
// Large enough for BLAS to run near its peak, and small enough to share out evenly.
constexpr Index kTile = 96;
// A pivot below this share of its diagonal entry is rounding error, whatever its sign.
constexpr double kSmallestPivot = 1e-14;

// Left-looking: each column of tiles takes its updates from all those before it. Stops early after
// a failed pivot.
absl::Status Factor(Matrix& a, const Context& context) {
  const Index n = a.rows();
  if (n <= kLargestSingleTile) {
    FactorTile(a);
    return absl::OkStatus();
  }
  for (Index j = 0; j < n; j += kTile) {
    RETURN_IF_ERROR(context.Check());
    const Index width = std::min(kTile, n - j);
    auto corner = a.block(j, j, width, width);
    const auto earlier = a.block(j, 0, width, j);
    ParallelBlocks(n - j, kTile, [&](Index offset, Index rows) {
      if (offset == 0) {
        MultiplyByOwnTranspose(earlier, corner, -1, 1);
        FactorTile(corner);
      } else {
        Multiply(a.block(j + offset, 0, rows, j), earlier, Transposed::kRight,
                 a.block(j + offset, j, rows, width), -1, 1);
      }
    });
    if (!corner.diagonal().allFinite()) {
      break;
    }
    ParallelBlocks(n - j - width, kTile, [&](Index offset, Index rows) {
      SolveTile(corner, a.block(j + width + offset, j, rows, width));
    });
  }
  return absl::OkStatus();
}

// x = x * inverse(L)', a column of tiles at a time. With `from_identity`, x is the top rows of the
// identity. Gives up once cancelled.
void SolveRows(const ConstMatrixView& lower, MatrixView x, bool from_identity,
               const Context& context) {
  const Index n = lower.rows();
  for (Index j = 0; j < n && context.Check().ok(); j += kTile) {
    const Index width = std::min(kTile, n - j);
    if (j > 0) {
      Multiply(x.leftCols(j), lower.block(j, 0, width, j), Transposed::kRight,
               x.middleCols(j, width), -1, 1);
    }
    SolveTile(lower.block(j, j, width, width), x.middleCols(j, width), from_identity && j == 0);
  }
}

// Forward substitution. Four columns at a time, so that `b` is read and written a quarter as often.
void SolveLower(const Matrix& lower, Eigen::Ref<Vector> b) {
  const Index n = b.size();
  for (Index j = 0; j < n; j += 4) {
    const Index end = std::min(j + 4, n);
    for (Index c = j; c < end; ++c) {
      b[c] /= lower(c, c);
      for (Index r = c + 1; r < end; ++r) {
        b[r] -= lower(r, c) * b[c];
      }
    }
    if (const Index rest = n - end; rest > 0) {
      b.tail(rest) -= lower.col(j).tail(rest) * b[j] + lower.col(j + 1).tail(rest) * b[j + 1] +
                      lower.col(j + 2).tail(rest) * b[j + 2] +
                      lower.col(j + 3).tail(rest) * b[j + 3];
    }
  }
}

}  // namespace

absl::StatusOr<Cholesky> Cholesky::Of(const Matrix& a, const Context& context) {
  const double trace = a.diagonal().cwiseAbs().sum();
  const double scale = trace > 0 ? trace / a.rows() : 1;
  Matrix lower(a.rows(), a.rows());
  for (const double share : {0.0, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4}) {
    for (Index j = 0; j < a.rows(); ++j) {
      lower.col(j).head(j).setZero();
      lower.col(j).tail(a.rows() - j) = a.col(j).tail(a.rows() - j);
    }
    if (share > 0 && !lower.allFinite()) {
      return absl::InvalidArgumentError("the covariance matrix has entries that are not finite");
    }
    lower.diagonal().array() += share * scale;
    RETURN_IF_ERROR(Factor(lower, context));
    // Any NaN or infinity in a row reaches that row's diagonal, and fails this comparison.
    if ((lower.diagonal().array().square() > kSmallestPivot * a.diagonal().array().abs()).all()) {
      return Cholesky(std::move(lower), share * scale);
    }
  }
  return absl::InvalidArgumentError("the covariance matrix is not positive definite");
}

double Cholesky::LogDeterminant() const {
  const Vector diagonal = lower_.diagonal();
  return 2 * diagonal.array().log().sum();
}

Vector Cholesky::Solve(Vector b) const {
  SolveLower(lower_, b);
  for (Index j = b.size() - 1; j >= 0; --j) {
    const Index rest = b.size() - j - 1;
    b[j] = (b[j] - lower_.col(j).tail(rest).dot(b.tail(rest))) / lower_(j, j);
  }
  return b;
}

void Cholesky::SolveLowerInPlace(Matrix& b) const {
  if (b.cols() == 1) {
    SolveLower(lower_, b.col(0));
    return;
  }
  ParallelBlocks(b.cols(), kTile, [&](Index begin, Index count) {
    Matrix rows = b.middleCols(begin, count).transpose();
    SolveRowsInPlace(rows);
    b.middleCols(begin, count) = rows.transpose();
  });
}

void Cholesky::SolveRowsInPlace(MatrixView b) const {
  if (b.rows() == 1) {
    Vector column = b.transpose();
    SolveLower(lower_, column);
    b = column.transpose();
    return;
  }
  // A narrow factor is too little work to share out a tile of rows at a time.
  const Index per_task = lower_.rows() < kTile ? 6 * kTile : kTile;
  ParallelBlocks(b.rows(), per_task, [&](Index begin, Index count) {
    if (lower_.rows() <= kLargestSingleTile) {
      SolveTile(lower_, b.middleRows(begin, count));
    } else {
      SolveRows(lower_, b.middleRows(begin, count), false, {});
    }
  });
}

Matrix Cholesky::Inverse() const { return *Inverse({}); }

// With U = inverse(L)', which is upper triangular, inverse(A) = U * U'.
absl::StatusOr<Matrix> Cholesky::Inverse(const Context& context) const {
  const Index n = lower_.rows();
  Matrix u = Matrix::Identity(n, n);
  if (n <= kLargestSingleTile) {
    SolveTile(lower_, u, true);
    Matrix inverse(n, n);
    SquareTile(u, inverse);
    inverse.triangularView<Eigen::StrictlyUpper>() = inverse.transpose();
    return inverse;
  }
  ParallelBlocks(n, kTile, [&](Index i, Index rows) {
    SolveRows(lower_.bottomRightCorner(n - i, n - i), u.block(i, i, rows, n - i), true, context);
  });
  // The product's tiles go in the empty space below U's, and its diagonal tiles wait in `corners`.
  Matrix corners(kTile, n);
  ParallelBlocks(n, kTile, [&](Index i, Index rows) {
    const auto own = u.block(i, i, rows, n - i);
    MultiplyByOwnTranspose(own, corners.block(0, i, rows, rows));
    ParallelBlocks(i, 4 * kTile, [&](Index j, Index columns) {
      if (context.Check().ok()) {
        Multiply(own, u.block(j, i, columns, n - i), Transposed::kRight,
                 u.block(i, j, rows, columns));
      }
    });
  });
  RETURN_IF_ERROR(context.Check());
  ParallelBlocks(n, kTile, [&](Index i, Index rows) {
    u.block(i, i, rows, rows) = corners.block(0, i, rows, rows).selfadjointView<Eigen::Lower>();
    for (Index j = 0; j < i; j += kTile) {
      u.block(j, i, kTile, rows) = u.block(i, j, rows, kTile).transpose();
    }
  });
  return u;
}

}  // namespace leadline
