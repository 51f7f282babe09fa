#include "core/optimize/lbfgs.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/gradient_checker.h"
#include "tests/support/random_matrix.h"

namespace leadline {
namespace {

double Rosenbrock(const Vector& x, Vector& gradient) {
  const double valley = x[1] - x[0] * x[0];
  gradient << -400 * x[0] * valley - 2 * (1 - x[0]), 200 * valley;
  return 100 * valley * valley + (1 - x[0]) * (1 - x[0]);
}

LbfgsSummary Unbounded(Objective objective, const Vector& start, const LbfgsOptions& options = {}) {
  const Vector far = Vector::Constant(start.size(), INFINITY);
  return MinimizeLbfgs(objective, start, -far, far, options);
}

TEST(GradientError, TellsRightFromWrong) {
  const Vector x{{-1.2, 1}};
  EXPECT_LT(GradientError(Rosenbrock, x), 1e-8);
  EXPECT_GT(GradientError([](const Vector& at, Vector& g) { return 2 * Rosenbrock(at, g); }, x),
            0.4);
}

TEST(Lbfgs, FollowsRosenbrocksValley) {
  const LbfgsSummary summary = Unbounded(Rosenbrock, Vector{{-1.2, 1}});
  EXPECT_EQ(summary.end, LbfgsEnd::kConverged);
  EXPECT_LT((summary.x - Vector::Ones(2)).norm(), 1e-5);
  EXPECT_LT(summary.evaluations, 60);
}

TEST(Lbfgs, MeetsTheOptimalityConditionsOnRandomBoxedQuadratics) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Index n = 1 + seed % 20;
    const Matrix root = RandomMatrix(n + 1, n, seed);
    const Matrix hessian = root.transpose().lazyProduct(root);
    const Vector centre = 2 * RandomMatrix(n, 1, seed + 1000);
    const auto bowl = [&](const Vector& x, Vector& gradient) {
      EXPECT_LE(x.cwiseAbs().maxCoeff(), 1);
      gradient = hessian.lazyProduct(x - centre);
      return 0.5 * gradient.dot(x - centre);
    };
    const LbfgsSummary summary =
        MinimizeLbfgs(bowl, RandomMatrix(n, 1, seed + 2000), -Vector::Ones(n), Vector::Ones(n));
    EXPECT_EQ(summary.end, LbfgsEnd::kConverged);
    EXPECT_LT(summary.evaluations, 100);
    Vector gradient(n);
    bowl(summary.x, gradient);
    EXPECT_LT(((summary.x - gradient).cwiseMax(-1).cwiseMin(1) - summary.x).norm(), 2e-3);
  }
}

TEST(Lbfgs, EndsExactlyOnABoundAndLeavesAFixedVariableAlone) {
  const LbfgsSummary summary =
      MinimizeLbfgs(Rosenbrock, Vector{{0, 0}}, Vector{{-3.07596, 2}}, Vector{{0.32121, 2}});
  EXPECT_EQ(summary.x, (Vector{{0.32121, 2}}));
}

TEST(Lbfgs, StepsBackFromWhereTheFunctionIsUndefined) {
  const auto barrier = [](const Vector& x, Vector& gradient) {
    gradient[0] = 100 - 1 / x[0];
    return 100 * x[0] - std::log(x[0]);
  };
  EXPECT_NEAR(Unbounded(barrier, Vector{{0.5}}).x[0], 0.01, 1e-6);
  EXPECT_EQ(Unbounded(barrier, Vector{{-1.0}}).end, LbfgsEnd::kStalled);
}

TEST(Lbfgs, TakesNewtonsStepWhenGivenTheCurvature) {
  const auto bowl = [](const Vector& x, Vector& gradient) {
    gradient << 1000 * x[0], x[1];
    return 0.5 * gradient.dot(x);
  };
  const Matrix inverse_hessian{{0.001, 0}, {0, 1}};
  const LbfgsSummary summary =
      Unbounded(bowl, Vector{{3, 4}}, {.inverse_hessian = inverse_hessian});
  EXPECT_EQ(summary.evaluations, 2);
  EXPECT_LT(summary.x.norm(), 1e-12);
}

TEST(Lbfgs, SaysWhyItEnded) {
  const Vector start{{-1.2, 1}};
  EXPECT_EQ(Unbounded(Rosenbrock, start, {.max_iterations = 3}).end, LbfgsEnd::kOutOfBudget);
  EXPECT_EQ(Unbounded(Rosenbrock, start, {.max_evaluations = 5}).evaluations, 5);
  EXPECT_EQ(Unbounded(Rosenbrock, start, {.keep_going = [](int i, double) { return i < 2; }}).end,
            LbfgsEnd::kStopped);
  const auto uphill = [](const Vector& x, Vector& gradient) { return -Rosenbrock(x, gradient); };
  EXPECT_EQ(Unbounded(uphill, start).end, LbfgsEnd::kStalled);
}

}  // namespace
}  // namespace leadline
