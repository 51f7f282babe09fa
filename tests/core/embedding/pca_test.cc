#include <cmath>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/model/query.h"
#include "leadline/v1/embedding.pb.h"
#include "tests/support/random_matrix.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// One tensor column, with a row for each of the matrix's.
Table Spectra(const Matrix& rows) {
  const Matrix by_row = rows.transpose();
  return TableOf({{.name = "x",
                   .numbers = {by_row.data(), by_row.data() + by_row.size()},
                   .shape = {static_cast<int32_t>(rows.cols())}}});
}

absl::StatusOr<FitResult> Pca(const Table& table, int components, const char* solver = "auto") {
  v1::PcaOptions options;
  options.set_components(components);
  options.set_solver(solver);
  return FitTable(**FindAlgorithm("pca"), options, table, {});
}

std::vector<double> Scores(const FitResult& fit, const Table& table) {
  return NumbersIn(Predict(*fit.model, table, {}).value().table, "embedding");
}

const auto& Variances(const FitResult& fit) {
  return fit.version.report().tables().at("variance").columns(1).numbers();
}

TEST(Pca, MatchesAHandCalculationAtAnyOffset) {
  const Matrix line{{-3, -4}, {0, 0}, {3, 4}};
  for (const double shift : {0.0, 1e8, 1.7e9}) {
    for (const char* solver : {"svd", "covariance", "krylov"}) {
      const Table table = Spectra(line.array() + shift);
      ASSERT_OK_AND_ASSIGN(const FitResult fit, Pca(table, 1, solver));
      EXPECT_THAT(Scores(fit, table), Pointwise(DoubleNear(1e-12), {-5.0, 0.0, 5.0}));
      EXPECT_NEAR(Variances(fit)[0], 25, 1e-12);
    }
  }
}

TEST(Pca, SolversAgreeOnEveryShapeAtAnyThreadCount) {
  for (const auto& [rows, width] : {std::pair{8200, 7}, {300, 140}, {20, 2100}}) {
    const Table table = Spectra(RandomMatrix(rows, 3, 1) * RandomMatrix(3, width, 2) +
                                0.05 * RandomMatrix(rows, width, 3));
    const std::vector<double> exact = Scores(Pca(table, 3, "svd").value(), table);
    for (const char* solver : {"svd", "covariance", "krylov"}) {
      ASSERT_OK_AND_ASSIGN(const FitResult fit, Pca(table, 3, solver));
      EXPECT_THAT(Scores(fit, table), Pointwise(DoubleNear(1e-4), exact)) << solver;
      WithThreads(1,
                  [&] { EXPECT_TRUE(Pca(table, 3, solver)->model->Save() == fit.model->Save()); });
    }
  }
}

TEST(Pca, KeepsSmallAxesBesideAHugeColumn) {
  Matrix rows = RandomMatrix(20000, 8);
  rows.col(5) *= 1e10;
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Pca(Spectra(rows), 8));
  EXPECT_NEAR(Variances(fit)[1], 1, 0.06);
  EXPECT_NEAR(Variances(fit)[7], 1, 0.06);
}

TEST(Pca, EmbedsAMatrixOfZerosOrCopies) {
  for (const char* solver : {"svd", "covariance", "krylov"}) {
    for (const Matrix& rows :
         {Matrix(Matrix::Zero(100, 9)), Matrix(Matrix::Constant(3, 9, 14.62))}) {
      ASSERT_OK_AND_ASSIGN(const FitResult fit, Pca(Spectra(rows), 2, solver));
      EXPECT_THAT(Scores(fit, Spectra(rows)), Each(0));
    }
  }
}

TEST(Pca, RefusesMoreAxesThanTheDataHas) {
  EXPECT_THAT(ErrorOf(Pca(Spectra(RandomMatrix(9, 2)), 3)), HasSubstr("the data's 2 columns"));
}

}  // namespace
}  // namespace leadline
