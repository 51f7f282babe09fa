#include "core/campaign/surrogate/feasibility.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/campaign/surrogate/evidence.h"
#include "core/campaign/surrogate/hyperparameter_sampler.h"
#include "core/numeric/normal.h"

namespace leadline::campaign {
namespace {

// The sites and the hyperparameters are improved in turn, each with the other held still.
constexpr int kTurns = 4;
constexpr int kSweeps = 6;
constexpr int kEvaluations = 6;
// All sites move at once, so each goes only this share of the way.
constexpr double kDamping = 0.6;
constexpr double kLeastPrecision = 1e-8;

// Each label stands in as a Gaussian reading, held by its natural parameters.
struct Sites {
  [[nodiscard]] Targets AsTargets() const {
    return {shifts.cwiseQuotient(precisions), precisions.cwiseInverse()};
  }

  // Matches each site to its label's effect on the prediction from all the others.
  void Match(const Vector& labels, const Moments& others) {
    for (Index i = 0; i < labels.size(); ++i) {
      const double mean = others.means[i];
      const double variance = std::max(0.0, std::pow(others.deviations[i], 2) - 1 / precisions[i]);
      const double spread = std::sqrt(1 + variance);
      const double z = labels[i] * mean / spread;
      const double hazard = std::exp(LogNormalDensity(z) - LogNormalCdf(z));
      const double curvature = hazard * (z + hazard) / (1 + variance);
      const double precision = curvature / (1 - curvature * variance);
      const double shift =
          precision * mean + labels[i] * hazard / spread * (1 + precision * variance);
      precisions[i] = std::max(kLeastPrecision, std::lerp(precisions[i], precision, kDamping));
      shifts[i] = std::lerp(shifts[i], shift, kDamping);
    }
  }

  Vector shifts;
  Vector precisions;
};

}  // namespace

absl::StatusOr<Posterior> FitFeasibility(const std::shared_ptr<const Inputs>& inputs,
                                         const Matrix& points, const Vector& labels,
                                         CutOff& cut_off) {
  const Prior prior = Prior::ForFeasibility(*inputs);
  Vector coordinates = Vector::Zero(prior.size());
  constexpr double kFirstPrecision = 0.01;
  Sites sites{labels * std::sqrt(kFirstPrecision),
              Vector::Constant(labels.size(), kFirstPrecision)};
  const auto latent = [&] {
    const Targets targets = sites.AsTargets();
    return Posterior::Given(Covariance(inputs, prior.Hyperparameters(coordinates)), points,
                            targets.values, targets.known_variances);
  };
  for (int turn = 0; turn < kTurns && !cut_off.Reached(); ++turn) {
    if (turn > 0) {
      Evidence evidence(inputs, prior, points, [&](double /*bend*/) { return sites.AsTargets(); });
      coordinates = MostProbable(evidence, coordinates, kEvaluations, cut_off);
    }
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      ASSIGN_OR_RETURN(const Posterior posterior, latent());
      sites.Match(labels, posterior.LeaveOneOut());
    }
  }
  return latent();
}

double Safety(double mean, double deviation) { return mean / std::hypot(1.0, deviation); }

}  // namespace leadline::campaign
