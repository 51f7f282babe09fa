#include "core/kernel/kernel.h"

#include <cmath>

#include "core/numeric/cholesky.h"
#include "tests/support/gradient_checker.h"
#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

using ::testing::HasSubstr;

absl::StatusOr<Kernel> Parsed(const std::string& formula) {
  return Kernel::Parse(formula, {{"a", false, 10, 2}, {"b b", false, 0, 1}, {"c", true}}, 1);
}

Vector Typical(const Kernel& kernel) {
  return Vector::NullaryExpr(kernel.parameters().size(),
                             [&](Index i) { return kernel.parameters()[i].typical; });
}

Matrix Gram(const Kernel& kernel, const Vector& values, const Matrix& points) {
  Matrix gram(points.rows(), points.rows());
  kernel.Evaluate(values, points, points, gram);
  return gram;
}

Matrix Points() {
  Matrix points = RandomMatrix(11, 3);
  points.col(2) = points.col(2).cwiseAbs().array().round();
  return points;
}

const std::vector<std::string>& Formulas() {
  static const std::vector<std::string> formulas = {
      "rbf()",
      "matern12",
      "matern32(a, c)",
      "matern52()",
      "rational_quadratic()",
      "periodic()",
      "linear()",
      "polynomial(degree=3)",
      "cosine()",
      "shifted(aligned=1)",
      "constant() + 2 * rbf(`b b`) * (linear(a, center=0) + periodic(a))"};
  return formulas;
}

TEST(Kernel, MatchesHandCalculationsInTheUsersUnits) {
  // In the user's units, a is 12 and 16. The categories differ.
  const Matrix points{{1, 0, 0}, {3, 0.25, 2}};
  const std::pair<const char*, double> cases[] = {
      {"rbf(lengthscale=[4, 0.25, 2], variance=3)", 3 * std::exp(-0.5 * 2.25)},
      {"rational_quadratic(a, lengthscale=2, alpha=2, variance=1)", 0.25},
      {"periodic('b b', period=1, lengthscale=1, variance=1)", std::exp(-1)},
      {"linear(a, c, lengthscale=1, center=0, offset=1, variance=1)", 193},
      {"polynomial(a, lengthscale=2, offset=0, variance=2) + 1", 19},
      {"rbf(a, gamma=0.125, variance=1)", std::exp(-2)},
      {"cosine(a, c, lengthscale=[4, 0.25], variance=1)", 12 / (5 * std::sqrt(32.0))},
      {"cosine('b b', variance=1)", 0},
      {"shifted(lengthscale=1, center=0, aligned=2, variance=1)", 2 * 192 + 1.5},
      {"matern12(a, lengthscale=4) * 5", 5 * std::exp(-1)}};
  for (const auto& [formula, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const Kernel kernel, Parsed(formula));
    EXPECT_NEAR(Gram(kernel, Typical(kernel), points)(0, 1), expected, 1e-13) << formula;
  }
}

TEST(Kernel, GradientsMatchDifferences) {
  const Matrix points = Points();
  const Matrix weights = RandomMatrix(11, 11, 1);
  for (const std::string& formula : Formulas()) {
    ASSERT_OK_AND_ASSIGN(const Kernel kernel, Parsed(formula));
    const Vector typical = Typical(kernel);
    const Vector free = Vector::NullaryExpr(
        typical.size(), [&](Index i) { return kernel.parameters()[i].fixed() ? 0.0 : 1.0; });
    const auto weighted = [&](const Vector& logarithms, Vector& gradient) {
      const Vector values = typical.array() * logarithms.cwiseProduct(free).array().exp();
      kernel.AddGradient(values, points, points, weights, gradient.setZero());
      gradient.array() *= free.array();
      return Gram(kernel, values, points).cwiseProduct(weights).sum();
    };
    EXPECT_LT(GradientError(weighted, 0.3 * RandomMatrix(typical.size(), 1), 1e-6), 1e-7)
        << formula;
  }
}

TEST(Kernel, IsACovarianceAndReadsItsOwnSpelling) {
  for (const std::string& formula : Formulas()) {
    SCOPED_TRACE(formula);
    ASSERT_OK_AND_ASSIGN(const Kernel kernel, Parsed(formula));
    const Matrix gram = Gram(kernel, Typical(kernel), Points());
    EXPECT_OK(Cholesky::Of(gram));
    EXPECT_TRUE(kernel.Diagonal(Typical(kernel), Points()).isApprox(gram.diagonal()));
    ASSERT_OK_AND_ASSIGN(const Kernel again, Parsed(kernel.Spelled(Typical(kernel))));
    EXPECT_TRUE(Gram(again, Typical(again), Points()).isApprox(gram, 1e-10));
  }
}

TEST(Kernel, PeriodicIsPositiveDefiniteInTwoInputs) {
  ASSERT_OK_AND_ASSIGN(const Kernel kernel, Parsed("periodic(period=[2.2, 1.1], lengthscale=1)"));
  EXPECT_EQ(Cholesky::Of(Gram(kernel, Typical(kernel), Matrix{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}))
                ->jitter(),
            0);
}

TEST(Kernel, ExplainsMistakes) {
  const std::pair<const char*, const char*> cases[] = {
      {"rbf() + matren52()",
       "at character 9: there is no kernel \"matren52\"; did you mean \"matern52\"?"},
      {"rbf(length_scale=1)", "did you mean \"lengthscale\"?"},
      {"rbf(z)", "there is no input \"z\""},
      {"rbf(a, a)", "named twice"},
      {"rbf(2)", "with its name"},
      {"rbf(variance=1, variance=2)", "given twice"},
      {"rbf(lengthscale=[1, 2])", "has 2 values, but needs 3"},
      {"rbf(lengthscale=-1)", "lengthscale is -1, but must be positive"},
      {"rbf(variance=between(2, 1))", "0 < low <= high"},
      {"polynomial(degree=2.5)", "a whole number from 1 to 10"},
      {"rbf(gamma=1, lengthscale=1)", "not both"},
      {"shifted(shift=2)", "less than the number of inputs, which is 2"},
      {"shifted(shift=1.5)", "a whole number"},
      {"periodic(c)", "have no period"},
      {"rbf() - linear()", "joined by + and *"}};
  for (const auto& [formula, error] : cases) {
    EXPECT_THAT(ErrorOf(Parsed(formula)), HasSubstr(error));
  }
}

}  // namespace
}  // namespace leadline
