#include "core/campaign/knowledge.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/campaign/acquisition/pareto.h"
#include "core/campaign/definition.h"
#include "core/campaign/surrogate/feasibility.h"
#include "core/numeric/normal.h"

namespace leadline::campaign {
namespace {

// The classifier is fitted afresh each time, on this many of the latest runs of each kind.
constexpr size_t kMostOfEachLabel = 128;
constexpr size_t kMostContenders = 300;

absl::StatusOr<Posterior> LearnFeasibility(const History& history, CutOff& cut_off) {
  std::vector<const Experiment*> runs;
  for (const auto* list : {&history.measured(), &history.infeasible()}) {
    const size_t limit = runs.size() + kMostOfEachLabel;
    for (auto run = list->rbegin(); run != list->rend() && runs.size() < limit; ++run) {
      if (!run->related) {
        runs.push_back(&*run);
      }
    }
  }
  Vector labels = Vector::Ones(std::ssize(runs));
  labels.tail(static_cast<Index>(std::min(history.infeasible().size(), kMostOfEachLabel)))
      .setConstant(-1);
  return FitFeasibility(history.inputs(), history.Units(PointsOf(runs)), labels, cut_off);
}

// The best settings often lie right at the edge of what can be run, where the gain alone would have
// most runs fail. So each recent failure makes the search more careful, and more so as it goes on.
double LeastSafety(const History& history) {
  constexpr int kRecentRuns = 10;
  constexpr double kBoldest = -1.3;  // One chance in ten.
  constexpr double kCarePerFailure = 0.2;
  std::vector<std::pair<int, bool>> runs;
  for (const auto* list : {&history.measured(), &history.infeasible()}) {
    for (const Experiment& run : *list) {
      runs.emplace_back(run.related ? 0 : run.trial->id(), list == &history.infeasible());
    }
  }
  std::sort(runs.rbegin(), runs.rend());
  const auto failures =
      std::count_if(runs.begin(), runs.begin() + std::min<Index>(kRecentRuns, std::ssize(runs)),
                    [](const auto& run) { return run.second; });
  constexpr double kMostCareful = 1.6;  // About 19 chances in 20.
  return std::min(kMostCareful, kBoldest + kCarePerFailure * static_cast<double>(failures) *
                                               std::sqrt(runs.size()));
}

// By their readings: those within the limits, front by front.
void KeepMostPromising(const Problem& problem, std::vector<const Experiment*>& experiments) {
  Matrix losses(experiments.size(), problem.objectives());
  for (Index i = 0; i < losses.rows(); ++i) {
    losses.row(i) = ObservedLosses(problem, *experiments[i]->trial)
                        .value_or(Vector::Constant(losses.cols(), HUGE_VAL));
  }
  std::vector<const Experiment*> kept;
  for (const Index row : LeadingRows(losses, kMostContenders)) {
    kept.push_back(experiments[row]);
  }
  experiments = std::move(kept);
}

}  // namespace

std::vector<Point> PointsOf(const std::vector<const Experiment*>& experiments) {
  std::vector<Point> points;
  points.reserve(experiments.size());
  for (const Experiment* experiment : experiments) {
    points.push_back(experiment->point);
  }
  return points;
}

absl::StatusOr<Knowledge> Knowledge::Fit(const History& history, const std::string& optimizer_state,
                                         const Context& context, CutOff& cut_off) {
  const Problem& problem = history.problem();
  Knowledge knowledge(
      history, Effort::For(problem.definition.effort() == kFast, std::ssize(history.measured()),
                           std::ssize(problem.axes)));
  SavedOptimizer saved;
  if (!saved.ParseFromString(optimizer_state)) {
    saved.Clear();
  }
  for (const Output& output : problem.outputs) {
    const Observations observations = history.Readings(output);
    std::optional<Surrogate>& surrogate = knowledge.surrogates_.emplace_back();
    if (observations.size() == 0) {
      continue;
    }
    const auto last =
        std::find_if(saved.surrogates().begin(), saved.surrogates().end(),
                     [&](const SavedSurrogate& each) { return each.output() == output.name; });
    const bool seeks_extreme = &output == problem.outputs.data() && problem.objectives() == 1 &&
                               !output.target && problem.definition.acquisition() == kImprovement;
    ASSIGN_OR_RETURN(surrogate,
                     Surrogate::Fit(history.inputs(), observations,
                                    last == saved.surrogates().end() ? SavedSurrogate() : *last,
                                    {knowledge.effort_, seeks_extreme},
                                    context.Stream("surrogate", observations.size()), cut_off));
    RETURN_IF_ERROR(context.Check());
  }
  if (!history.infeasible().empty()) {
    ASSIGN_OR_RETURN(knowledge.feasibility_, LearnFeasibility(history, cut_off));
    knowledge.least_safety_ = LeastSafety(history);
  }
  return knowledge;
}

absl::StatusOr<Knowledge> Knowledge::OfResults(const History& history,
                                               const std::string& optimizer_state,
                                               const Context& context) {
  if (history.measured().empty()) {
    return absl::FailedPreconditionError("the campaign has no results yet; tell or add one first");
  }
  CutOff cut_off(context);
  return Fit(history, optimizer_state, context, cut_off);
}

std::string Knowledge::SaveState() const {
  SavedOptimizer saved;
  for (size_t i = 0; i < surrogates_.size(); ++i) {
    if (surrogates_[i]) {
      SavedSurrogate& one = *saved.add_surrogates() = surrogates_[i]->Save();
      one.set_output(history_->problem().outputs[i].name);
    }
  }
  return saved.SerializeAsString();
}

std::vector<std::vector<v1::Expectation>> Knowledge::Expectations(const Matrix& units) const {
  std::vector<std::vector<v1::Expectation>> expectations(units.rows());
  for (size_t o = 0; o < surrogates_.size(); ++o) {
    if (!surrogates_[o]) {
      continue;
    }
    const Output& output = history_->problem().outputs[o];
    auto point = expectations.begin();
    for (const Belief& belief : surrogates_[o]->Beliefs(units)) {
      v1::Expectation& expectation = (point++)->emplace_back();
      expectation.set_name(output.name);
      expectation.set_mean(output.sign * belief.mean + 0.0);
      expectation.set_deviation(belief.deviation);
      expectation.set_low(output.sign > 0 ? belief.low : -belief.high);
      expectation.set_high(output.sign > 0 ? belief.high : -belief.low);
    }
  }
  return expectations;
}

std::optional<Matrix> Knowledge::ExpectedLosses(const Matrix& units) const {
  const Problem& problem = history_->problem();
  Matrix losses(units.rows(), problem.objectives());
  for (int o = 0; o < problem.objectives(); ++o) {
    if (!surrogates_[o]) {
      return std::nullopt;
    }
    losses.col(o) = surrogates_[o]->Medians(units).unaryExpr(
        [&](double value) { return problem.outputs[o].Loss(value); });
  }
  return losses;
}

Vector Knowledge::ChancesWithinLimits(const Matrix& units) const {
  Vector chances = Vector::Ones(units.rows());
  for (size_t o = 0; o < surrogates_.size(); ++o) {
    if (const Output& output = history_->problem().outputs[o]; output.limited() && surrogates_[o]) {
      chances.array() *= surrogates_[o]->Chances(units, output.low, output.high).array();
    }
  }
  return chances;
}

Vector Knowledge::ChancesOfRunning(const Matrix& units) const {
  if (!feasibility_) {
    return Vector::Ones(units.rows());
  }
  const Moments latent = feasibility_->At(units);
  return latent.means.binaryExpr(latent.deviations, &Safety).unaryExpr(&NormalCdf);
}

std::vector<const Experiment*> Knowledge::Contenders() const {
  const auto outlier = [&](const Experiment& experiment) {
    return std::any_of(surrogates_.begin(), surrogates_.end(),
                       [&](const std::optional<Surrogate>& each) {
                         return each && std::count(each->outliers().begin(), each->outliers().end(),
                                                   experiment.trial->id()) > 0;
                       });
  };
  std::vector<const Experiment*> eligible;
  for (const Experiment& experiment : history_->measured()) {
    if (history_->Eligible(experiment) && !outlier(experiment)) {
      eligible.push_back(&experiment);
    }
  }
  if (eligible.size() > kMostContenders) {
    KeepMostPromising(history_->problem(), eligible);
  }
  const Vector chances = ChancesWithinLimits(history_->Units(PointsOf(eligible)));
  std::vector<const Experiment*> contenders;
  for (Index i = 0; i < chances.size(); ++i) {
    if (chances[i] >= 0.5) {
      contenders.push_back(eligible[i]);
    }
  }
  return contenders;
}

}  // namespace leadline::campaign
