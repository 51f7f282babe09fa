#include "core/campaign/surrogate/hyperparameter_sampler.h"

#include <algorithm>
#include <cmath>

#include "core/optimize/lbfgs.h"

namespace leadline::campaign {
namespace {

// In prior deviations.
constexpr double kFarthest = 6;
// A Hamiltonian move, in steps of this share of the posterior's width.
constexpr int kLeaps = 5;
constexpr double kLeap = 0.3;

struct Chain {
  Vector position;
  Vector gradient;
  double energy = 0;
};

Chain ChainAt(Evidence& evidence, Vector position) {
  Chain chain{std::move(position), Vector::Zero(evidence.size())};
  chain.energy = chain.position.lpNorm<Eigen::Infinity>() <= kFarthest
                     ? evidence(chain.position, chain.gradient) / kDrawTemperature
                     : HUGE_VAL;
  chain.gradient /= kDrawTemperature;
  return chain;
}

// About the posterior's width in each direction, since the mean squared gradient of a Gaussian's
// energy is its precision.
Vector Widths(const std::vector<Chain>& chains) {
  Eigen::ArrayXd precision = Eigen::ArrayXd::Zero(chains[0].position.size());
  for (const Chain& chain : chains) {
    precision += chain.gradient.array().square() / static_cast<double>(chains.size());
  }
  return precision.max(1 / kDrawTemperature).rsqrt();
}

void Move(Evidence& evidence, Chain& chain, const Vector& widths, Random& random) {
  const Vector steps = widths * kLeap * random.Uniform(0.5, 1.5);
  Vector momentum = Vector::NullaryExpr(steps.size(), [&] { return random.Normal(); });
  const double allowed = chain.energy + 0.5 * momentum.squaredNorm() - std::log(random.Uniform());
  Chain moved = chain;
  for (int leap = 0; leap < kLeaps && std::isfinite(moved.energy); ++leap) {
    momentum -= 0.5 * steps.cwiseProduct(moved.gradient);
    moved = ChainAt(evidence, moved.position + steps.cwiseProduct(momentum));
    momentum -= 0.5 * steps.cwiseProduct(moved.gradient);
  }
  if (moved.energy + 0.5 * momentum.squaredNorm() < allowed) {
    chain = std::move(moved);
  }
}

// A draw that new results have left far behind is replaced by a copy of the best.
void DropStragglers(std::vector<Chain>& chains) {
  const Chain best =
      *std::min_element(chains.begin(), chains.end(),
                        [](const Chain& a, const Chain& b) { return a.energy < b.energy; });
  // The energies of true draws have a deviation of sqrt(dimensions / 2).
  const double reach = 4 * std::sqrt(static_cast<double>(best.position.size()) / 2);
  std::replace_if(
      chains.begin(), chains.end(),
      [&](const Chain& chain) { return !(chain.energy < best.energy + reach); }, best);
}

}  // namespace

Vector MostProbable(Evidence& evidence, Vector start, int evaluations, CutOff& cut_off) {
  const Vector bound = Vector::Constant(start.size(), kFarthest);
  const LbfgsOptions options{.max_evaluations = evaluations,
                             .gradient_tolerance = 0.02,
                             .value_tolerance = 1e-4,
                             .first_step = 0.3,
                             .keep_going = [&](int, double) { return !cut_off.Reached(); }};
  const auto energy = [&](const Vector& x, Vector& gradient) { return evidence(x, gradient); };
  return MinimizeLbfgs(energy, std::move(start), -bound, bound, options).x;
}

void MoveDraws(Evidence& evidence, std::vector<Vector>& draws, int rounds, Random& random,
               CutOff& cut_off) {
  std::vector<Chain> chains;
  chains.reserve(draws.size());
  for (const Vector& draw : draws) {
    chains.push_back(ChainAt(evidence, draw));
  }
  for (int round = 0; round < rounds; ++round) {
    DropStragglers(chains);
    const Vector widths = Widths(chains);
    for (Chain& chain : chains) {
      if (!cut_off.Reached()) {
        Move(evidence, chain, widths, random);
      }
    }
  }
  std::transform(chains.begin(), chains.end(), draws.begin(),
                 [](const Chain& chain) { return chain.position; });
}

}  // namespace leadline::campaign
