#pragma once

#include <set>
#include <string>

#include "core/campaign/campaign.h"
#include "server/runtime/gate.h"
#include "server/store/records.pb.h"
#include "server/store/store.h"

namespace leadline::server {

// A campaign in memory, exactly as the store has it at `head.revision()`.
struct Ledger {
  std::string name;
  // Its revision is 0 if there is no such campaign.
  stored::CampaignHead head;
  std::shared_ptr<const campaign::Problem> problem;
  // Trial i is at i - 1.
  campaign::Trials trials;
  campaign::Trials related;
  std::set<int> pending;
  // Roughly, in memory.
  int64_t trial_bytes = 0;
  int64_t definition_bytes = 0;
};

// Brings `ledger` up to date. That is one small read, unless it is new or another server has
// written; a reload waits at `loading`.
absl::Status RefreshLedger(Store& store, Gate& loading, Ledger& ledger);

// Adds a trial or replaces the one with its id.
void PlaceTrial(std::shared_ptr<const v1::Trial> trial, Ledger& ledger);
void PlaceDefinition(std::shared_ptr<const campaign::Problem> problem, campaign::Trials related,
                     Ledger& ledger);

// The campaign as clients see it, but for its definition.
v1::Campaign Summary(const std::string& name, const stored::CampaignHead& head, int budget);

}  // namespace leadline::server
