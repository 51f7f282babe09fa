// Report: which parameters matter, how well the surrogates predict, and whether to go on.
#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/acquisition/pareto.h"
#include "core/campaign/campaign.h"
#include "core/campaign/definition.h"
#include "core/campaign/knowledge.h"
#include "core/campaign/space/openings.h"

namespace leadline::campaign {
namespace {

constexpr int kSurveyPoints = 384;
constexpr int kDraws = 256;
constexpr size_t kLeaders = 32;
// "Clearly better" is by this share of the range of the readings, unless a margin is set.
constexpr double kClearShare = 0.02;
constexpr double kWorthwhileChance = 0.1;

// Openings spread over the space, of which half are near `leaders` if there are any.
std::vector<Point> Survey(const Problem& problem, const PointSet& tried,
                          const std::vector<Point>& leaders, Random& random) {
  Region region = problem.Everywhere();
  for (Index j = 0; j < region.dimensions(); ++j) {
    if (problem.axes[j].parameter().context() && !leaders.empty()) {
      region.Fix(j, leaders[0][j]);
    }
  }
  const Openings openings(region, problem.candidates, tried);
  std::vector<Point> points;
  if (openings.listed()) {
    std::sample(openings.listed()->begin(), openings.listed()->end(), std::back_inserter(points),
                4 * kSurveyPoints, random.engine());
    // A candidate has no context of its own.
    for (Index j = 0; j < region.dimensions() && !problem.candidates.empty(); ++j) {
      if (problem.axes[j].parameter().context()) {
        for (Point& point : points) {
          point[j] = region.Across(j, random.Uniform());
        }
      }
    }
    return points;
  }
  for (int i = 0; i < kSurveyPoints; ++i) {
    Point point = region.Draw(random);
    if (i % 2 == 1 && !leaders.empty()) {
      point = region.Perturb(leaders[random.Below(static_cast<int>(leaders.size()))], random);
    }
    if (std::optional<Point> opening = openings.Near(std::move(point), random)) {
      points.push_back(*std::move(opening));
    }
  }
  return points;
}

// Total effects (Jansen, 1999): the mean squared change when one input alone is drawn again.
Vector Importance(const Surrogate& surrogate, const Matrix& units, Index axes) {
  const Vector before = surrogate.Medians(units);
  Vector effects(axes);
  for (Index j = 0; j < axes; ++j) {
    Matrix changed = units;
    std::rotate(changed.col(j).begin(), changed.col(j).begin() + units.rows() / 2,
                changed.col(j).end());
    effects[j] = (surrogate.Medians(changed) - before).stableNorm();
  }
  return effects.maxCoeff() > 0 ? Vector(effects.stableNormalized().cwiseAbs2())
                                : Vector::Constant(axes, 1 / static_cast<double>(axes));
}

void DescribeFit(const Surrogate& surrogate, v1::OutputReport& report) {
  const Observations& observations = surrogate.observations();
  const std::vector<Belief> beliefs = surrogate.LeaveOneOut();
  std::vector<Index> own;
  Vector errors(observations.size());
  Vector covered(observations.size());
  for (Index i = 0; i < observations.size(); ++i) {
    const double value = observations.values[i];
    errors[i] = beliefs[i].mean - value;
    covered[i] = beliefs[i].low <= value && value <= beliefs[i].high ? 1 : 0;
    if (observations.trial_ids[i] != 0) {
      own.push_back(i);
    }
  }
  if (own.empty()) {
    return;
  }
  const Vector values = observations.values(own);
  const double error = Vector(errors(own)).stableNorm();
  const double spread = (values.array() - values.mean()).matrix().stableNorm();
  report.set_rmse(error / std::sqrt(own.size()));
  report.set_r_squared(spread > 0 ? 1 - std::pow(error / spread, 2) : 0);
  report.set_coverage(covered(own).mean());
  std::copy_if(surrogate.outliers().begin(), surrogate.outliers().end(),
               google::protobuf::RepeatedFieldBackInserter(report.mutable_outliers()),
               [](int id) { return id != 0; });
}

// The share of joint draws in which an untried point keeps the limits and is clearly beyond the
// front of the leaders.
absl::StatusOr<double> ChanceOfImprovement(const Knowledge& knowledge, std::vector<Point> leaders,
                                           const std::vector<Point>& untried,
                                           const Context& context) {
  const Problem& problem = knowledge.history().problem();
  const Index known = std::ssize(leaders);
  leaders.insert(leaders.end(), untried.begin(), untried.end());
  const Matrix units = knowledge.history().Units(leaders);
  using Flags = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;
  Flags allowed = (knowledge.ChancesOfRunning(units).array() >= 0.5).replicate(1, kDraws);
  std::vector<Matrix> losses;
  for (int o = 0; o < problem.outputs.size(); ++o) {
    const Output& output = problem.outputs[o];
    if (!knowledge.surrogate(o)) {
      return 1.0;
    }
    const Surrogate& surrogate = *knowledge.surrogate(o);
    ASSIGN_OR_RETURN(const Matrix draws,
                     surrogate.Draw(units, kDraws, context.Stream("report", o), context));
    allowed = allowed && draws.array() >= output.low && draws.array() <= output.high;
    if (o < problem.objectives()) {
      const Vector& values = surrogate.observations().values;
      const double margin = std::max(problem.definition.exploration_margin(),
                                     kClearShare * (values.maxCoeff() - values.minCoeff()));
      losses.emplace_back(draws.unaryExpr([&](double value) { return output.Loss(value); }))
          .topRows(known)
          .array() -= margin;
    }
  }
  int improved = 0;
  for (Index draw = 0; draw < kDraws; ++draw) {
    Flags beyond = allowed.col(draw).tail(std::ssize(untried));
    for (Index leader = 0; leader < known; ++leader) {
      Flags escapes = Flags::Constant(beyond.rows(), 1, false);
      for (const Matrix& loss : losses) {
        escapes = escapes || loss.col(draw).tail(beyond.rows()).array() < loss(leader, draw);
      }
      beyond = beyond && escapes;
    }
    improved += beyond.any() ? 1 : 0;
  }
  return static_cast<double>(improved) / kDraws;
}

std::vector<Point> Leaders(const Knowledge& knowledge) {
  const Problem& problem = knowledge.history().problem();
  const std::vector<Point> contenders = PointsOf(knowledge.Contenders());
  std::vector<Point> leaders;
  if (const std::optional<Matrix> losses =
          knowledge.ExpectedLosses(knowledge.history().Units(contenders))) {
    for (const Index row : LeadingRows(*losses, problem.objectives() == 1 ? 5 : kLeaders)) {
      leaders.push_back(contenders[row]);
    }
  }
  return leaders;
}

// The shared ones that could be chosen otherwise, but are the same in every result.
std::vector<std::string> UnvariedParameters(const History& history) {
  const Region region = history.problem().Everywhere();
  std::vector<std::string> names;
  for (Index j = 0; j < region.dimensions(); ++j) {
    const Axis& axis = region.axes()[j];
    if (axis.parameter().shared() && region.Free(j) && history.DistinctValues(j) == 1) {
      names.push_back(axis.name());
    }
  }
  return names;
}

void Advise(const History& history, bool exhausted, v1::CampaignReportResponse& response) {
  // Until then the surrogate cannot know what it has missed.
  const size_t fewest_to_judge = 5 + 2 * history.problem().axes.size();
  const double percent = 100 * response.chance_of_improvement();
  response.set_worthwhile(!exhausted);
  if (exhausted) {
    response.set_message("no untried settings are left");
  } else if (history.problem().definition.acquisition() == kVariance) {
    response.set_message(
        "this campaign maps the space; go on until the leave-one-out error is small enough");
  } else if (history.measured().size() < fewest_to_judge) {
    response.set_message(
        absl::StrFormat("it is too early to judge; go on to at least %d results", fewest_to_judge));
  } else {
    response.set_worthwhile(response.chance_of_improvement() >= kWorthwhileChance);
    response.set_message(absl::StrFormat(
        "more experiments %s: the chance of a clearly better setting is about %.0f%%",
        response.worthwhile() ? "look worthwhile" : "are unlikely to pay", percent));
  }
  // The surrogate can only guess at these, so neither their importance nor the advice covers them.
  const std::vector<std::string> unvaried = UnvariedParameters(history);
  if (!exhausted && !unvaried.empty() && history.measured().size() > 1) {
    response.set_worthwhile(true);
    response.set_message(absl::StrFormat(
        "more experiments look worthwhile: nothing is known of the effect of %s, as every result "
        "has the same value there",
        QuotedList(unvaried)));
  }
}

}  // namespace

absl::StatusOr<v1::CampaignReportResponse> Report(const Snapshot& snapshot,
                                                  const Context& context) {
  const History history(snapshot);
  const Problem& problem = history.problem();
  ASSIGN_OR_RETURN(const Knowledge knowledge,
                   Knowledge::OfResults(history, snapshot.optimizer_state, context));
  Random random = context.Stream("survey");
  std::vector<Point> everywhere = Survey(problem, PointSet(problem.axes), {}, random);
  std::shuffle(everywhere.begin(), everywhere.end(), random.engine());
  everywhere.resize(std::min<size_t>(everywhere.size(), kSurveyPoints));

  v1::CampaignReportResponse response;
  for (int o = 0; o < problem.outputs.size(); ++o) {
    RETURN_IF_ERROR(context.Check());
    v1::OutputReport& report = *response.add_outputs();
    report.set_name(problem.outputs[o].name);
    if (!knowledge.surrogate(o)) {
      continue;
    }
    DescribeFit(*knowledge.surrogate(o), report);
    const Vector shares =
        Importance(*knowledge.surrogate(o), history.Units(everywhere), std::ssize(problem.axes));
    for (Index j = 0; j < shares.size(); ++j) {
      v1::Value& share = *report.add_importance();
      share.set_name(problem.axes[j].name());
      share.set_number(shares[j]);
    }
  }

  const std::vector<Point> leaders = Leaders(knowledge);
  const std::vector<Point> untried = Survey(problem, history.Tried(), leaders, random);
  if (!untried.empty()) {
    ASSIGN_OR_RETURN(const double chance,
                     ChanceOfImprovement(knowledge, leaders, untried, context));
    response.set_chance_of_improvement(chance);
  }
  Advise(history, untried.empty(), response);
  return response;
}

}  // namespace leadline::campaign
