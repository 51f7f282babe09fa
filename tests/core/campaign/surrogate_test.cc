#include <Eigen/LU>

#include "core/campaign/surrogate/evidence.h"
#include "core/campaign/surrogate/hyperparameter_sampler.h"
#include "core/campaign/surrogate/output_warp.h"
#include "core/campaign/surrogate/posterior.h"
#include "tests/support/gradient_checker.h"
#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline::campaign {
namespace {

// Two numbers, some of them out of bounds, a plain category, and one with distances between levels.
class SurrogateTest : public testing::Test {
 protected:
  static Matrix Points(Index count, uint64_t seed) {
    Matrix points = 0.5 + 0.35 * RandomMatrix(count, 4, seed).array();
    points.rightCols(2) = (3 * points.rightCols(2).array()).abs().floor();
    return points;
  }

  [[nodiscard]] Targets TargetsAt(double bend) const {
    const OutputWarp warp(readings, bend, 0.9);
    return {warp.values(), 0.01 * warp.slopes().cwiseAbs2(), warp.slopes().array().log().sum()};
  }

  [[nodiscard]] Posterior Fitted(Index count) const {
    return Posterior::Given(covariance, points.topRows(count), readings.head(count),
                            Vector::Constant(count, kNoise))
        .value();
  }

  static constexpr double kNoise = 0.01;
  std::shared_ptr<const Inputs> inputs = std::make_shared<Inputs>(Inputs{
      {},
      {.reach = 2},
      {.categorical = true},
      {.categorical = true, .level_gaps = std::make_shared<Matrix>(Matrix{{0, 0.4}, {0.4, 0}})}});
  Prior prior = Prior::ForReadings(*inputs, 0.7, 1);
  Vector coordinates = 0.7 * RandomMatrix(prior.size(), 1, 2);
  Covariance covariance{inputs, prior.Hyperparameters(coordinates)};
  Matrix points = Points(15, 0);
  Vector readings = RandomMatrix(15, 1, 1).array().sin().square();
};

TEST_F(SurrogateTest, EvidenceGradientMatchesDifferences) {
  Evidence evidence(inputs, prior, points, [&](double bend) { return TargetsAt(bend); });
  EXPECT_LT(GradientError([&](const Vector& x, Vector& gradient) { return evidence(x, gradient); },
                          coordinates),
            1e-5);
}

TEST_F(SurrogateTest, PosteriorMatchesTheTextbookFormulas) {
  const Matrix known = covariance.Embed(points);
  const Matrix asked = Points(6, 5);
  const Matrix cross = covariance.Between(covariance.Embed(asked), known);
  const Matrix inverse =
      (covariance.Between(known, known) + kNoise * Matrix::Identity(15, 15)).inverse();
  const Vector variances =
      covariance.variance() - (cross * inverse * cross.transpose()).diagonal().array();

  const Posterior posterior = Fitted(15);
  const Moments moments = posterior.At(asked);
  EXPECT_TRUE(moments.means.isApprox(cross * inverse * readings, 1e-9));
  EXPECT_TRUE(moments.deviations.cwiseAbs2().isApprox(variances, 1e-9));
  EXPECT_TRUE(posterior.JointCovariance(asked).diagonal().isApprox(variances, 1e-7));
}

TEST_F(SurrogateTest, LocalGradientsMatchDifferences) {
  const Posterior posterior = Fitted(15);
  const Vector point = Eigen::Vector4d(0.3, 0.8, 1, 0);
  const LocalMoments local = posterior.Near(point);
  for (const Index axis : {0, 1}) {
    const Vector step = 1e-6 * Vector::Unit(4, axis);
    const Moments above = posterior.At((point + step).transpose());
    const Moments below = posterior.At((point - step).transpose());
    EXPECT_NEAR(local.mean, above.means[0], 1e-4);
    EXPECT_NEAR(local.mean_gradient[axis], (above.means[0] - below.means[0]) / 2e-6, 1e-6);
    EXPECT_NEAR(local.deviation_gradient[axis], (above.deviations[0] - below.deviations[0]) / 2e-6,
                1e-6);
  }
}

TEST_F(SurrogateTest, LeavingOutAndAssumingMatchFittingAgain) {
  Posterior without_last = Fitted(14);
  const Moments predicted = without_last.At(points.row(14));
  const double spread = std::sqrt(std::pow(predicted.deviations[0], 2) + kNoise);
  const Moments left_out = Fitted(15).LeaveOneOut();
  EXPECT_NEAR(left_out.means[14], predicted.means[0], 1e-9);
  EXPECT_NEAR(left_out.deviations[14], spread, 1e-9);

  const double surprise = (readings[14] - predicted.means[0]) / spread;
  EXPECT_NEAR(without_last.Assume(points.row(14), surprise, kNoise), readings[14], 1e-9);
  EXPECT_TRUE(
      without_last.At(Points(6, 5)).means.isApprox(Fitted(15).At(Points(6, 5)).means, 1e-9));
}

TEST_F(SurrogateTest, DrawsOfWhatTheDataCannotSeeFollowTheTemperedPrior) {
  // One result says nothing of lengthscales.
  Evidence evidence(inputs, prior, points.topRows(1),
                    [](double) { return Targets{Vector::Zero(1), Vector::Zero(1)}; });
  std::vector<Vector> draws(12, Vector::Zero(prior.size()));
  Random random(0);
  const Context context;
  CutOff cut_off(context);
  double squares = 0;
  constexpr int kRounds = 300;
  for (int round = 0; round < kRounds; ++round) {
    MoveDraws(evidence, draws, 1, random, cut_off);
    for (const Vector& draw : draws) {
      squares += draw.segment(kScalarSlots, 4).squaredNorm() / (4 * 12 * kRounds);
    }
  }
  EXPECT_NEAR(squares, kDrawTemperature, 0.1 * kDrawTemperature);
}

TEST(OutputWarp, IsIncreasingAndInvertibleWithAWildReading) {
  const Vector values = Eigen::Vector<double, 8>(9.1, 9.5, 8.7, 9.9, 950, 9.2, 9.4, -3000);
  const OutputRange range(values);
  EXPECT_TRUE(range.Wild(950) && range.Wild(-3000) && !range.Wild(9.9));
  EXPECT_GT(range(9.9) - range(8.7), 0.05);
  for (const double bend : {-2.0, 0.0, 6.0}) {
    const OutputWarp warp(values.unaryExpr(range), bend, 0.9);
    double last = -HUGE_VAL;
    for (const double value : {-5000.0, -3000.0, 0.0, 9.3, 20.0, 950.0, 2000.0}) {
      const double warped = warp(range(value));
      EXPECT_GT(warped, std::exchange(last, warped));
      EXPECT_NEAR(range.Inverse(warp.Inverse(warped)), value, 1e-3);
    }
  }
}

}  // namespace
}  // namespace leadline::campaign
