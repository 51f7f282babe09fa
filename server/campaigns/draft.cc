#include "server/campaigns/draft.h"

#include "core/campaign/words.h"
#include "server/campaigns/limits.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

bool CountsAgainstBudget(const v1::Trial& trial) {
  return trial.strategy() != campaign::kAdded && trial.state() != campaign::kFault &&
         trial.state() != campaign::kAbandoned && trial.state() != campaign::kExpired;
}

v1::CampaignDefinition WithoutCandidates(v1::CampaignDefinition definition) {
  definition.clear_candidates();
  return definition;
}

}  // namespace

Draft::Draft(const Ledger& ledger, double now)
    : ledger_(ledger), now_(now), head_(ledger.head), problem_(ledger.problem) {
  const double lifetime = problem_ ? definition().expire_after_seconds() : 0;
  for (const int id : ledger.pending) {
    if (lifetime <= 0 || trial(id).created_at() + lifetime > now) {
      break;
    }
    v1::Trial expired = trial(id);
    expired.set_state(campaign::kExpired);
    expired.set_closed_at(expired.created_at() + lifetime);
    Place(std::move(expired));
  }
}

absl::Status Draft::CheckExists() const {
  if (problem_) {
    return absl::OkStatus();
  }
  return absl::NotFoundError(absl::StrFormat(
      "there is no campaign named %s; create it, or list the campaigns", Quoted(name())));
}

absl::Status Draft::CheckActive() const {
  RETURN_IF_ERROR(CheckExists());
  if (!head_.archived()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrFormat("campaign %s is archived; restore it, or use another name", Quoted(name())));
}

const v1::CampaignDefinition& Draft::definition() const {
  return campaign::ResolvedDefinition(*problem_);
}

const v1::Trial& Draft::trial(int id) const {
  const auto edited = edited_.find(id);
  return edited != edited_.end() ? *edited->second : *ledger_.trials[id - 1];
}

absl::StatusOr<const v1::Trial*> Draft::Find(int id) const {
  if (id >= 1 && id <= head_.trials()) {
    return &trial(id);
  }
  return absl::NotFoundError(
      absl::StrFormat("trial_id %d is not in campaign %s, which has %d trials, numbered from 1", id,
                      Quoted(name()), head_.trials()));
}

std::vector<const v1::Trial*> Draft::Pending() const {
  std::vector<const v1::Trial*> pending;
  for (const int id : ledger_.pending) {
    if (trial(id).state() == campaign::kPending) {
      pending.push_back(&trial(id));
    }
  }
  return pending;
}

campaign::Snapshot Draft::TakeSnapshot() const {
  campaign::Snapshot snapshot = {problem_, ledger_.trials, related_.value_or(ledger_.related),
                                 head_.optimizer_state()};
  snapshot.trials.resize(head_.trials());
  for (const auto& [id, trial] : edited_) {
    snapshot.trials[id - 1] = trial;
  }
  return snapshot;
}

v1::Campaign Draft::Describe() const {
  v1::Campaign campaign = Summary(name(), head_, definition().budget());
  *campaign.mutable_definition() = WithoutCandidates(definition());
  return campaign;
}

absl::StatusOr<const v1::Trial*> Draft::Put(v1::Trial trial) {
  if (trial.id() == 0) {
    if (head_.trials() >= kMostTrials) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("a campaign holds at most %d trials; start another", kMostTrials));
    }
    trial.set_id(head_.trials() + 1);
    trial.set_created_at(now_);
  }
  if (trial.ByteSizeLong() > kMostTrialBytes) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "trial %d with its history would pass %d bytes; add the result as a new trial", trial.id(),
        kMostTrialBytes));
  }
  Touch();
  return Place(std::move(trial));
}

void Draft::Define(std::shared_ptr<const campaign::Problem> problem, bool inferred) {
  Touch();
  head_.set_inferred(inferred);
  problem_ = std::move(problem);
  head_.set_definition(head_.revision());
  head_.set_candidates(definition().candidates().empty() ? 0 : head_.revision());
}

void Draft::SetRelated(campaign::Trials related) {
  Touch();
  head_.set_related(related.empty() ? 0 : head_.revision());
  related_ = std::move(related);
}

void Draft::SetArchived(bool archived) {
  if (archived != head_.archived()) {
    Touch();
    head_.set_archived(archived);
  }
}

void Draft::RecordSuggestion(std::string optimizer_state) {
  Touch();
  head_.set_suggested(head_.revision());
  head_.set_optimizer_state(std::move(optimizer_state));
}

void Draft::AddTo(Batch& batch) const {
  batch.conditions.push_back({{kCampaignKind, name()}, ledger_.head.revision()});
  if (!changed()) {
    return;
  }
  const int revision = head_.revision();
  const auto write = [&](const char* kind, int number, const google::protobuf::Message& value) {
    batch.writes.push_back({{kind, name(), number}, value.SerializeAsString(), revision});
  };
  write(kCampaignKind, 0, head_);
  for (const auto& [id, trial] : edited_) {
    write(kTrialKind, id, *trial);
  }
  if (head_.definition() == revision) {
    write(kDefinitionKind, revision, WithoutCandidates(definition()));
  }
  if (head_.candidates() == revision) {
    stored::Candidates candidates;
    *candidates.mutable_points() = definition().candidates();
    write(kCandidatesKind, revision, candidates);
  }
  if (head_.related() == revision) {
    stored::RelatedTrials related;
    for (const auto& trial : *related_) {
      *related.add_trials() = *trial;
    }
    write(kRelatedKind, revision, related);
  }
}

void Draft::ApplyTo(Ledger& ledger) const {
  if (!changed()) {
    return;
  }
  for (const auto& [id, trial] : edited_) {
    PlaceTrial(trial, ledger);
  }
  if (head_.definition() == head_.revision()) {
    PlaceDefinition(problem_, related_.value_or(ledger.related), ledger);
  }
  // Last, so that the ledger is reloaded if anything above runs out of memory.
  ledger.head = head_;
}

void Draft::Touch() {
  if (head_.revision() == 0) {
    head_.set_created_at(now_);
  }
  head_.set_revision(ledger_.head.revision() + 1);
  head_.set_updated_at(now_);
}

void Draft::Count(const v1::Trial& trial, int sign) {
  head_.set_trials(head_.trials() + sign);
  head_.set_pending(head_.pending() + (trial.state() == campaign::kPending ? sign : 0));
  head_.set_measured(head_.measured() + (trial.state() == campaign::kMeasured ? sign : 0));
  head_.set_spent(head_.spent() + (CountsAgainstBudget(trial) ? sign : 0));
}

const v1::Trial* Draft::Place(v1::Trial trial) {
  const int id = trial.id();
  if (id <= head_.trials()) {
    Count(this->trial(id), -1);
  }
  Count(trial, +1);
  return (edited_[id] = std::make_shared<const v1::Trial>(std::move(trial))).get();
}

}  // namespace leadline::server
