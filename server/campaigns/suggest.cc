// Suggest: plan under the campaign's lock, compute without it, and commit under it again.
//
// Results that arrive meanwhile do not void the proposal: the outcome is that of a Suggest that
// came just before them. So no stream of Tells can starve it. Only what could make its points
// wrong, such as a new definition, has it computed again.
#include <chrono>
#include <cmath>

#include "core/campaign/words.h"
#include "server/campaigns/campaigns.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/limits.h"

namespace leadline::server {
namespace {

using Response = absl::StatusOr<v1::SuggestResponse>;

struct Plan {
  stored::CampaignHead head;
  campaign::Snapshot snapshot;
  // The client's pending trials, which it gets again.
  std::vector<v1::Trial> returned;
  // What to ask of the optimiser; its count may be 0.
  v1::SuggestRequest ask;
  bool finished = false;
};

absl::Status CheckRequest(const v1::SuggestRequest& request) {
  constexpr size_t kMostClientIdBytes = 200;
  if (request.count() < 0 || request.count() > kMostTrialsPerSuggest) {
    return InvalidArgument("count is %d; ask for 1 to %d trials", request.count(),
                           kMostTrialsPerSuggest);
  }
  if (!std::isfinite(request.time_limit_seconds()) || request.time_limit_seconds() < 0) {
    return InvalidArgument("time_limit_seconds is %s; give a positive number, or 0 for no limit",
                           NumberText(request.time_limit_seconds()));
  }
  if (request.client_id().size() > kMostClientIdBytes) {
    return InvalidArgument("client_id %s is too long; use at most %d bytes",
                           Quoted(request.client_id()), kMostClientIdBytes);
  }
  return absl::OkStatus();
}

// Trials that top up a batch share its shared parameters.
absl::Status KeepShared(const v1::CampaignDefinition& definition, const v1::Trial& member,
                        v1::SuggestRequest& ask) {
  for (const v1::Parameter& parameter : definition.parameters()) {
    const v1::Value* value = FindNamed(member.parameters(), parameter.name());
    if (!parameter.shared() || value == nullptr) {
      continue;
    }
    const v1::Value* fixed = FindNamed(ask.fixed(), parameter.name());
    if (fixed != nullptr && !Equal(*fixed, *value)) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "fixed: %s is shared by a batch, and this client's pending trial %d has another value; "
          "close its pending trials, or use another client_id",
          Quoted(parameter.name()), member.id()));
    }
    SetNamed(*value, *ask.mutable_fixed());
  }
  return absl::OkStatus();
}

// A trial from before an Update is run with the past values of the parameters added since.
v1::Trial WithPastValues(const v1::CampaignDefinition& definition, v1::Trial trial) {
  for (const v1::Value& past : definition.past_values()) {
    if (FindNamed(trial.parameters(), past.name()) == nullptr) {
      *trial.add_parameters() = past;
    }
  }
  return trial;
}

absl::StatusOr<Plan> MakePlan(const Draft& draft, const v1::SuggestRequest& request) {
  RETURN_IF_ERROR(draft.CheckActive());
  Plan plan = {draft.head(), draft.TakeSnapshot(), {}, request};
  int wanted = std::max(request.count(), 1);
  if (!request.client_id().empty() && !request.preview()) {
    for (const v1::Trial* trial : draft.Pending()) {
      if (wanted > 0 && trial->client_id() == request.client_id()) {
        plan.returned.push_back(WithPastValues(draft.definition(), *trial));
        --wanted;
      }
    }
  }
  if (const int budget = draft.definition().budget(); budget > 0) {
    const int left = std::max(budget - draft.head().spent(), 0);
    plan.finished = wanted > left;
    wanted = std::min(wanted, left);
  }
  plan.ask.set_count(wanted);
  if (!plan.returned.empty() && wanted > 0) {
    const auto fixed =
        campaign::CheckSettings(draft.problem(), request.fixed(), /*complete=*/false);
    RETURN_IF_ERROR(Within("fixed", fixed.status()));
    *plan.ask.mutable_fixed() = *fixed;
    RETURN_IF_ERROR(KeepShared(draft.definition(), plan.returned.back(), plan.ask));
  }
  return plan;
}

bool StillHolds(const Draft& draft, const Plan& plan, const v1::SuggestResponse& proposed) {
  if (draft.head().definition() != plan.head.definition() ||
      draft.head().suggested() != plan.head.suggested()) {
    return false;
  }
  for (int id = plan.head.trials() + 1; id <= draft.head().trials(); ++id) {
    for (const v1::Trial& trial : proposed.trials()) {
      if (Equal(trial.parameters(), draft.trial(id).parameters())) {
        return false;
      }
    }
  }
  return true;
}

void Say(const std::string& clause, v1::SuggestResponse& response) {
  response.set_message(response.message() + (response.message().empty() ? "" : "; ") + clause);
}

// Puts the returned trials first, and says why there are no more.
v1::SuggestResponse Complete(const Plan& plan, v1::SuggestResponse response) {
  Entries<v1::Trial> trials(plan.returned.begin(), plan.returned.end());
  trials.MergeFrom(response.trials());
  response.mutable_trials()->Swap(&trials);
  if (!plan.returned.empty()) {
    Say(absl::StrFormat("this client's pending trials (%d) are given again, as first suggested",
                        plan.returned.size()),
        response);
  }
  if (plan.finished) {
    response.set_finished(true);
    Say(absl::StrFormat("the budget of %d experiments is spent; raise it to go on",
                        campaign::ResolvedDefinition(*plan.snapshot.problem).budget()),
        response);
  }
  return response;
}

Response Enter(Draft& draft, const Plan& plan, campaign::Proposal proposal) {
  const int batch =
      plan.returned.empty() ? draft.head().trials() + 1 : plan.returned.back().batch();
  for (v1::Trial& trial : *proposal.response.mutable_trials()) {
    trial.set_id(0);
    trial.set_state(campaign::kPending);
    trial.set_client_id(plan.ask.client_id());
    trial.set_batch(batch);
    ASSIGN_OR_RETURN(const v1::Trial* stored, draft.Put(trial));
    trial = *stored;
  }
  if (!proposal.response.trials().empty()) {
    draft.RecordSuggestion(std::move(proposal.optimizer_state));
  }
  return Complete(plan, std::move(proposal.response));
}

}  // namespace

Response Campaigns::Suggest(const v1::SuggestRequest& request, const Cancelled& cancelled) {
  constexpr int kMostComputations = 10;
  constexpr double kLeastSeconds = 1e-3;
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(CheckRequest(request));
  const Receipt receipt = request.preview() ? Receipt() : Receipt("Campaign.Suggest", request);
  const std::shared_ptr<Entry> entry = cache_.Hold(request.campaign());
  Gate::Pass turn;
  if (!request.preview()) {
    ASSIGN_OR_RETURN(turn, entry->suggesting.Enter(cancelled));
  }
  ASSIGN_OR_RETURN(auto first, receipt.Replay<v1::SuggestResponse>(store_));
  if (first) {
    return *std::move(first);
  }

  for (int computations = 0; computations < kMostComputations; ++computations) {
    ASSIGN_OR_RETURN(Plan plan, View(request.campaign(),
                                     [&](const Draft& draft) { return MakePlan(draft, request); }));
    const auto propose = [&](const Context& context) {
      if (request.time_limit_seconds() > 0) {
        const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
        plan.ask.set_time_limit_seconds(
            std::max(request.time_limit_seconds() - waited.count(),
                     std::min(request.time_limit_seconds(), kLeastSeconds)));
      }
      return campaign::Propose(plan.snapshot, plan.ask, context);
    };
    campaign::Proposal proposal;
    if (plan.ask.count() > 0) {
      absl::StatusOr<campaign::Proposal> computed = Compute(plan.snapshot, cancelled, propose);
      RETURN_IF_ERROR(plan.returned.empty()
                          ? computed.status()
                          : Within("adding to this client's pending batch", computed.status()));
      proposal = *std::move(computed);
    }
    if (request.preview()) {
      return Complete(plan, std::move(proposal.response));
    }

    bool overtaken = false;
    Response response =
        Edit<v1::SuggestResponse>(request.campaign(), receipt, [&](Draft& draft) -> Response {
          RETURN_IF_ERROR(draft.CheckActive());
          overtaken = !StillHolds(draft, plan, proposal.response);
          return overtaken ? absl::UnavailableError("overtaken") : Enter(draft, plan, proposal);
        });
    if (response.ok() || !overtaken) {
      return response;
    }
  }
  return absl::AbortedError("other calls kept changing the campaign during Suggest; try again");
}

}  // namespace leadline::server
