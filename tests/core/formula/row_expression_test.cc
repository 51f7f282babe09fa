#include "core/formula/row_expression.h"

#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

TEST(RowExpression, AgreesWithOneRowAtATime) {
  Matrix rows = RandomMatrix(301, 2).cwiseAbs();
  rows(0, 0) = 0;
  rows.col(1) = (rows.col(1).array() > 1).cast<double>();
  const Vector weights = RandomMatrix(301, 1, 5).cwiseAbs();
  const Eigen::Vector2d shared(0.7, 1.9);
  for (const char* source :
       {"-log(b) - ((x - a) / b)^2 / 2", "a * log(b + x) - exp(-a * x) * x / (b + 1) + a / (1 + x)",
        "(kind == 'on') * lgamma(x + a) + (x > a) * b - (x / b)^a",
        "sqrt(a * x) + abs(x - a) * sin(b * x)", "max(x * b, a, a) - min(x, b) + (a < x < b)",
        "a * b", "x", "a"}) {
    ASSERT_OK_AND_ASSIGN(const Expression expression,
                         Expression::Parse(source, {{"x"}, {"kind", {"off", "on"}}, {"a"}, {"b"}}));
    Vector values(rows.rows());
    Vector slope = Vector::Zero(4);
    for (Index row = 0; row < rows.rows(); ++row) {
      Expression::Values nodes;
      values[row] = expression.Evaluate(
          Eigen::Vector4d(rows(row, 0), rows(row, 1), shared[0], shared[1]), 0, nodes);
      expression.AddGradient(expression.root(), nodes, weights[row], slope);
    }
    RowExpression together(expression, 2, shared);
    Vector gradient = Vector::Zero(2);
    EXPECT_LT((together.Evaluate(rows) - values).norm(), 1e-12) << source;
    EXPECT_NEAR(together.Sum(rows, weights, gradient), weights.dot(values), 1e-10) << source;
    EXPECT_LT((gradient - slope.tail(2)).norm(), 1e-10) << source;
  }
}

}  // namespace
}  // namespace leadline
