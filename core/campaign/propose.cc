// Propose: fills the space until the results can carry a surrogate, and then takes the points of a
// batch one by one, each counting on those before it.
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/campaign/acquisition/search.h"
#include "core/campaign/ask.h"
#include "core/campaign/campaign.h"
#include "core/campaign/space/filling.h"
#include "core/campaign/words.h"

namespace leadline::campaign {
namespace {

// A surrogate guides well from very few results, so the start is short.
constexpr int kStartingResults = 3;
constexpr int kStartingBatches = 2;
constexpr int kLeaders = 3;
// Each pending point makes every score dearer. Beyond this many, only the latest are counted on.
constexpr Index kMostExpected = 400;

// Why the results cannot carry a surrogate yet, or nothing if they can.
std::optional<std::string> ReasonToFill(const History& history) {
  const Problem& problem = history.problem();
  if (history.measured().empty() && !history.infeasible().empty()) {
    return "every run so far was infeasible, so the points fill the space";
  }
  bool varies = false;
  for (int o = 0; o < problem.outputs.size(); ++o) {
    const Vector values = history.Readings(problem.outputs[o]).values;
    if (o < problem.objectives() && values.size() < kStartingResults) {
      return absl::StrFormat(
          "the points fill the space until there are %d results for %s; there are %d",
          kStartingResults, Quoted(problem.outputs[o].name), values.size());
    }
    varies = varies || (values.size() > 0 && values.minCoeff() < values.maxCoeff());
  }
  if (!varies) {
    return "every result so far is the same, so the points fill the space";
  }
  return std::nullopt;
}

class Batch {
 public:
  Batch(const History& history, Ask ask, const Context& context, CutOff& cut_off, Index trials)
      : history_(history),
        problem_(history.problem()),
        ask_(std::move(ask)),
        context_(context),
        cut_off_(cut_off),
        tried_(history.Tried()),
        random_(context.Stream("search", trials)) {
    for (const auto* list : {&history.measured(), &history.infeasible(), &history.pending()}) {
      for (const Experiment& experiment : *list) {
        occupied_.push_back(experiment.point);
      }
    }
  }

  void GuideBy(const Knowledge& knowledge) {
    knowledge_ = &knowledge;
    std::vector<Point> reached = PointsOf(knowledge.Contenders());
    for (Point& point : reached) {
      point = ask_.InContext(std::move(point));
    }
    acquisition_.emplace(knowledge, history_.Units(reached), Random(random_.Bits()));
    for (const Index row : acquisition_->Leaders(kLeaders * problem_.objectives())) {
      leaders_.push_back(reached[row]);
    }
    const auto& pending = history_.pending();
    for (auto each = pending.end() - std::min(kMostExpected, std::ssize(pending));
         each != pending.end() && !cut_off_.Reached(); ++each) {
      acquisition_->Expect(history_.Units(*each));
    }
  }

  // The next trial, or none if no opening is left. `filling` is the strategy of a point that only
  // fills the space.
  std::optional<v1::Trial> Next(const char* filling, bool more_to_come) {
    const Region region = ask_.Next();
    std::optional<v1::Trial> trial =
        Choose(Openings(region, problem_.candidates, tried_), filling, more_to_come);
    // A point is repeated only if the ask names it in full, or if all within reach has been tried
    // and the rig must pass through it to get anywhere else.
    if (!trial && problem_.candidates.empty() &&
        (ask_.names_point() || (ask_.limits_moves() && Untried(ask_.Unmoved())))) {
      const PointSet none(problem_.axes);
      trial = Choose(Openings(region, {}, none), filling, more_to_come, /*repeating=*/true);
    }
    return trial;
  }

  // Fails if the ask has no point at all, tried or not, which is a mistake and not exhaustion.
  absl::Status CheckPossible(bool fixes_inputs) {
    if ((!fixes_inputs && !ask_.limits_moves()) || Possible(ask_.Next())) {
      return absl::OkStatus();
    }
    if (ask_.limits_moves() && Possible(ask_.Unmoved())) {
      return absl::FailedPreconditionError(
          "no candidate or point within the rules is within max_move of the last setting; raise "
          "max_move, or make the move by giving that input in fixed");
    }
    return fixes_inputs
               ? InvalidArgument(
                     "fixed: no candidate or point within the rules has these values; change them")
               : absl::OkStatus();
  }

  [[nodiscard]] const Ask& ask() const { return ask_; }

 private:
  bool Possible(const Region& region) {
    const PointSet none(problem_.axes);
    return Openings(region, problem_.candidates, none).Any(problem_.witness, random_).has_value();
  }

  bool Untried(const Region& region) {
    return Openings(region, {}, tried_).Any(problem_.witness, random_).has_value();
  }

  // A whole batch is only one result for an input that it shares, so that input has a start of its
  // own. The batch's first point, which settles it, then fills the space.
  [[nodiscard]] bool SharedInputIsUnexplored(const Region& region) const {
    for (Index j = 0; j < region.dimensions(); ++j) {
      if (problem_.axes[j].parameter().shared() && region.Free(j) &&
          history_.DistinctValues(j) < kStartingBatches) {
        return true;
      }
    }
    return false;
  }

  std::optional<v1::Trial> Choose(const Openings& openings, const char* filling, bool more_to_come,
                                  bool repeating = false) {
    std::optional<Point> point;
    // The first point of a batch is searched for even when time is short, if only among a few.
    const bool guided = acquisition_ && !repeating && (taken_ == 0 || !cut_off_.Reached());
    if (guided) {
      acquisition_->Aim();
    }
    const bool searched = guided && !(more_to_come && SharedInputIsUnexplored(openings.region()));
    point = searched ? Search(*acquisition_, *knowledge_, openings, leaders_, random_, cut_off_)
                     : FillSpace(openings, occupied_, context_);
    point = point ? point : openings.Any(problem_.witness, random_);
    if (!point) {
      return std::nullopt;
    }
    v1::Trial trial;
    *trial.mutable_parameters() = problem_.WriteSettings(*point);
    trial.set_strategy(acquisition_ ? kExplore : filling);
    if (acquisition_) {
      const Matrix unit = history_.Units({*point});
      const std::vector<v1::Expectation> expected = knowledge_->Expectations(unit)[0];
      trial.mutable_expected()->Add(expected.begin(), expected.end());
      if (searched && acquisition_->Exploits(unit.row(0))) {
        trial.set_strategy(kExploit);
      }
      if (guided && more_to_come) {
        acquisition_->Expect(unit.row(0));
      }
    }
    ask_.Took(*point);
    tried_.Insert(*point);
    occupied_.push_back(*std::move(point));
    ++taken_;
    return trial;
  }

  const History& history_;
  const Problem& problem_;
  Ask ask_;
  const Context& context_;
  CutOff& cut_off_;
  PointSet tried_;
  std::vector<Point> occupied_;
  Random random_;
  int taken_ = 0;
  const Knowledge* knowledge_ = nullptr;
  std::optional<Acquisition> acquisition_;
  std::vector<Point> leaders_;
};

void Say(v1::SuggestResponse& response, const std::string& text) {
  response.set_message(response.message().empty() ? text : response.message() + "; " + text);
}

}  // namespace

absl::StatusOr<Proposal> Propose(const Snapshot& snapshot, const v1::SuggestRequest& request,
                                 const Context& context) {
  CutOff cut_off(context, request.time_limit_seconds());
  const History history(snapshot);
  ASSIGN_OR_RETURN(Ask ask, Ask::From(history, request));
  Batch batch(history, std::move(ask), context, cut_off, std::ssize(snapshot.trials));
  Proposal proposal{{}, snapshot.optimizer_state};
  v1::SuggestResponse& response = proposal.response;

  for (const Output& output : history.problem().outputs) {
    if (output.limited() && !history.measured().empty() && history.Readings(output).size() == 0) {
      Say(response, absl::StrFormat("no result has a reading of %s, so its limit guides nothing",
                                    Quoted(output.name)));
    }
  }

  absl::StatusOr<Knowledge> knowledge;
  const std::optional<std::string> reason_to_fill = ReasonToFill(history);
  if (reason_to_fill) {
    Say(response, *reason_to_fill);
  } else if (!cut_off.Reached()) {
    knowledge = Knowledge::Fit(history, snapshot.optimizer_state, context, cut_off);
    proposal.optimizer_state = knowledge.ok() ? knowledge->SaveState() : "";
    if (knowledge.ok()) {
      batch.GuideBy(*knowledge);
    } else {
      response.set_fell_back(true);
      Say(response, "the surrogate could not be fitted (" +
                        std::string(knowledge.status().message()) +
                        "), so the points fill the space; look for a reading of absurd size");
    }
  }

  for (int left = std::max(request.count(), 1); left > 0 && !response.exhausted(); --left) {
    RETURN_IF_ERROR(context.Check());
    if (std::optional<v1::Trial> trial =
            batch.Next(reason_to_fill ? kStart : kFallback, left > 1)) {
      *response.add_trials() = *std::move(trial);
    } else {
      if (response.trials().empty()) {
        RETURN_IF_ERROR(batch.CheckPossible(!request.fixed().empty()));
      }
      response.set_exhausted(true);
      Say(response, batch.ask().narrowed() || batch.ask().limits_moves()
                        ? "exhausted: no untried settings are left with the values that this batch "
                          "must keep to"
                        : "exhausted: no untried settings are left");
    }
  }
  RETURN_IF_ERROR(context.Check());
  if (cut_off.fired()) {
    response.set_time_limited(true);
    Say(response, "the time limit cut the search short");
  }
  return proposal;
}

}  // namespace leadline::campaign
