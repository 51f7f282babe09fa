#pragma once

#include <mutex>
#include <string>

#include "server/campaigns/draft.h"
#include "server/runtime/cache.h"
#include "server/runtime/clock.h"
#include "server/runtime/machine.h"
#include "server/store/receipt.h"

namespace leadline::server {

// CampaignService without gRPC; campaign.proto says what each call does. Safe for any number of
// threads, and for several of these on one store.
//
// A campaign is locked only to read or commit. The optimiser works on a snapshot, unlocked.
class Campaigns {
 public:
  Campaigns(Store& store, Machine& machine, Clock clock, int64_t cache_bytes);

  absl::StatusOr<v1::CampaignResponse> Create(const v1::CreateCampaignRequest& request);
  absl::StatusOr<v1::CampaignResponse> Get(const v1::GetCampaignRequest& request);
  absl::StatusOr<v1::ListCampaignsResponse> List(const v1::ListCampaignsRequest& request);
  absl::StatusOr<v1::CampaignResponse> Update(const v1::UpdateCampaignRequest& request);
  absl::StatusOr<v1::CampaignResponse> Delete(const v1::ArchiveCampaignRequest& request);
  absl::StatusOr<v1::CampaignResponse> Restore(const v1::ArchiveCampaignRequest& request);

  absl::StatusOr<v1::SuggestResponse> Suggest(const v1::SuggestRequest& request,
                                              const Cancelled& cancelled);

  absl::StatusOr<v1::TrialResponse> Tell(const v1::TellRequest& request);
  absl::StatusOr<v1::AddResultsResponse> Add(const v1::AddResultsRequest& request);
  absl::StatusOr<v1::TrialResponse> Amend(const v1::AmendRequest& request);
  absl::StatusOr<v1::ListTrialsResponse> ListTrials(const v1::ListTrialsRequest& request);
  absl::StatusOr<v1::ExportTrialsResponse> Export(const v1::ExportTrialsRequest& request);

  absl::StatusOr<v1::BestResponse> Best(const v1::BestRequest& request, const Cancelled& cancelled);
  absl::StatusOr<v1::PredictCampaignResponse> Predict(const v1::PredictCampaignRequest& request,
                                                      const Cancelled& cancelled);
  absl::StatusOr<v1::SampleCampaignResponse> Sample(const v1::SampleCampaignRequest& request,
                                                    const Cancelled& cancelled);
  absl::StatusOr<v1::CampaignReportResponse> Report(const v1::CampaignReportRequest& request,
                                                    const Cancelled& cancelled);

 private:
  struct Entry {
    std::mutex mutex;
    Ledger ledger;
    // Suggests on one campaign take turns, so that each sees the trials of those before it.
    Gate suggesting{1};
  };

  // Brings a locked entry up to date.
  absl::Status Refresh(const std::string& name, Entry& entry);

  // Passes the campaign, which must exist, to `look`, and returns what that does.
  template <typename Look>
  std::invoke_result_t<Look, const Draft&> View(const std::string& name, Look look) {
    const std::shared_ptr<Entry> entry = cache_.Hold(name);
    const std::lock_guard lock(entry->mutex);
    RETURN_IF_ERROR(Refresh(name, *entry));
    const Draft draft(entry->ledger, clock_());
    RETURN_IF_ERROR(draft.CheckExists());
    return look(draft);
  }

  // Commits what `change` does to the draft, with the reply that it returns, exactly once.
  template <typename Reply>
  absl::StatusOr<Reply> Edit(const std::string& name, const Receipt& receipt,
                             absl::FunctionRef<absl::StatusOr<Reply>(Draft&)> change) {
    const std::shared_ptr<Entry> entry = cache_.Hold(name);
    const std::lock_guard lock(entry->mutex);
    const double now = clock_();
    std::optional<Draft> draft;
    auto reply =
        CommitOnce<Reply>(store_, receipt, now, [&](Batch& batch) -> absl::StatusOr<Reply> {
          RETURN_IF_ERROR(Refresh(name, *entry));
          ASSIGN_OR_RETURN(Reply prepared, change(draft.emplace(entry->ledger, now)));
          draft->AddTo(batch);
          return prepared;
        });
    if (reply.ok() && !reply->replay()) {
      draft->ApplyTo(entry->ledger);
      cache_.SetSize(name, entry->ledger.trial_bytes + entry->ledger.definition_bytes);
    }
    return reply;
  }

  absl::StatusOr<campaign::Snapshot> SnapshotOf(const std::string& name);

  // Runs the optimiser on a campaign, with its seed, once there is room.
  template <typename Call>
  std::invoke_result_t<Call, const Context&> Compute(const campaign::Snapshot& snapshot,
                                                     const Cancelled& cancelled, Call call) {
    ASSIGN_OR_RETURN(const Gate::Pass pass, computing_.Enter(cancelled));
    const int32_t seed = campaign::ResolvedDefinition(*snapshot.problem).seed();
    const Context context = {.seed = static_cast<uint64_t>(seed), .cancelled = cancelled};
    std::invoke_result_t<Call, const Context&> result;
    RETURN_IF_ERROR(machine_.RunUrgent([&] { return (result = call(context)).status(); }));
    return result;
  }

  // A definition, compiled, and the trials that its warm start names if they are to be copied.
  struct Prepared {
    std::shared_ptr<const campaign::Problem> problem;
    std::optional<campaign::Trials> related;
    // Its parameters are the candidates' columns.
    bool inferred = false;
  };
  absl::StatusOr<Prepared> Prepare(const std::string& name, v1::CampaignDefinition definition,
                                   const v1::Sheet& candidates);
  absl::StatusOr<v1::CampaignResponse> SetArchived(const v1::ArchiveCampaignRequest& request,
                                                   bool archived);
  // Receipts leave out the candidates, which can be large. This puts them back.
  absl::StatusOr<v1::CampaignResponse> WithCandidates(
      absl::StatusOr<v1::CampaignResponse> response);

  Store& store_;
  Machine& machine_;
  const Clock clock_;
  Cache<Entry> cache_;
  Gate computing_;
  Gate compiling_;
};

}  // namespace leadline::server
