#include "core/numeric/cholesky.h"

#include <cmath>

#include "core/base/parallel.h"
#include "core/numeric/blas.h"
#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

using ::testing::HasSubstr;

Matrix Product(const Matrix& a, const Matrix& b, Transposed transposed = Transposed::kNeither) {
  Matrix result(a.rows(), transposed == Transposed::kRight ? b.rows() : b.cols());
  Multiply(a, b, transposed, result);
  return result;
}

Matrix RandomCovariance(Index n) {
  const Matrix root = RandomMatrix(n, n, n);
  return Product(root, root, Transposed::kRight) / n + Matrix::Identity(n, n);
}

TEST(Blas, PassesItsOwnCheck) { EXPECT_OK(InitializeBlas()); }

TEST(Cholesky, MatchesAHandCalculation) {
  ASSERT_OK_AND_ASSIGN(const Cholesky factor,
                       Cholesky::Of(Matrix{{4, NAN, NAN}, {12, 37, NAN}, {-16, -43, 98}}));
  EXPECT_EQ(factor.lower(), (Matrix{{2, 0, 0}, {6, 1, 0}, {-8, 5, 3}}));
  EXPECT_NEAR(factor.LogDeterminant(), std::log(36), 1e-14);
  EXPECT_EQ(factor.jitter(), 0);
}

TEST(Cholesky, FactorsSolvesAndInvertsAtEverySize) {
  for (const Index n : {0, 1, 2, 3, 4, 5, 7, 12, 13, 22, 27, 50, 131, 300, 301, 384, 499}) {
    SCOPED_TRACE(n);
    const Matrix a = RandomCovariance(n);
    ASSERT_OK_AND_ASSIGN(const Cholesky factor, Cholesky::Of(a));
    EXPECT_LT((Product(factor.lower(), factor.lower(), Transposed::kRight) - a).norm(), 1e-11);
    EXPECT_LT((Product(a, factor.Inverse()) - Matrix::Identity(n, n)).norm(), 1e-11);
    const Vector b = RandomMatrix(n, 1);
    EXPECT_LT((Product(a, factor.Solve(b)) - b).norm(), 1e-11);
    for (const Index columns : {0, 1, 7, 97}) {
      Matrix x = RandomMatrix(n, columns);
      factor.SolveLowerInPlace(x);
      EXPECT_LT((Product(factor.lower(), x) - RandomMatrix(n, columns)).norm(), 1e-11);
    }
  }
}

TEST(Cholesky, IsTheSameAtAnyThreadCount) {
  const Matrix a = RandomCovariance(500);
  Matrix alone;
  WithThreads(1, [&] { alone = Cholesky::Of(a)->Inverse(); });
  EXPECT_TRUE(alone == Cholesky::Of(a)->Inverse());
}

TEST(Cholesky, AddsJitterInProportionToASingularMatrix) {
  for (const Index n : {2, 400}) {
    for (const double scale : {3e-20, 0.7, 1e20}) {
      ASSERT_OK_AND_ASSIGN(const Cholesky factor, Cholesky::Of(Matrix::Constant(n, n, scale)));
      EXPECT_NEAR(factor.jitter() / scale, 1e-10, 1e-20);
    }
  }
}

TEST(Cholesky, RefusesWhatJitterCannotMend) {
  EXPECT_THAT(ErrorOf(Cholesky::Of(Matrix{{1, 2}, {2, 1}})), HasSubstr("not positive definite"));
  EXPECT_THAT(ErrorOf(Cholesky::Of(Matrix{{1, 0}, {NAN, 1}})), HasSubstr("not finite"));
  EXPECT_THAT(ErrorOf(Cholesky::Of(Matrix{{1, 0}, {0, INFINITY}})), HasSubstr("not finite"));
}

TEST(Cholesky, CanBeCancelled) {
  const Context cancelled{.cancelled = [] { return true; }};
  const Matrix a = RandomCovariance(400);
  EXPECT_TRUE(absl::IsCancelled(Cholesky::Of(a, cancelled).status()));
  EXPECT_TRUE(absl::IsCancelled(Cholesky::Of(a)->Inverse(cancelled).status()));
}

}  // namespace
}  // namespace leadline
