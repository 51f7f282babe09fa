// Best: the best trial by its readings, and the best once noise is allowed for.
#include <algorithm>

#include "core/base/status.h"
#include "core/campaign/acquisition/pareto.h"
#include "core/campaign/campaign.h"
#include "core/campaign/knowledge.h"

namespace leadline::campaign {
namespace {

void FindObserved(const History& history, v1::BestResponse& response) {
  std::vector<const v1::Trial*> trials;
  Matrix losses(history.measured().size(), history.problem().objectives());
  for (const Experiment& experiment : history.measured()) {
    const std::optional<Vector> own = ObservedLosses(history.problem(), *experiment.trial);
    if (own && history.Eligible(experiment)) {
      losses.row(std::ssize(trials)) = *own;
      trials.push_back(experiment.trial);
    }
  }
  losses.conservativeResize(std::ssize(trials), Eigen::NoChange);
  if (trials.empty()) {
    return;
  }
  *response.mutable_observed() = *trials[MostBalancedRow(losses)];
  for (const Index row : ParetoRows(losses)) {
    *response.add_pareto() = *trials[row];
  }
}

void FindPredicted(const Knowledge& knowledge, v1::BestResponse& response) {
  const std::vector<const Experiment*> contenders = knowledge.Contenders();
  if (contenders.empty()) {
    return;
  }
  const Matrix units = knowledge.history().Units(PointsOf(contenders));
  const std::optional<Matrix> losses = knowledge.ExpectedLosses(units);
  if (!losses) {
    return;
  }
  const Index best = MostBalancedRow(*losses);
  *response.mutable_predicted() = *contenders[best]->trial;
  const std::vector<v1::Expectation> expected = knowledge.Expectations(units.row(best))[0];
  response.mutable_expected()->Add(expected.begin(), expected.end());
}

}  // namespace

absl::StatusOr<v1::BestResponse> Best(const Snapshot& snapshot, const Context& context) {
  const History history(snapshot);
  v1::BestResponse response;
  FindObserved(history, response);
  CutOff cut_off(context);
  const absl::StatusOr<Knowledge> knowledge =
      Knowledge::Fit(history, snapshot.optimizer_state, context, cut_off);
  RETURN_IF_ERROR(context.Check());
  if (knowledge.ok()) {
    FindPredicted(*knowledge, response);
  } else {
    response.set_message("the surrogate could not be fitted, so there is no predicted best");
  }
  if (!response.has_observed()) {
    response.set_message(
        std::ranges::all_of(history.measured(), &Experiment::related)
            ? "there are no results yet"
            : "no result has every output and is within the bounds, rules and limits");
  }
  return response;
}

}  // namespace leadline::campaign
