// Surrogate::Fit and Surrogate::Save.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/campaign/surrogate/evidence.h"
#include "core/campaign/surrogate/hyperparameter_sampler.h"
#include "core/campaign/surrogate/outliers.h"
#include "core/campaign/surrogate/surrogate.h"

namespace leadline::campaign {
namespace {

// The prior on the output's bend leans only a little toward evening out the readings, since a
// strong bend magnifies the noise among the best of them.
constexpr double kBendShare = 0.2;
constexpr double kBendOffset = -0.3;
constexpr double kBendSd = 1;

// The points furthest from any result lie at the ends of the numeric ranges, and are more often bad
// than average. An untried level has no such handicap, so categories weaken the prior's pessimism.
double Pessimism(const Inputs& inputs) {
  constexpr double kMostPessimism = 0.9;
  constexpr double kSharePower = 2;
  const auto numeric = std::ranges::count(inputs, false, &Input::categorical);
  return kMostPessimism * std::pow(static_cast<double>(numeric) / inputs.size(), kSharePower);
}

// Readings from 0 to 1, and how they look under each bend.
struct ScaledReadings {
  ScaledReadings(const Inputs& inputs, const Observations& observations, const OutputRange& range)
      : units(observations.values.unaryExpr([&](double value) { return range(value); })),
        errors(observations.values.binaryExpr(observations.errors,
                                              [&](double value, double error) {
                                                constexpr double kUseless = 1e3;
                                                return std::min(kUseless,
                                                                range.Slope(value) * error);
                                              })),
        pessimism(Pessimism(inputs)) {}

  [[nodiscard]] OutputWarp Warp(double bend) const { return {units, bend, pessimism}; }

  Targets operator()(double bend) const {
    const OutputWarp warp = Warp(bend);
    return {warp.values(), warp.slopes().cwiseProduct(errors).cwiseAbs2(),
            warp.slopes().array().log().sum()};
  }

  // Part of the bend that would put the median reading halfway.
  [[nodiscard]] double LikelyBend() const {
    Vector sorted = units;
    std::sort(sorted.begin(), sorted.end());
    const double median =
        std::clamp((sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2, 1e-5, 0.99);
    return kBendOffset + kBendShare * 2 * std::log((1 - median) / median);
  }

  Vector units;
  Vector errors;
  double pessimism;
};

std::vector<Vector> SavedDraws(const SavedSurrogate& saved, Index size) {
  std::vector<Vector> draws;
  for (const SavedMember& member : saved.members()) {
    if (member.hyperparameters_size() == size) {
      draws.emplace_back(Eigen::Map<const Vector>(member.hyperparameters().data(), size));
    }
  }
  return draws;
}

// `growth` is the share of the results that are new since `draws` were saved.
std::vector<Vector> UpdateDraws(Evidence& evidence, std::vector<Vector> draws, int count,
                                double growth, Random& random, CutOff& cut_off) {
  constexpr int kColdEvaluations = 60;
  constexpr int kWarmEvaluations = 10;
  const bool cold = draws.empty() || growth > 0.5;
  if (cold) {
    draws = {MostProbable(evidence, Vector::Zero(evidence.size()), kColdEvaluations, cut_off)};
  }
  if (count == 1) {
    return {cold ? draws[0] : MostProbable(evidence, draws[0], kWarmEvaluations, cut_off)};
  }
  const size_t kept = draws.size();
  draws.resize(count);
  for (size_t i = kept; i < draws.size(); ++i) {
    draws[i] = draws[i % kept];
  }
  // The further the posterior has moved, the longer the draws take to follow it.
  const int rounds = cold ? 4 : growth > 0.1 ? 2 : 1;
  MoveDraws(evidence, draws, rounds, random, cut_off);
  return draws;
}

}  // namespace

absl::StatusOr<Surrogate> Surrogate::Fit(const std::shared_ptr<const Inputs>& inputs,
                                         const Observations& observations,
                                         const SavedSurrogate& saved, const Options& options,
                                         Random random, CutOff& cut_off) {
  std::vector<Index> trusted(observations.size());
  std::iota(trusted.begin(), trusted.end(), 0);
  std::vector<int> outliers;
  for (const Index row : ContradictedRows(*inputs, observations)) {
    std::erase(trusted, row);
    outliers.push_back(observations.trial_ids[row]);
  }
  Surrogate surrogate(observations.Rows(trusted).Subset(options.effort.kept_results));
  surrogate.outliers_ = std::move(outliers);
  surrogate.results_ = static_cast<int>(observations.size());

  const ScaledReadings readings(*inputs, surrogate.observations_, surrogate.range_);
  const bool bend = options.bend && readings.units.maxCoeff() > 0;
  const Prior prior =
      Prior::ForReadings(*inputs, bend ? readings.LikelyBend() : 0, bend ? kBendSd : 0);
  const Observations fitted = surrogate.observations_.Subset(options.effort.fitted_results);
  Evidence evidence(inputs, prior, fitted.points,
                    ScaledReadings(*inputs, fitted, surrogate.range_));
  const double growth = std::abs(1 - static_cast<double>(saved.results()) / surrogate.results_);

  for (Vector& coordinates : UpdateDraws(evidence, SavedDraws(saved, prior.size()),
                                         options.effort.members, growth, random, cut_off)) {
    const Vector hyperparameters = prior.Hyperparameters(coordinates);
    const Targets targets = readings(hyperparameters[kOutputBend]);
    const Vector variances = targets.Variances(hyperparameters);
    ASSIGN_OR_RETURN(Posterior posterior,
                     Posterior::Given(Covariance(inputs, hyperparameters),
                                      surrogate.observations_.points, targets.values, variances));
    surrogate.members_.push_back({std::move(posterior), readings.Warp(hyperparameters[kOutputBend]),
                                  std::move(coordinates), variances.minCoeff()});
  }
  return surrogate;
}

SavedSurrogate Surrogate::Save() const {
  SavedSurrogate saved;
  saved.set_results(results_);
  for (const Member& member : members_) {
    saved.add_members()->mutable_hyperparameters()->Add(member.coordinates.begin(),
                                                        member.coordinates.end());
  }
  return saved;
}

}  // namespace leadline::campaign
