#include "core/campaign/acquisition/gain.h"

#include <gmock/gmock.h>

#include "tests/support/random_matrix.h"

namespace leadline::campaign {
namespace {

// The volume that `point` newly dominates below `reference`, by inclusion and exclusion.
double Improvement(const Vector& point, const Matrix& front, const Vector& reference) {
  double volume = 0;
  for (unsigned subset = 0; subset < 1U << front.rows(); ++subset) {
    Vector corner = point;
    double sign = 1;
    for (unsigned row = 0; row < front.rows(); ++row) {
      if ((subset >> row) & 1U) {
        corner = corner.cwiseMax(front.row(row).transpose());
        sign = -sign;
      }
    }
    volume += sign * (reference - corner).cwiseMax(0).prod();
  }
  return volume;
}

TEST(Gain, MatchesSimulationFromOneToFourObjectives) {
  for (const Index objectives : {1, 2, 3, 4}) {
    for (const bool targeted : {false, true}) {
      std::vector<Loss> losses(objectives);
      losses[0].target = targeted ? std::optional(0.3) : std::nullopt;
      const Matrix front = 0.4 + 0.6 * RandomMatrix(4, objectives, objectives).array().abs();
      const Vector reference = Vector::Constant(objectives, 1.5);
      const std::vector<Gaussian> beliefs(objectives, {0.6, 0.4});

      constexpr int kDraws = 20000;
      Matrix draws = 0.6 + 0.4 * RandomMatrix(objectives, kDraws).array();
      draws.row(0) = draws.row(0).unaryExpr(losses[0]);
      double simulated = 0;
      for (Index i = 0; i < kDraws; ++i) {
        simulated += Improvement(draws.col(i), front, reference) / kDraws;
      }
      const Gain gain(losses, front, reference, Vector::Ones(objectives));
      EXPECT_NEAR(std::exp(gain.Log(beliefs)), simulated, 0.04 * simulated)
          << objectives << targeted;
    }
  }
}

TEST(Gain, StaysOrderedFarIntoTheTail) {
  for (const Index objectives : {1, 2, 6}) {
    const Gain gain(std::vector<Loss>(objectives), Matrix::Zero(1, objectives),
                    Vector::Ones(objectives), Vector::Ones(objectives));
    const auto at = [&](double mean) {
      return gain.Log(std::vector<Gaussian>(objectives, {mean, 0.2}));
    };
    EXPECT_GT(at(-0.1), at(0.5));
    EXPECT_GT(at(3), at(4));
    EXPECT_TRUE(std::isfinite(at(4)));
  }
}

TEST(LogChanceBetween, MatchesTables) {
  EXPECT_NEAR(std::exp(LogChanceBetween({10, 2}, 8, 12)), 0.682689492, 1e-9);
  EXPECT_NEAR(std::exp(LogChanceBetween({0, 1}, 2, HUGE_VAL)), 0.022750132, 1e-9);
  EXPECT_NEAR(LogChanceBetween({0, 1}, 10, 50), std::log(7.619853e-24), 1e-6);
}

TEST(Pareto, FrontsAndTheirBalance) {
  const Matrix losses{{3, 3}, {0, 9}, {4, 4}, {9, 0}, {3, 3}, {3, 5}};
  EXPECT_THAT(ParetoRows(losses), testing::ElementsAre(1, 0, 4, 3));
  EXPECT_THAT(LeadingRows(losses, 2), testing::ElementsAre(1, 3));
  EXPECT_EQ(MostBalancedRow(losses), 0);
}

}  // namespace
}  // namespace leadline::campaign
