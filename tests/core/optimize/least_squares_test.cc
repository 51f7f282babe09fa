#include "core/optimize/least_squares.h"

#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

// Rosenbrock's curved valley, whose floor is at (1, 1).
class Valley : public LeastSquares {
 public:
  Vector Residuals(const Vector& x) override {
    return Eigen::Vector2d(100 * (x[1] - x[0] * x[0]), 1 - x[0]);
  }
  Vector Pull(const Vector& x, const Vector& v) override { return Jacobian(x).transpose() * v; }
  absl::StatusOr<Matrix> Gram(const Vector& x) override {
    Matrix both(2, 3);
    both << Jacobian(x), Residuals(x);
    return Matrix(both.transpose() * both);
  }

 private:
  static Matrix Jacobian(const Vector& x) { return Matrix{{-200 * x[0], 100}, {-1, 0}}; }
};

TEST(LevenbergMarquardt, FollowsANarrowValleyDownhillAndStopsAtItsFloor) {
  Valley valley;
  LevenbergMarquardt marquardt;
  Vector x = Eigen::Vector2d(-1.2, 1);
  int steps = 0;
  for (double last = INFINITY; steps < 100; ++steps) {
    ASSERT_OK_AND_ASSIGN(const std::optional<double> value,
                         marquardt.Step(valley, x, Eigen::Vector2d(1, 3)));
    if (!value) {
      break;
    }
    EXPECT_LT(*value, last);
    last = *value;
  }
  EXPECT_LT(steps, 40);
  EXPECT_LT((x - Vector::Ones(2)).norm(), 1e-12);
}

}  // namespace
}  // namespace leadline
