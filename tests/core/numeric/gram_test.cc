#include "core/numeric/gram.h"

#include <gtest/gtest.h>

#include "core/numeric/decompositions.h"
#include "tests/support/random_matrix.h"

namespace leadline {
namespace {

TEST(Gram, AddsTheLowerTriangleAloneAtAnySize) {
  for (const Index rows : {0, 1, 4, 39}) {
    for (const Index columns : {1, 2, 5, 12, 13, 170}) {
      const Matrix whole = RandomMatrix(rows + 1, columns);
      const auto a = whole.bottomRows(rows);
      Matrix gram = Matrix::Ones(columns, columns);
      AddGram(a, gram);
      const Matrix expected = Matrix(a.transpose().lazyProduct(a)).triangularView<Eigen::Lower>();
      EXPECT_LT((gram.array() - 1 - expected.array()).abs().maxCoeff(), 1e-12);
    }
  }
}

TEST(Gram, IsTheSameFromAStreamOfBlocks) {
  for (const auto& [rows, width] : {std::pair{1, 3}, {9001, 5}, {700, 170}}) {
    const Matrix a = RandomMatrix(rows, width);
    const auto fill = [&](Index begin, MatrixView block, const MatrixView& /*sum*/) {
      block = a.middleRows(begin, block.rows());
    };
    const Matrix expected = Matrix(a.transpose().lazyProduct(a)).triangularView<Eigen::Lower>();
    EXPECT_LT((StreamedGram(rows, width, {}, fill).value() - expected).norm(), 1e-9);
  }
}

TEST(Gram, IsKeptByAFactorThatGrowsABlockAtATime) {
  const Matrix a = RandomMatrix(30, 11);
  Matrix rows = a;
  Matrix factor = Matrix::Zero(11, 11);
  AddRowsToFactor(rows.topRows(3), factor);
  AddRowsToFactor(rows.bottomRows(27), factor);
  EXPECT_TRUE(factor.isUpperTriangular(0));
  EXPECT_LT((factor.transpose().lazyProduct(factor) - a.transpose().lazyProduct(a)).norm(), 1e-12);
}

}  // namespace
}  // namespace leadline
