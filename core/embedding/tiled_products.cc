#include "core/embedding/tiled_products.h"

#include <algorithm>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/decompositions.h"
#include "core/numeric/gram.h"

namespace leadline {

absl::StatusOr<Matrix> TiledProduct(const ConstMatrixView& left, const ConstMatrixView& right,
                                    Transposed transposed, const Context& context,
                                    bool lower_only) {
  constexpr Index kTile = 128;
  constexpr Index kDepth = 1024;
  const bool flip_left = transposed == Transposed::kLeft;
  const bool flip_right = transposed == Transposed::kRight;
  const Index depth = flip_left ? left.rows() : left.cols();
  Matrix result =
      Matrix::Zero(flip_left ? left.cols() : left.rows(), flip_right ? right.rows() : right.cols());
  ParallelBlocks(result.rows(), kTile, [&](Index top, Index height) {
    const Index width = lower_only ? top + height : result.cols();
    for (Index at = 0; at < depth && context.Check().ok(); at += kDepth) {
      const Index n = std::min(kDepth, depth - at);
      Multiply(flip_left ? left.block(at, top, n, height) : left.block(top, at, height, n),
               flip_right ? right.block(0, at, width, n) : right.block(at, 0, n, width), transposed,
               result.block(top, 0, height, width), 1, 1);
    }
  });
  RETURN_IF_ERROR(context.Check());
  return result;
}

absl::StatusOr<Matrix> TallFactor(const Matrix& x, const Context& context) {
  constexpr Index kMostTasks = 8;
  const bool wide = x.cols() > x.rows();
  const Index length = std::max(x.rows(), x.cols());
  const Index side = std::min(x.rows(), x.cols());
  const Index block = RowsPerBlock(length, side);
  // Factors are merged one by one, so each should stand for many more rows than it has.
  const Index per_task = std::max(length / kMostTasks + 1, 4 * std::max(side, block));
  std::vector<Matrix> factors((length - 1) / per_task + 1, Matrix::Zero(side, side));
  ParallelBlocks(length, per_task, [&](Index first, Index size) {
    Matrix rows;
    for (Index at = first; at < first + size && context.Check().ok(); at += block) {
      const Index n = std::min(block, first + size - at);
      if (wide) {
        rows = x.middleCols(at, n).transpose();
      } else {
        rows = x.middleRows(at, n);
      }
      AddRowsToFactor(rows, factors[first / per_task]);
    }
  });
  for (size_t i = 1; i < factors.size() && context.Check().ok(); ++i) {
    AddRowsToFactor(factors[i], factors[0]);
  }
  RETURN_IF_ERROR(context.Check());
  return std::move(factors[0]);
}

}  // namespace leadline
