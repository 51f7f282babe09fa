#include "core/formula/expression.h"

#include <cmath>

#include "tests/support/gradient_checker.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

using testing::HasSubstr;

absl::StatusOr<Expression> Bound(const std::string& source) {
  ASSIGN_OR_RETURN(const Formula formula, ParseFormula(source));
  return Expression::Bind(
      formula, {{"a"}, {"b"}, {"Temp (°C)"}, {"first", {"THF", "DMF"}}, {"second", {"DMF", "7"}}});
}

Vector Settings() { return Eigen::Vector<double, 5>(0.1, 0.2, 80, 1, 0); }

TEST(Expression, ValuesMatchHandCalculations) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"1 - a - b + 2 * 3 ^ 2", 18.7},
      {"`Temp (°C)` / -4", -20},
      {"min(a, b) + max([a, b, 1]) + sum(a, b)", 1.4},
      {"count_nonzero(a, a - a, b) + (a > 0) + (b > 1)", 3},
      {"log10(100) + log(exp(1)) + sqrt(4) + abs(-1) + sin(pi / 2) + cos(0)", 8},
      {"a + b == 0.3 and a + b <= 0.3 and not a + b > 0.3", 1},
      {"exp(lgamma(5))", 24},
      {"a + b - 0.3 == 0", 1},
      {"a + b == 0.300001", 0},
      {"a < b < 0.15", 0},
      {"first == 'DMF' and first == second", 1},
      {"first in ['THF'] or second == 7 or 'DMF' != first", 0},
      {"a not in [0.2, 0.3]", 1},
      {"sqrt(-1) <= 1 or 1 / 0 == 5", 0},
  };
  for (const auto& [source, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const Expression expression, Bound(source));
    Expression::Values values;
    EXPECT_NEAR(expression.Evaluate(Settings(), 1e-12, values), expected, 1e-12) << source;
  }
}

TEST(Expression, GradientMatchesDifferences) {
  ASSERT_OK_AND_ASSIGN(const Expression expression,
                       Bound("a ^ b - sqrt(a) / cos(b) * log(`Temp (°C)`) + max(a, sin(b)) * "
                             "exp(abs(-a)) + log10(b) + lgamma(a)"));
  const auto objective = [&](const Vector& x, Vector& gradient) {
    Expression::Values values;
    const double value = expression.Evaluate(x, 0, values);
    gradient.setZero();
    expression.AddGradient(expression.root(), values, 1, gradient);
    return value;
  };
  EXPECT_LT(GradientError(objective, Settings()), 1e-7);
}

TEST(Expression, MistakesAreExplained) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a + frist", "character 5: unknown name \"frist\"; did you mean \"first\"?"},
      {"first + 1", "is a category, not a number"},
      {"first == 'thf'", "has no level \"thf\"; did you mean \"THF\"?"},
      {"first == THF", "in quotes"},
      {"'Temp (°C)' < 5", "backticks"},
      {"sqr(a)", "did you mean \"sqrt\"?"},
      {"sqrt(a, b)", "takes one argument"},
      {"a and b", "take conditions"},
  };
  for (const auto& [source, message] : cases) {
    EXPECT_THAT(ErrorOf(Bound(source)), HasSubstr(message)) << source;
  }
}

}  // namespace
}  // namespace leadline
