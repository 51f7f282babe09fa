// A campaign's life: loading, creating, listing, updating and archiving.
#include "server/campaigns/campaigns.h"

#include "core/campaign/candidate_columns.h"
#include "server/campaigns/adopt.h"
#include "server/campaigns/definitions.h"
#include "server/campaigns/sheet_points.h"
#include "server/runtime/names.h"
#include "server/store/paging.h"

namespace leadline::server {
namespace {

using Response = absl::StatusOr<v1::CampaignResponse>;

// More than the processors, so that a few long suggestions do not hold up many short ones.
int ComputingSlots(int threads) { return std::clamp(2 * threads, 8, 24); }
constexpr int kCompilingSlots = 4;

v1::CampaignResponse Respond(const Draft& draft) {
  v1::CampaignResponse response;
  *response.mutable_campaign() = draft.Describe();
  return response;
}

}  // namespace

Campaigns::Campaigns(Store& store, Machine& machine, Clock clock, int64_t cache_bytes)
    : store_(store),
      machine_(machine),
      clock_(std::move(clock)),
      cache_(cache_bytes),
      computing_(ComputingSlots(machine.threads())),
      compiling_(kCompilingSlots) {}

absl::Status Campaigns::Refresh(const std::string& name, Entry& entry) {
  entry.ledger.name = name;
  RETURN_IF_ERROR(RefreshLedger(store_, compiling_, entry.ledger));
  cache_.SetSize(name, entry.ledger.trial_bytes + entry.ledger.definition_bytes);
  return absl::OkStatus();
}

absl::StatusOr<campaign::Snapshot> Campaigns::SnapshotOf(const std::string& name) {
  return View(name, [](const Draft& draft) {
    return absl::StatusOr<campaign::Snapshot>(draft.TakeSnapshot());
  });
}

absl::StatusOr<Campaigns::Prepared> Campaigns::Prepare(const std::string& name,
                                                       v1::CampaignDefinition definition,
                                                       const v1::Sheet& candidates) {
  std::string copied;
  absl::Status existing = View(name, [&](const Draft& draft) {
    CarryPastValues(draft.definition(), definition);
    if (draft.head().inferred() &&
        (!candidates.content().empty() || !definition.candidates().empty())) {
      ReleaseInferredDomains(draft.definition(), definition);
    }
    copied = draft.definition().warm_start();
    return absl::OkStatus();
  });
  if (!existing.ok() && !absl::IsNotFound(existing)) {
    return existing;
  }
  if (!candidates.content().empty()) {
    RETURN_IF_ERROR(Within("candidates", ReadCandidates(candidates, definition)));
  }
  const std::string source = definition.warm_start();
  if (source == name) {
    return InvalidArgument("warm_start names this campaign itself; name another");
  }

  Prepared prepared;
  prepared.inferred =
      !definition.candidates().empty() && campaign::LeavesParametersToCandidates(definition);
  {
    ASSIGN_OR_RETURN(const Gate::Pass pass, compiling_.Enter(nullptr));
    ASSIGN_OR_RETURN(prepared.problem, campaign::Compile(std::move(definition)));
  }
  if (source.empty()) {
    prepared.related.emplace();
  } else if (source != copied) {
    const absl::StatusOr<campaign::Snapshot> related = SnapshotOf(source);
    RETURN_IF_ERROR(Within("warm_start", related.status()));
    ASSIGN_OR_RETURN(prepared.related, WarmStartTrials(*related, *prepared.problem));
  }
  return prepared;
}

Response Campaigns::WithCandidates(Response response) {
  RETURN_IF_ERROR(response.status());
  v1::Campaign& campaign = *response->mutable_campaign();
  const auto in_force = [&](const char* kind) {
    return store_.Scan({.kind = kind,
                        .name = campaign.name(),
                        .after = Key{kind, campaign.name(), campaign.revision() + 1},
                        .descending = true,
                        .limit = 1});
  };
  ASSIGN_OR_RETURN(const std::vector<Record> definition, in_force(kDefinitionKind));
  ASSIGN_OR_RETURN(const std::vector<Record> candidates, in_force(kCandidatesKind));
  if (!candidates.empty() && candidates[0].key.number == definition.at(0).key.number) {
    ASSIGN_OR_RETURN(auto stored, Decode<stored::Candidates>(candidates[0]));
    campaign.mutable_definition()->mutable_candidates()->Swap(stored.mutable_points());
  }
  return response;
}

Response Campaigns::Create(const v1::CreateCampaignRequest& request) {
  RETURN_IF_ERROR(CheckName("name", request.name()));
  const auto prepared = Prepare(request.name(), request.definition(), request.candidates());
  const auto create = [&](Draft& draft) -> Response {
    RETURN_IF_ERROR(prepared.status());
    if (!draft.CheckExists().ok()) {
      draft.Define(prepared->problem, prepared->inferred);
      draft.SetRelated(*prepared->related);
      return Respond(draft);
    }
    RETURN_IF_ERROR(draft.CheckActive());
    const std::string difference =
        Difference(draft.definition(), campaign::ResolvedDefinition(*prepared->problem));
    if (!difference.empty()) {
      return absl::AlreadyExistsError(
          absl::StrFormat("campaign %s exists with another definition: %s; use Update to change "
                          "it, or choose another name",
                          Quoted(request.name()), difference));
    }
    v1::CampaignResponse response = Respond(draft);
    response.set_resumed(true);
    return response;
  };
  return WithCandidates(
      Edit<v1::CampaignResponse>(request.name(), Receipt("Campaign.Create", request), create));
}

Response Campaigns::Update(const v1::UpdateCampaignRequest& request) {
  const auto prepared = Prepare(request.name(), request.definition(), request.candidates());
  const auto update = [&](Draft& draft) -> Response {
    RETURN_IF_ERROR(draft.CheckActive());
    RETURN_IF_ERROR(prepared.status());
    const v1::CampaignDefinition& definition = campaign::ResolvedDefinition(*prepared->problem);
    if (!Difference(draft.definition(), definition).empty()) {
      const campaign::Problem& before = draft.problem();  // The ledger keeps it alive.
      draft.Define(prepared->problem, prepared->inferred);
      RETURN_IF_ERROR(AdoptCarried(before, draft));
      RETURN_IF_ERROR(CheckTrialsFit(draft, definition));
      if (prepared->related) {
        draft.SetRelated(*prepared->related);
      }
    }
    return Respond(draft);
  };
  return WithCandidates(
      Edit<v1::CampaignResponse>(request.name(), Receipt("Campaign.Update", request), update));
}

Response Campaigns::Get(const v1::GetCampaignRequest& request) {
  return WithCandidates(
      View(request.name(), [](const Draft& draft) -> Response { return Respond(draft); }));
}

Response Campaigns::SetArchived(const v1::ArchiveCampaignRequest& request, bool archived) {
  const Receipt receipt(archived ? "Campaign.Delete" : "Campaign.Restore", request);
  return WithCandidates(
      Edit<v1::CampaignResponse>(request.name(), receipt, [&](Draft& draft) -> Response {
        RETURN_IF_ERROR(draft.CheckExists());
        draft.SetArchived(archived);
        return Respond(draft);
      }));
}

Response Campaigns::Delete(const v1::ArchiveCampaignRequest& request) {
  return SetArchived(request, true);
}

Response Campaigns::Restore(const v1::ArchiveCampaignRequest& request) {
  return SetArchived(request, false);
}

absl::StatusOr<v1::ListCampaignsResponse> Campaigns::List(const v1::ListCampaignsRequest& request) {
  v1::ListCampaignsResponse response;
  const auto add = [&](const Record& record) -> absl::StatusOr<size_t> {
    const std::string& name = record.key.name;
    ASSIGN_OR_RETURN(const auto head, Decode<stored::CampaignHead>(record));
    if (head.archived() && !request.include_archived()) {
      return 0;
    }
    ASSIGN_OR_RETURN(auto definition, ReadRequired<v1::CampaignDefinition>(
                                          store_, {kDefinitionKind, name, head.definition()}));
    v1::Campaign& campaign = *response.add_campaigns();
    if (head.pending() > 0 && definition.expire_after_seconds() > 0) {
      // Only the trials themselves can say how many are still pending.
      ASSIGN_OR_RETURN(campaign, View(name, [](const Draft& draft) {
                         return absl::StatusOr<v1::Campaign>(draft.Describe());
                       }));
    } else {
      campaign = Summary(name, head, definition.budget());
      *campaign.mutable_definition() = std::move(definition);
    }
    return campaign.ByteSizeLong();
  };
  ASSIGN_OR_RETURN(
      *response.mutable_next_page_token(),
      FillPage(store_, {kCampaignKind}, request.page_size(), request.page_token(), add));
  return response;
}

}  // namespace leadline::server
