#pragma once

#include "server/campaigns/campaigns.h"
#include "tests/server/scratch_store.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace leadline::server {

// Campaign "c", which maximises y over x, on a real store and a clock that the test moves.
class CampaignTest : public testing::Test {
 protected:
  static std::string Definition(const std::string& more = "") {
    return "definition { parameters { name: 'x' low: 0 high: 10 }"
           "objectives { name: 'y' goal: 'maximize' } effort: 'fast' " +
           more + "}";
  }

  absl::StatusOr<v1::CampaignResponse> Create(const std::string& more = "") {
    return campaigns_->Create(Proto{"name: 'c' " + Definition(more)});
  }
  absl::StatusOr<v1::CampaignResponse> Update(const std::string& more) {
    return campaigns_->Update(Proto{"name: 'c' " + Definition(more)});
  }
  absl::StatusOr<v1::SuggestResponse> Suggest(const std::string& fields = "") {
    return campaigns_->Suggest(Proto{"campaign: 'c' " + fields}, nullptr);
  }
  absl::StatusOr<v1::TrialResponse> Tell(int id, const std::string& result,
                                         const std::string& fields = "") {
    return campaigns_->Tell(
        Proto{absl::StrFormat("campaign: 'c' trial_id: %d result { %s } %s", id, result, fields)});
  }
  absl::StatusOr<v1::TrialResponse> Amend(int id, const std::string& fields) {
    return campaigns_->Amend(Proto{absl::StrFormat("campaign: 'c' trial_id: %d %s", id, fields)});
  }
  absl::StatusOr<v1::AddResultsResponse> Add(const std::string& fields) {
    return campaigns_->Add(Proto{"campaign: 'c' " + fields});
  }
  v1::Campaign Get() { return campaigns_->Get(Proto{"name: 'c'"}).value().campaign(); }
  v1::Trial Trial(int id) {
    return campaigns_->ListTrials(Proto{"campaign: 'c'"}).value().trials().at(id - 1);
  }

  static std::string Y(double value) {
    return "readings { name: 'y' value: " + NumberText(value) + "}";
  }
  static std::string Row(double x, double y) {
    return "rows { parameters { name: 'x' number: " + NumberText(x) + "} result {" + Y(y) + "}}";
  }

  // Another server on the same store, or this one after a restart.
  std::unique_ptr<Campaigns> Replica(int64_t cache_bytes = 1 << 30) {
    return std::make_unique<Campaigns>(*store_, machine_, [this] { return now_; }, cache_bytes);
  }

  ScratchStore store_;
  Machine machine_{2, int64_t{1} << 30U};
  double now_ = 1000;
  std::unique_ptr<Campaigns> campaigns_ = Replica();
};

}  // namespace leadline::server
