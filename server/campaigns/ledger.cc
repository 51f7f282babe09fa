#include "server/campaigns/ledger.h"

#include "core/campaign/words.h"
#include "server/store/records.h"

namespace leadline::server {
namespace {

// A message of many small parts takes about this many times its serialised size in memory.
constexpr int64_t kBytesPerStoredByte = 6;

absl::Status LoadDefinition(Store& store, Ledger& ledger) {
  const stored::CampaignHead& head = ledger.head;
  ASSIGN_OR_RETURN(auto definition, ReadRequired<v1::CampaignDefinition>(
                                        store, {kDefinitionKind, ledger.name, head.definition()}));
  if (head.candidates() > 0) {
    ASSIGN_OR_RETURN(
        auto candidates,
        ReadRequired<stored::Candidates>(store, {kCandidatesKind, ledger.name, head.candidates()}));
    definition.mutable_candidates()->Swap(candidates.mutable_points());
  }
  campaign::Trials hints;
  if (head.related() > 0) {
    ASSIGN_OR_RETURN(auto related, ReadRequired<stored::RelatedTrials>(
                                       store, {kRelatedKind, ledger.name, head.related()}));
    for (v1::Trial& trial : *related.mutable_trials()) {
      hints.push_back(std::make_shared<const v1::Trial>(std::move(trial)));
    }
  }
  ASSIGN_OR_RETURN(auto problem, campaign::Compile(std::move(definition)));
  PlaceDefinition(std::move(problem), std::move(hints), ledger);
  return absl::OkStatus();
}

absl::StatusOr<Ledger> Load(Store& store, const std::string& name) {
  Ledger ledger;
  ledger.name = name;
  ASSIGN_OR_RETURN(ledger.head, ReadRequired<stored::CampaignHead>(store, {kCampaignKind, name}));
  ASSIGN_OR_RETURN(const std::vector<Record> records, store.Scan({kTrialKind, name}));
  for (const Record& record : records) {
    if (record.revision > ledger.head.revision()) {
      return absl::AbortedError("the campaign changed while it was being read; try again");
    }
    ASSIGN_OR_RETURN(v1::Trial trial, Decode<v1::Trial>(record));
    if (trial.id() != std::ssize(ledger.trials) + 1) {
      break;
    }
    PlaceTrial(std::make_shared<const v1::Trial>(std::move(trial)), ledger);
  }
  if (std::ssize(ledger.trials) != ledger.head.trials()) {
    return Damaged({kTrialKind, name, std::ssize(ledger.trials) + 1});
  }
  RETURN_IF_ERROR(LoadDefinition(store, ledger));
  return ledger;
}

}  // namespace

absl::Status RefreshLedger(Store& store, Gate& loading, Ledger& ledger) {
  ASSIGN_OR_RETURN(const std::optional<Record> head, store.Get({kCampaignKind, ledger.name}));
  if (head && head->revision != ledger.head.revision()) {
    ASSIGN_OR_RETURN(const Gate::Pass pass, loading.Enter(nullptr));
    ASSIGN_OR_RETURN(ledger, RetryConflicts([&] { return Load(store, ledger.name); }));
  }
  return absl::OkStatus();
}

void PlaceTrial(std::shared_ptr<const v1::Trial> trial, Ledger& ledger) {
  const int id = trial->id();
  if (trial->state() == campaign::kPending) {
    ledger.pending.insert(id);
  } else {
    ledger.pending.erase(id);
  }
  ledger.trial_bytes += kBytesPerStoredByte * trial->ByteSizeLong();
  if (id > std::ssize(ledger.trials)) {
    ledger.trials.push_back(std::move(trial));
  } else {
    ledger.trial_bytes -= kBytesPerStoredByte * ledger.trials[id - 1]->ByteSizeLong();
    ledger.trials[id - 1] = std::move(trial);
  }
}

void PlaceDefinition(std::shared_ptr<const campaign::Problem> problem, campaign::Trials related,
                     Ledger& ledger) {
  size_t stored_bytes = campaign::ResolvedDefinition(*problem).ByteSizeLong();
  for (const auto& trial : related) {
    stored_bytes += trial->ByteSizeLong();
  }
  ledger.definition_bytes = kBytesPerStoredByte * stored_bytes;
  ledger.problem = std::move(problem);
  ledger.related = std::move(related);
}

v1::Campaign Summary(const std::string& name, const stored::CampaignHead& head, int budget) {
  v1::Campaign campaign;
  campaign.set_name(name);
  campaign.set_revision(head.revision());
  campaign.set_archived(head.archived());
  campaign.set_created_at(head.created_at());
  campaign.set_updated_at(head.updated_at());
  campaign.set_trials(head.trials());
  campaign.set_pending(head.pending());
  campaign.set_measured(head.measured());
  // A pending trial may yet be abandoned, and a rebooted instrument must still ask for its own.
  campaign.set_finished(budget > 0 && head.spent() >= budget && head.pending() == 0);
  return campaign;
}

}  // namespace leadline::server
