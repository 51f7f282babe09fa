#include "core/campaign/surrogate/evidence.h"

#include <cmath>
#include <limits>

#include "core/numeric/cholesky.h"

namespace leadline::campaign {
namespace {

// Keeps the covariance well conditioned when results crowd together.
constexpr double kLeastNoise = 1e-7;

// The priors are normal, on logarithms. They were chosen by factorial experiments on the standard
// and varied suites of tests/bench/campaigns.

// With four inputs, a lengthscale is about this share of a range. Distances grow with the number of
// inputs, and so must lengthscales (Hvarfner et al., 2024), but more slowly than its root, since
// the more inputs there are, the more of them are idle.
constexpr double kLengthscale = 0.42;
constexpr double kLengthscaleGrowth = 0.4;
constexpr double kSharedSd = 0.5;
constexpr double kLengthscaleSd = 0.7;
constexpr double kLengthscaleSkew = 0.35;
// An input is seldom more than ten times as quick at one end as at the other.
constexpr double kInputBendSd = 1.1;

// Until the results say otherwise, most of the variance is smooth, a fifth is additive, and little
// is rough.
constexpr double kSmoothMean = 0.2;
constexpr double kSmoothSd = 1.3;
constexpr double kRoughMean = -2.4;
constexpr double kRoughSd = 1.5;
constexpr double kAdditiveMean = -1.2;
constexpr double kAdditiveSd = 1.5;

// One input's own effect can be resolved more finely than a joint one.
constexpr double kRoughScaleMean = 0.5;
constexpr double kAdditiveScaleMean = -0.6;
constexpr double kTermScaleSd = 0.4;

// From a simulation's none to half the variance, within about one and a half deviations.
constexpr double kNoiseMean = -5;
constexpr double kNoiseSd = 3;

}  // namespace

Vector Targets::Variances(const Vector& hyperparameters) const {
  return known_variances.array() + kLeastNoise + std::exp(hyperparameters[kNoiseVariance]);
}

Prior::Prior(const Inputs& inputs)
    : mean_(Vector::Zero(SlotCount(std::ssize(inputs)))), deviation_(mean_), skew_(mean_) {
  const Index count = std::ssize(inputs);
  Set(kSharedScale, std::log(kLengthscale * std::pow(count / 4.0, kLengthscaleGrowth)), kSharedSd);
  for (Index j = 0; j < count; ++j) {
    Set(kScalarSlots + j, 0, kLengthscaleSd);
    skew_[kScalarSlots + j] = kLengthscaleSkew;
  }
}

Prior Prior::ForReadings(const Inputs& inputs, double output_bend, double bend_deviation) {
  Prior prior(inputs);
  prior.Set(kSmoothVariance, kSmoothMean, kSmoothSd);
  prior.Set(kRoughVariance, kRoughMean, kRoughSd);
  prior.Set(kAdditiveVariance, kAdditiveMean, kAdditiveSd);
  prior.Set(kRoughScale, kRoughScaleMean, kTermScaleSd);
  prior.Set(kAdditiveScale, kAdditiveScaleMean, kTermScaleSd);
  prior.Set(kNoiseVariance, kNoiseMean, kNoiseSd);
  prior.Set(kOutputBend, output_bend, bend_deviation);
  prior.deviation_.tail(std::ssize(inputs)).setConstant(kInputBendSd);
  return prior;
}

Prior Prior::ForFeasibility(const Inputs& inputs) {
  // The link's own noise has variance 1, so these say that failure is nearly certain where it
  // occurs.
  Prior prior(inputs);
  prior.Set(kNoiseVariance, std::log(kLeastNoise), 0);
  prior.Set(kSmoothVariance, 4, 2);
  prior.Set(kRoughVariance, 3, 2);
  prior.Set(kAdditiveVariance, 4, 2);
  return prior;
}

void Prior::Set(Index slot, double mean, double deviation) {
  mean_[slot] = mean;
  deviation_[slot] = deviation;
}

Vector Prior::Hyperparameters(const Vector& coordinates) const {
  const auto z = coordinates.array();
  return mean_.array() + deviation_.array() * z + skew_.array() * z.max(0).square();
}

Vector Prior::Slopes(const Vector& coordinates) const {
  return deviation_.array() + 2 * skew_.array() * coordinates.array().max(0);
}

Evidence::Evidence(std::shared_ptr<const Inputs> inputs, Prior prior, Matrix points,
                   TargetsOf targets_of)
    : inputs_(std::move(inputs)),
      prior_(std::move(prior)),
      points_(std::move(points)),
      targets_of_(std::move(targets_of)) {}

double Evidence::operator()(const Vector& coordinates, Vector& gradient) {
  const Vector hyperparameters = prior_.Hyperparameters(coordinates);
  const Covariance covariance(inputs_, hyperparameters);
  const Targets targets = targets_of_(hyperparameters[kOutputBend]);
  const Vector variances = targets.Variances(hyperparameters);
  Matrix matrix = covariance.Among(points_, pairs_);
  matrix.diagonal() += variances;
  const absl::StatusOr<Cholesky> factor = Cholesky::Of(matrix);
  if (!factor.ok()) {
    return std::numeric_limits<double>::infinity();
  }
  const Vector solved = factor->Solve(targets.values);

  // The derivative of the result with respect to each entry of the covariance.
  Matrix weights = factor->Inverse();
  weights.noalias() -= solved * solved.transpose();
  weights *= 0.5;
  gradient = covariance.Gradient(points_, weights, pairs_);
  gradient[kNoiseVariance] = std::exp(hyperparameters[kNoiseVariance]) * weights.trace();

  // The targets are cheap, so their change with the bend is found by a difference.
  constexpr double kNudge = 1e-6;
  const Targets nudged = targets_of_(hyperparameters[kOutputBend] + kNudge);
  gradient[kOutputBend] = (solved.dot(nudged.values - targets.values) +
                           weights.diagonal().dot(nudged.Variances(hyperparameters) - variances) -
                           (nudged.log_jacobian - targets.log_jacobian)) /
                          kNudge;

  gradient = gradient.cwiseProduct(prior_.Slopes(coordinates)) + coordinates;
  return 0.5 * (solved.dot(targets.values) + factor->LogDeterminant() + coordinates.squaredNorm()) -
         targets.log_jacobian;
}

}  // namespace leadline::campaign
