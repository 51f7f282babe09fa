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
// A failed run teaches nothing of the objective, so the chance of one counts this many times over.
constexpr double kFailureWeight = 3;
// A value taken as known keeps this much variance, for the factorisation's sake.
constexpr double kExactVariance = 1e-8;

constexpr double kPendingSurprise = 0;
constexpr double kPendingNoise = 1;
constexpr int kDrawSingle = 0;
constexpr int kDrawnLeaders = 16;
constexpr double kSpread = 1;
constexpr double kPower = 1;

}  // namespace

Acquisition::Acquisition(const Knowledge& knowledge, const Matrix& reached, Random random)
    : knowledge_(&knowledge),
      random_(random),
      maps_space_(knowledge.history().problem().definition.acquisition() == kVariance),
      first_reached_(reached.rows()) {
  for (int member = 0; member < knowledge.surrogate(0)->members().size(); ++member) {
    Scenario& scenario = scenarios_.emplace_back(MakeScenario(member, reached));
    const bool several = knowledge.surrogate(0)->members().size() > 1;
    if ((scenario.losses.size() > 1 || kDrawSingle) && several && !maps_space_) {
      DrawLeaders(scenario, reached);
    }
  }
}

Acquisition::Scenario Acquisition::MakeScenario(int member, const Matrix& reached) const {
  const Problem& problem = knowledge_->history().problem();
  Scenario scenario;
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
    scenario.noises.push_back(surrogate->members()[member].noise);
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
      values[o] =
          scenario.posteriors[o].Assume(point, kPendingSurprise * random_.Normal(),
                                        kExactVariance + kPendingNoise * scenario.noises[o]);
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
      // A little past the front's worst, so that its ends are worth extending.
      constexpr double kShareOfFront = 0.1;
      constexpr double kLeastDeviations = 0.2;
      const double worst = front.col(o).maxCoeff();
      reference[o] =
          worst + std::max(kShareOfFront * (worst - front.col(o).minCoeff()), kLeastDeviations);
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
  // Uniform on the simplex, but never so small that an objective is ignored.
  const Vector weights = Vector::NullaryExpr(std::ssize(scenarios_[0].losses),
                                             [&] { return 0.2 - std::log1p(-random_.Uniform()); });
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
  double sum = -HUGE_VAL;
  for (const Scenario& scenario : std::span(scenarios_).first(scenarios)) {
    const auto objectives = beliefs.first(scenario.losses.size());
    double score = -HUGE_VAL;
    if (maps_space_) {
      for (const Gaussian& value : objectives) {
        score = LogSum(score, 2 * std::log(value.deviation));
      }
    } else {
      score = scenario.gain->Log(objectives);
    }
    for (const Limit& limit : scenario.limits) {
      score += LogChanceBetween(beliefs[limit.posterior], limit.low, limit.high);
    }
    sum = LogSum(sum, kPower * score);
    beliefs = beliefs.subspan(scenario.posteriors.size());
  }
  sum = (sum - std::log(scenarios)) / kPower;
  if (!beliefs.empty()) {
    sum += kFailureWeight * LogChanceOfRunning(beliefs[0].mean, beliefs[0].deviation);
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
        return Gaussian{each.means[i], kSpread * doubt * each.deviations[i]};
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
                      kSpread * (each.deviation + step * each.deviation_gradient[axis])};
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
