#include "core/generative/noise_schedule.h"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>
#include <numbers>

namespace leadline::generative {
namespace {

using enum NoiseSchedule::Kind;

double Kept(const NoiseSchedule& schedule, int timestep) {
  const double signal = schedule.at(timestep).signal;
  return signal * signal;
}

TEST(NoiseSchedule, TheLinearOneIsThatOfHoJainAndAbbeel) {
  const NoiseSchedule schedule(kLinear, 1000, 1);
  // From numpy.cumprod(1 - numpy.linspace(1e-4, 0.02, 1000)).
  EXPECT_NEAR(Kept(schedule, 1), 0.9999, 1e-6);
  EXPECT_NEAR(Kept(schedule, 500), 0.0785872, 1e-6);
  EXPECT_NEAR(Kept(schedule, 1000), 4.03583e-5, 1e-9);
}

TEST(NoiseSchedule, TheCosineOneFollowsItsFormula) {
  const NoiseSchedule schedule(kCosine, 1000, 1);
  const auto f = [](double t) {
    return std::pow(std::cos((t / 1000 + 0.008) / 1.008 * std::numbers::pi / 2), 2);
  };
  for (const int t : {0, 1, 250, 500, 999}) {
    EXPECT_NEAR(Kept(schedule, t), f(t) / f(0), 1e-6) << t;
  }
  EXPECT_NEAR(Kept(schedule, 1000) / Kept(schedule, 999), 0.001, 1e-8);
}

TEST(NoiseSchedule, TheScaleMultipliesTheRatioOfNoiseToSignal) {
  const Level plain = NoiseSchedule(kCosine, 100, 1).at(30);
  const Level scaled = NoiseSchedule(kCosine, 100, 4).at(30);
  EXPECT_NEAR(scaled.noise / scaled.signal, 4 * plain.noise / plain.signal, 1e-5);
  EXPECT_NEAR(std::hypot(scaled.noise, scaled.signal), 1, 1e-6);
}

TEST(NoiseSchedule, AStochasticStepIsThePosteriorOfTheForwardProcess) {
  const NoiseSchedule schedule(kLinear, 100, 1);
  const std::vector<ReverseStep> path = schedule.Path(100, true);
  for (int t = 100; t > 0; --t) {
    const ReverseStep& step = path[100 - t];
    const double kept = Kept(schedule, t);
    const double before = Kept(schedule, t - 1);
    const double beta = 1 - kept / before;
    EXPECT_EQ(step.from, t);
    EXPECT_NEAR(step.noisy, std::sqrt(1 - beta) * (1 - before) / (1 - kept), 1e-4);
    EXPECT_NEAR(step.estimate + step.earlier_estimate, std::sqrt(before) * beta / (1 - kept), 1e-4);
    EXPECT_NEAR(step.fresh * step.fresh, beta * (1 - before) / (1 - kept), 1e-4);
  }
}

TEST(NoiseSchedule, EveryPathFallsFromTheLastTimestepToTheCleanRow) {
  for (const auto kind : {kLinear, kCosine}) {
    for (int steps = 1; steps <= 50; ++steps) {
      int above = 51;
      const std::vector<ReverseStep> path = NoiseSchedule(kind, 50, 50).Path(steps, steps % 2 == 0);
      for (const ReverseStep& step : path) {
        EXPECT_LT(step.from, above);
        above = step.from;
        EXPECT_TRUE(std::isfinite(step.noisy + step.estimate + step.earlier_estimate + step.fresh));
      }
      EXPECT_EQ(path.front().from, 50);
      EXPECT_EQ(path.back().estimate, 1);
      EXPECT_EQ(std::abs(path.back().noisy) + path.back().fresh, 0);
    }
  }
}

// The deviation of what a path makes, if the data is normal and the denoiser is perfect. Each step
// is then linear in the noisy value and the earlier estimate, so their covariance can be followed.
double DeviationMade(const NoiseSchedule& schedule, int steps, bool stochastic, double deviation) {
  Eigen::Matrix2d covariance{{1, 0}, {0, 0}};
  for (const ReverseStep& step : schedule.Path(steps, stochastic)) {
    const auto [signal, noise] = schedule.at(step.from);
    const double variance = deviation * deviation;
    const double slope = signal * variance / (signal * signal * variance + noise * noise);
    const Eigen::Matrix2d map{{step.noisy + step.estimate * slope, step.earlier_estimate},
                              {slope, 0}};
    covariance = map * covariance * map.transpose();
    covariance(0, 0) += step.fresh * step.fresh;
  }
  return std::sqrt(covariance(0, 0));
}

TEST(NoiseSchedule, FortyStepsKeepTheSpreadOfWideAndNarrowNormals) {
  for (const auto kind : {kLinear, kCosine}) {
    const NoiseSchedule schedule(kind, 1000, 0.5);
    for (const double deviation : {2.0, 1.0, 0.3, 0.05}) {
      EXPECT_NEAR(DeviationMade(schedule, 40, false, deviation) / deviation, 1, 0.03) << deviation;
      EXPECT_NEAR(DeviationMade(schedule, 40, true, deviation) / deviation, 1, 0.07) << deviation;
    }
  }
}

}  // namespace
}  // namespace leadline::generative
