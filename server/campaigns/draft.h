#pragma once

#include <map>
#include <optional>
#include <vector>

#include "server/campaigns/ledger.h"

namespace leadline::server {

// A campaign as it stands at one moment, with changes that are not yet committed. Making one and
// changing a trial take no time that grows with the campaign. The ledger must not change meanwhile.
//
// Expiry is lazy: trials past their time are expired in every draft, and are stored so along with
// the next real change.
class Draft {
 public:
  Draft(const Ledger& ledger, double now);

  [[nodiscard]] const std::string& name() const { return ledger_.name; }
  [[nodiscard]] double now() const { return now_; }
  [[nodiscard]] const stored::CampaignHead& head() const { return head_; }
  // NOT_FOUND unless the campaign exists. The calls below need it to.
  [[nodiscard]] absl::Status CheckExists() const;
  [[nodiscard]] absl::Status CheckActive() const;
  [[nodiscard]] const campaign::Problem& problem() const { return *problem_; }
  [[nodiscard]] const v1::CampaignDefinition& definition() const;

  // For an id from 1 to `head().trials()`.
  [[nodiscard]] const v1::Trial& trial(int id) const;
  [[nodiscard]] absl::StatusOr<const v1::Trial*> Find(int id) const;
  [[nodiscard]] std::vector<const v1::Trial*> Pending() const;
  [[nodiscard]] campaign::Snapshot TakeSnapshot() const;
  // Without its candidates.
  [[nodiscard]] v1::Campaign Describe() const;

  // Replaces the trial with this id, or adds it with the next id if its own is 0.
  absl::StatusOr<const v1::Trial*> Put(v1::Trial trial);
  void Define(std::shared_ptr<const campaign::Problem> problem, bool inferred);
  void SetRelated(campaign::Trials related);
  void SetArchived(bool archived);
  void RecordSuggestion(std::string optimizer_state);

  // Adds the changes, if there are any, on condition that the store is as the ledger has it.
  void AddTo(Batch& batch) const;
  // Once that batch is committed.
  void ApplyTo(Ledger& ledger) const;

 private:
  [[nodiscard]] bool changed() const { return head_.revision() != ledger_.head.revision(); }
  void Touch();
  void Count(const v1::Trial& trial, int sign);
  const v1::Trial* Place(v1::Trial trial);

  const Ledger& ledger_;
  double now_;
  stored::CampaignHead head_;
  std::shared_ptr<const campaign::Problem> problem_;
  std::map<int, std::shared_ptr<const v1::Trial>> edited_;
  std::optional<campaign::Trials> related_;
};

}  // namespace leadline::server
