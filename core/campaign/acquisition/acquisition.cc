#include "core/campaign/acquisition/acquisition.h"

#include <algorithm>
#include <cmath>

#include "core/campaign/definition.h"
#include "core/campaign/surrogate/feasibility.h"
#include "core/numeric/normal.h"

namespace leadline::campaign {
namespace {

// Below any score that a point with something to gain can have.
constexpr double kWorthless = -1e30;
// As a share of the objective's deviation.
constexpr double kNegligibleGain = 1e-6;
// Steep enough that no gain is worth a point much less safe than is required.
constexpr double kRiskPenalty = 300;
// A value taken as known keeps this much variance, for the factorisation's sake.
constexpr double kExactVariance = 1e-8;

// How many of the leading points have their true values drawn, with several objectives.
constexpr int kDrawnLeaders = 16;
// Scenarios are averaged by this power of their gains. Under 1, it favours points that most of them
// like over points that one of them loves.
constexpr double kConsensusPower = 0.7;
// A noisy reading reveals only part of a value. This share of the noise counts against a point.
constexpr double kNoiseShare = 0.7;

// Improvement looks one experiment ahead, so it explores too little early on and too much later.
// Deviations are scaled from 1.6 at the start down to 0.8 at 60 results.
double Boldness(const History& history) {
  constexpr double kEvenAt = 22;
  constexpr double kDecay = 0.25;
  const double results = std::clamp(static_cast<double>(history.measured().size()), 3.0, 60.0);
  return std::pow(kEvenAt / results, kDecay);
}

// What will be believed of a value after one more reading, which is all that can be gained from it.
Gaussian AfterReading(const Gaussian& value, double noise) {
  const double variance = value.deviation * value.deviation;
  return {value.mean, variance / std::sqrt(variance + kNoiseShare * noise)};
}

}  // namespace

Acquisition::Acquisition(const Knowledge& knowledge, const Matrix& reached, Random random)
    : knowledge_(&knowledge),
      random_(random),
      maps_space_(knowledge.history().problem().definition.acquisition() == kVariance),
      boldness_(Boldness(knowledge.history())),
      first_reached_(reached.rows()) {
  for (int member = 0; member < knowledge.surrogate(0)->members().size(); ++member) {
    Scenario& scenario = scenarios_.emplace_back(MakeScenario(member, reached));
    const bool several = knowledge.surrogate(0)->members().size() > 1;
    if (scenario.losses.size() > 1 && several && !maps_space_) {
      DrawLeaders(scenario, reached);
    }
  }
}

Acquisition::Scenario Acquisition::MakeScenario(int member, const Matrix& reached) const {
  const Problem& problem = knowledge_->history().problem();
  Scenario scenario;
  scenario.noise = knowledge_->surrogate(0)->members()[member].noise;
  scenario.reached.resize(reached.rows(), problem.objectives());
  for (int o = 0; o < problem.outputs.size(); ++o) {
    const std::optional<Surrogate>& surrogate = knowledge_->surrogate(o);
    if (!surrogate) {
      continue;
    }
    const Output& output = problem.outputs[o];
    const auto warp = [&](double value) {
      return std::isinf(value) ? value : surrogate->Warp(member, value);
    };
    if (output.limited()) {
      scenario.limits.push_back(
          {static_cast<int>(scenario.posteriors.size()), warp(output.low), warp(output.high)});
    }
    const Posterior& posterior =
        scenario.posteriors.emplace_back(surrogate->members()[member].posterior);
    if (o < problem.objectives()) {
      scenario.losses.push_back(
          {output.target ? std::optional(warp(*output.target)) : std::nullopt});
      scenario.reached.col(o) = posterior.Means(reached).unaryExpr(scenario.losses.back());
    }
  }
  return scenario;
}

// Noise leaves the front itself uncertain, so each scenario draws the true values of the leading
// points and takes them as known (Daulton et al., 2021).
void Acquisition::DrawLeaders(Scenario& scenario, const Matrix& reached) {
  for (const Index row : LeadingRows(scenario.reached, kDrawnLeaders)) {
    for (size_t o = 0; o < scenario.losses.size(); ++o) {
      scenario.posteriors[o].Assume(reached.row(row), random_.Normal(), kExactVariance);
    }
  }
  for (Index o = 0; o < scenario.reached.cols(); ++o) {
    scenario.reached.col(o) = scenario.posteriors[o].Means(reached).unaryExpr(scenario.losses[o]);
  }
}

void Acquisition::Expect(const Vector& point) {
  const bool runs = knowledge_->ChancesOfRunning(point.transpose())[0] >= 0.5;
  for (Scenario& scenario : scenarios_) {
    Vector values(scenario.posteriors.size());
    for (Index o = 0; o < values.size(); ++o) {
      values[o] = scenario.posteriors[o].Assume(point, 0, kExactVariance);
    }
    const bool kept =
        std::all_of(scenario.limits.begin(), scenario.limits.end(), [&](const Limit& limit) {
          return values[limit.posterior] >= limit.low && values[limit.posterior] <= limit.high;
        });
    if (runs && kept) {
      const Index row = scenario.reached.rows();
      scenario.reached.conservativeResize(row + 1, Eigen::NoChange);
      for (Index o = 0; o < scenario.reached.cols(); ++o) {
        scenario.reached(row, o) = scenario.losses[o](values[o]);
      }
    }
  }
}

// The losses beyond which a result is worth nothing.
Vector Acquisition::Reference(int member) const {
  const Problem& problem = knowledge_->history().problem();
  const Scenario& scenario = scenarios_[member];
  const Matrix front = scenario.reached(ParetoRows(scenario.reached), Eigen::all);
  Vector reference(problem.objectives());
  for (int o = 0; o < reference.size(); ++o) {
    const Surrogate& surrogate = *knowledge_->surrogate(o);
    const Output& output = problem.outputs[o];
    if (std::isfinite(output.high) && !output.target) {
      reference[o] = surrogate.Warp(member, output.high);
    } else if (front.rows() == 0) {
      reference[o] =
          surrogate.members()[member].warp.values().unaryExpr(scenario.losses[o]).maxCoeff();
    } else {
      // Past the front's worst, so that its ends are worth extending. With more objectives the
      // volume gathers in the middle, so it takes more.
      const double share_of_front =
          0.15 * static_cast<double>(reference.size() * (reference.size() - 1));
      constexpr double kLeastDeviations = 0.2;
      const double worst = front.col(o).maxCoeff();
      reference[o] =
          worst + std::max(share_of_front * (worst - front.col(o).minCoeff()), kLeastDeviations);
    }
  }
  const double margin = problem.definition.exploration_margin();
  if (margin > 0 && front.rows() > 0) {
    const Surrogate& surrogate = *knowledge_->surrogate(0);
    const double origin = scenario.losses[0].target.value_or(0);
    reference[0] =
        surrogate.Warp(member, surrogate.Unwarp(member, origin + front(0, 0)) - margin) - origin;
  }
  return reference;
}

void Acquisition::Aim() {
  // Uneven, so that each point favours a few objectives, but never so small that one is ignored.
  const Vector weights = Vector::NullaryExpr(std::ssize(scenarios_[0].losses), [&] {
    return 0.1 + std::pow(std::log1p(-random_.Uniform()), 2);
  });
  for (int member = 0; member < scenarios(); ++member) {
    Scenario& scenario = scenarios_[member];
    scenario.gain.emplace(scenario.losses, scenario.reached, Reference(member), weights);
  }
}

std::vector<Index> Acquisition::Leaders(size_t count) const {
  Matrix sum = Matrix::Zero(first_reached_, scenarios_[0].reached.cols());
  for (const Scenario& scenario : scenarios_) {
    sum += scenario.reached.topRows(first_reached_);
  }
  return LeadingRows(sum, count);
}

double Acquisition::Score(std::span<const Gaussian> beliefs, int scenarios) const {
  const double first_deviation = beliefs[0].deviation;
  double sum = -HUGE_VAL;
  for (const Scenario& scenario : std::span(scenarios_).first(scenarios)) {
    const auto objectives = beliefs.first(scenario.losses.size());
    double score = -HUGE_VAL;
    if (maps_space_) {
      for (const Gaussian& value : objectives) {
        score = LogSum(score, 2 * std::log(value.deviation));
      }
    } else if (objectives.size() == 1) {
      const Gaussian revealed = AfterReading(objectives[0], scenario.noise);
      score = scenario.gain->Log({&revealed, 1});
    } else {
      score = scenario.gain->Log(objectives);
    }
    for (const Limit& limit : scenario.limits) {
      // The gain already ends at an objective's upper limit, which is its reference.
      const bool counted = !maps_space_ && limit.posterior < std::ssize(objectives) &&
                           !scenario.losses[limit.posterior].target;
      score +=
          LogChanceBetween(beliefs[limit.posterior], limit.low, counted ? HUGE_VAL : limit.high);
    }
    sum = LogSum(sum, kConsensusPower * score);
    beliefs = beliefs.subspan(scenario.posteriors.size());
  }
  sum = (sum - std::log(scenarios)) / kConsensusPower;
  if (!beliefs.empty()) {
    // Where nothing safe is left to gain, the least known of the safe points is the one to run.
    const double safety = Safety(beliefs[0].mean, beliefs[0].deviation);
    sum = LogSum(sum, std::log(kNegligibleGain * first_deviation)) + LogNormalCdf(safety) -
          kRiskPenalty * std::pow(std::max(0.0, knowledge_->least_safety() - safety), 2);
  }
  return sum > kWorthless ? sum : kWorthless;
}

std::vector<const Posterior*> Acquisition::Posteriors(int scenarios) const {
  std::vector<const Posterior*> posteriors;
  for (const Scenario& scenario : std::span(scenarios_).first(scenarios)) {
    for (const Posterior& posterior : scenario.posteriors) {
      posteriors.push_back(&posterior);
    }
  }
  if (knowledge_->feasibility()) {
    posteriors.push_back(&*knowledge_->feasibility());
  }
  return posteriors;
}

Vector Acquisition::Scores(const Matrix& points, int scenarios, double doubt) const {
  scenarios = scenarios > 0 ? std::min(scenarios, this->scenarios()) : this->scenarios();
  const std::vector<const Posterior*> posteriors = Posteriors(scenarios);
  Vector scores(points.rows());
  constexpr Index kBlock = 128;
  for (Index begin = 0; begin < points.rows(); begin += kBlock) {
    const Matrix block = points.middleRows(begin, std::min(kBlock, points.rows() - begin));
    std::vector<Moments> moments;
    moments.reserve(posteriors.size());
    for (const Posterior* posterior : posteriors) {
      moments.push_back(posterior->At(block));
    }
    std::vector<Gaussian> beliefs(posteriors.size());
    for (Index i = 0; i < block.rows(); ++i) {
      std::transform(moments.begin(), moments.end(), beliefs.begin(), [&](const Moments& each) {
        return Gaussian{each.means[i], boldness_ * doubt * each.deviations[i]};
      });
      scores[begin + i] = Score(beliefs, scenarios);
    }
  }
  return scores;
}

double Acquisition::ScoreAndGradient(const Vector& point, const std::vector<Index>& axes,
                                     Vector& gradient) const {
  std::vector<LocalMoments> moments;
  for (const Posterior* posterior : Posteriors(scenarios())) {
    moments.push_back(posterior->Near(point));
  }
  // The score is a cheap function of the moments, so it is differenced along their exact gradients.
  std::vector<Gaussian> beliefs(moments.size());
  const auto score_along = [&](Index axis, double step) {
    std::transform(moments.begin(), moments.end(), beliefs.begin(), [&](const LocalMoments& each) {
      return Gaussian{each.mean + step * each.mean_gradient[axis],
                      boldness_ * (each.deviation + step * each.deviation_gradient[axis])};
    });
    return Score(beliefs, scenarios());
  };
  constexpr double kStep = 1e-8;
  const double score = score_along(0, 0);
  gradient.setZero(point.size());
  for (const Index axis : axes) {
    gradient[axis] = (score_along(axis, kStep) - score) / kStep;
  }
  return score;
}

bool Acquisition::Exploits(const Vector& point) const {
  // With a third of the uncertainty, a point whose mean is level with the best keeps a third of its
  // gain, and one that is half a deviation behind keeps a twentieth.
  const Matrix row = point.transpose();
  return !maps_space_ && Scores(row, 0, 1.0 / 3)[0] > Scores(row)[0] - std::log(20);
}

}  // namespace leadline::campaign
