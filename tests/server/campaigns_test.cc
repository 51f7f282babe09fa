#include <set>
#include <thread>

#include "server/store/records.h"
#include "tests/server/campaign_fixture.h"

namespace leadline::server {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<int> Ids(const absl::StatusOr<v1::SuggestResponse>& response) {
  std::vector<int> ids;
  for (const v1::Trial& trial : response.value().trials()) {
    ids.push_back(trial.id());
  }
  return ids;
}

TEST_F(CampaignTest, ResumesTheSameDefinitionAndNamesADifference) {
  EXPECT_FALSE(Create("budget: 5").value().resumed());
  EXPECT_TRUE(Create("budget: 5 acquisition: 'improvement' parameters {}").value().resumed());
  EXPECT_EQ(Get().revision(), 1);
  EXPECT_THAT(ErrorOf(Create("budget: 6")), HasSubstr("budget is 5 in the campaign and 6 here"));
  EXPECT_THAT(ErrorOf(Create("budget: 5 rules: 'x <= 4'")),
              HasSubstr("rules[0] is absent in the campaign and \"x <= 4\" here"));
  EXPECT_THAT(ErrorOf(Create("budget: 5 parameters { name: 'z' high: 1 }")),
              HasSubstr("parameter \"z\": it is here but not in the campaign"));
  EXPECT_THAT(
      ErrorOf(campaigns_->Create(Proto{"name: 'c' definition { parameters { name: 'x' high: "
                                       "9 } objectives { name: 'y' goal: 'maximize' } }"})),
      HasSubstr("parameter \"x\": high is 10 in the campaign and 9 here"));
}

TEST_F(CampaignTest, ALostReplyGivesTheSameTrialAndCountsTheResultOnce) {
  ASSERT_OK(Create());
  EXPECT_THAT(Ids(Suggest("client_id: 'a'")), ElementsAre(1));
  EXPECT_THAT(Ids(Suggest("client_id: 'b'")), ElementsAre(2));
  campaigns_ = Replica();
  EXPECT_THAT(Ids(Suggest("client_id: 'a'")), ElementsAre(1));
  EXPECT_THAT(Ids(Suggest("client_id: 'a' count: 3")), ElementsAre(1, 3, 4));
  ASSERT_OK(Tell(1, Y(7)));
  const int revision = Get().revision();
  ASSERT_OK(Tell(1, Y(7)));
  EXPECT_EQ(Get().revision(), revision);
  EXPECT_EQ(Get().measured(), 1);
  EXPECT_THAT(ErrorOf(Tell(1, Y(8))), HasSubstr("use Amend"));
}

TEST_F(CampaignTest, ARequestIdReplaysItsReplyWhateverTheToken) {
  ASSERT_OK(Create());
  EXPECT_FALSE(Suggest("request_id: 'r' token: 'secret'").value().replay());
  ASSERT_OK(Tell(1, Y(1)));
  campaigns_ = Replica();
  const auto again = Suggest("request_id: 'r' token: 'other'");
  EXPECT_TRUE(again.value().replay());
  EXPECT_THAT(Ids(again), ElementsAre(1));
  EXPECT_EQ(Get().trials(), 1);
  EXPECT_THAT(ErrorOf(Suggest("request_id: 'r' count: 2")), HasSubstr("different request"));
  EXPECT_THAT(ErrorOf(Tell(1, Y(1), "request_id: 'r'")), HasSubstr("different request"));
  EXPECT_THAT(store_->Get({kRequestKind, "r"}).value()->value, Not(HasSubstr("secret")));
}

TEST_F(CampaignTest, TheBudgetCountsOnlyExperimentsThatWereSuggestedAndRun) {
  ASSERT_OK(Create("budget: 3"));
  ASSERT_OK(Add(Row(1, 1)));
  const auto batch = Suggest("count: 5");
  EXPECT_THAT(Ids(batch), ElementsAre(2, 3, 4));
  EXPECT_TRUE(batch->finished());
  ASSERT_OK(Tell(2, "outcome: 'fault'"));
  ASSERT_OK(Tell(3, "outcome: 'abandoned'"));
  ASSERT_OK(Tell(4, "outcome: 'infeasible'"));
  const auto rest = Suggest("count: 2");
  EXPECT_THAT(Ids(rest), ElementsAre(5, 6));
  EXPECT_FALSE(rest->finished() || Get().finished());
  ASSERT_OK(Tell(5, Y(1)));
  ASSERT_OK(Tell(6, Y(2)));
  EXPECT_TRUE(Get().finished());
  EXPECT_THAT(Ids(Suggest()), ElementsAre());
}

TEST_F(CampaignTest, PendingTrialsExpireAndTheirLateResultsAreTaken) {
  ASSERT_OK(Create("expire_after_seconds: 60"));
  ASSERT_OK(Suggest("client_id: 'a' count: 2"));
  ASSERT_OK(Tell(2, "outcome: 'abandoned'"));
  now_ += 59;
  EXPECT_EQ(Trial(1).state(), "pending");
  const int revision = Get().revision();
  now_ += 2;
  EXPECT_EQ(Trial(1).state(), "expired");
  EXPECT_EQ(campaigns_->List({}).value().campaigns(0).pending(), 0);
  EXPECT_EQ(Get().revision(), revision);
  EXPECT_THAT(Ids(Suggest("client_id: 'a'")), ElementsAre(3));
  ASSERT_OK(Update(""));
  EXPECT_EQ(Trial(1).state(), "expired");
  EXPECT_EQ(Tell(1, Y(4)).value().trial().state(), "measured");
  EXPECT_EQ(Tell(2, Y(5)).value().trial().history(0).previous_state(), "abandoned");
}

TEST_F(CampaignTest, APreviewShowsTheNextTrialAndChangesNothing) {
  ASSERT_OK(Create());
  ASSERT_OK(Add(Row(1, 1) + Row(4, 5) + Row(9, 2) + Row(7, 4)));
  const v1::Trial shown = Suggest("preview: true").value().trials(0);
  EXPECT_EQ(shown.id(), 0);
  EXPECT_EQ(Get().revision(), 2);
  EXPECT_EQ(Suggest().value().trials(0).parameters(0).number(), shown.parameters(0).number());
}

TEST_F(CampaignTest, BadResultsAreRefusedAndLeaveTheTrialPending) {
  ASSERT_OK(Create("objectives { name: 'purity' goal: 'maximize' }"));
  ASSERT_OK(Suggest());
  EXPECT_THAT(ErrorOf(Tell(1, "readings {} actual {} labels {}")), HasSubstr("blank"));
  EXPECT_THAT(ErrorOf(Tell(1, Y(NAN))), HasSubstr("reading \"y\" is nan"));
  EXPECT_THAT(ErrorOf(Tell(1, "readings { name: 'y' error: -1 }")), HasSubstr("standard error"));
  EXPECT_THAT(ErrorOf(Tell(1, "readings { name: 'purty' value: 1 }")),
              HasSubstr("did you mean \"purity\"?"));
  EXPECT_THAT(ErrorOf(Tell(1, "outcome: 'done'")), HasSubstr("infeasible"));
  EXPECT_THAT(ErrorOf(Tell(2, Y(1))), HasSubstr("trial_id 2"));
  EXPECT_EQ(Trial(1).state(), "pending");
  const v1::Trial told = Tell(1, Y(0) + "readings {} readings { name: 'pH' value: 7 }")->trial();
  EXPECT_EQ(told.result().readings_size(), 2);
}

TEST_F(CampaignTest, AnAmendmentKeepsTheHistoryAndWhatItDoesNotName) {
  ASSERT_OK(Create());
  ASSERT_OK(Suggest());
  const std::string first = Y(950) +
                            "readings { name: 'pH' value: 7 }"
                            "actual { name: 'x' number: 0.312 } labels { name: 'n' text: 't' }";
  ASSERT_OK(Tell(1, first));
  ASSERT_OK(Amend(1, "reason: 'typo' result {" + Y(9.5) + "}"));
  ASSERT_OK(Amend(1, "reason: 'typo' result {" + Y(9.5) + "}"));
  ASSERT_OK(Tell(1, first));
  const v1::Trial trial = Trial(1);
  EXPECT_THAT(trial.result().ShortDebugString(),
              AllOf(HasSubstr("9.5"), HasSubstr("pH"), HasSubstr("0.312"), Not(HasSubstr("950"))));
  ASSERT_EQ(trial.history_size(), 1);
  EXPECT_EQ(trial.history(0).previous().readings(0).value(), 950);
  EXPECT_THAT(ErrorOf(Amend(1, "")), HasSubstr("or set retract"));
  EXPECT_EQ(Amend(1, "retract: true").value().trial().state(), "retracted");
  EXPECT_EQ(Get().measured(), 0);
}

TEST_F(CampaignTest, AddingRowsAgainAddsNothingButReplicatesStay) {
  ASSERT_OK(Create());
  const std::string rows = Row(1, 950) + Row(2, 3) + Row(2, 3);
  EXPECT_EQ(Add(rows).value().added(), 3);
  ASSERT_OK(Amend(1, "result {" + Y(9.5) + "}"));
  ASSERT_OK(Amend(2, "retract: true"));
  EXPECT_EQ(Add(rows).value().unchanged(), 3);
  EXPECT_EQ(Trial(1).result().readings(0).value(), 9.5);
  EXPECT_EQ(Trial(2).state(), "retracted");
  EXPECT_EQ(Add(Row(1, 9.5)).value().unchanged(), 1);
  EXPECT_EQ(Add(rows + Row(2, 3) + Row(1, 9.5)).value().added(), 2);
  EXPECT_EQ(Add(rows + "repeats_are_new: true").value().added(), 3);
  EXPECT_THAT(ErrorOf(Add(Row(5, 5) + Row(6, INFINITY))), HasSubstr("rows[1]"));
  EXPECT_EQ(Get().trials(), 8);
}

TEST_F(CampaignTest, AnAddedParameterNeedsItsPastValueOnce) {
  ASSERT_OK(Create());
  ASSERT_OK(Add(Row(1, 1)));
  const std::string z = "parameters { name: 'z' high: 1 }";
  EXPECT_THAT(ErrorOf(Update(z)), HasSubstr("past_values"));
  ASSERT_OK(Update(z + "past_values { name: 'z' number: 0.5 }"));
  ASSERT_OK(Update(z + "budget: 9"));
  EXPECT_TRUE(Create(z + "budget: 9").value().resumed());
  EXPECT_EQ(Add(Row(1, 1)).value().unchanged(), 1);
  EXPECT_EQ(Suggest().value().trials(0).parameters_size(), 2);
}

TEST_F(CampaignTest, AnArchivedCampaignTakesResultsButSuggestsNothing) {
  ASSERT_OK(Create());
  ASSERT_OK(Suggest());
  ASSERT_OK(campaigns_->Delete(Proto{"name: 'c'"}));
  EXPECT_EQ(campaigns_->List({}).value().campaigns_size(), 0);
  EXPECT_EQ(campaigns_->List(Proto{"include_archived: true"}).value().campaigns_size(), 1);
  EXPECT_THAT(ErrorOf(Suggest()), HasSubstr("restore it"));
  EXPECT_THAT(ErrorOf(Create()), HasSubstr("restore it"));
  ASSERT_OK(Tell(1, Y(1)));
  ASSERT_OK(campaigns_->Restore(Proto{"name: 'c'"}));
  EXPECT_THAT(Ids(Suggest()), ElementsAre(2));
}

TEST_F(CampaignTest, AWarmStartCopiesTheMeasuredTrialsOnce) {
  ASSERT_OK(Create());
  ASSERT_OK(Add(Row(1, 1) + Row(2, 2)));
  ASSERT_OK(Suggest());
  const Proto request = {"name: 'd'" + Definition("warm_start: 'c'")};
  ASSERT_OK(campaigns_->Create(request));
  ASSERT_OK(Tell(3, Y(3)));
  EXPECT_EQ(campaigns_->Create(request).value().campaign().trials(), 0);
  const std::vector<Record> copies = store_->Scan({kRelatedKind, "d"}).value();
  ASSERT_EQ(copies.size(), 1);
  EXPECT_EQ(Decode<stored::RelatedTrials>(copies[0])->trials_size(), 2);
  EXPECT_THAT(ErrorOf(campaigns_->Create(Proto{"name: 'e'" + Definition("warm_start: 'z'")})),
              HasSubstr("warm_start: there is no campaign named \"z\""));
}

TEST_F(CampaignTest, ATellRewritesOneTrialHoweverManyThereAre) {
  ASSERT_OK(Create());
  ASSERT_OK(Suggest());
  std::string rows;
  for (int i = 0; i < 2500; ++i) {
    rows += Row(i / 250.0, i);
  }
  ASSERT_OK(Add(rows));
  ASSERT_OK(Tell(1, Y(1)));
  const int revision = Get().revision();
  const std::vector<Record> trials = store_->Scan({kTrialKind, "c"}).value();
  EXPECT_EQ(std::ranges::count(trials, revision, &Record::revision), 1);
  EXPECT_LT(store_->Get({kCampaignKind, "c"}).value()->value.size(), 1000);

  v1::ListTrialsRequest request = Proto{"campaign: 'c'"};
  std::vector<int> page_sizes;
  do {
    ASSERT_OK_AND_ASSIGN(const auto page, campaigns_->ListTrials(request));
    page_sizes.push_back(page.trials_size());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(page_sizes, ElementsAre(1000, 1000, 501));
}

TEST_F(CampaignTest, TwoServersWithManyInstrumentsNeverShareATrial) {
  ASSERT_OK(Create());
  // With no room to keep a campaign, this one reads it afresh all the time.
  const std::unique_ptr<Campaigns> other = Replica(0);
  constexpr int kRounds = 4;
  std::vector<std::jthread> instruments(6);
  for (int i = 0; i < 6; ++i) {
    instruments[i] = std::jthread([&, i] {
      Campaigns& server = i == 0 ? *other : *campaigns_;
      for (int round = 0; round < kRounds; ++round) {
        ASSERT_OK_AND_ASSIGN(const auto reply, RetryConflicts([&] {
                               return server.Suggest(Proto{"campaign: 'c'"}, nullptr);
                             }));
        EXPECT_OK(
            server.Tell(Proto{absl::StrFormat("campaign: 'c' trial_id: %d result { %s }",
                                              reply.trials(0).id(), Y(i * kRounds + round))}));
      }
    });
  }
  instruments.clear();
  std::set<double> readings;
  for (int id = 1; id <= Get().trials(); ++id) {
    readings.insert(Trial(id).result().readings().at(0).value());
  }
  EXPECT_EQ(readings.size(), 6 * kRounds);
  EXPECT_EQ(Get().measured(), 6 * kRounds);
}

// The optimiser asks whether it is cancelled as it works, which lets the test act at that moment.
TEST_F(CampaignTest, ATellDuringASuggestIsTakenAndAnUpdateIsObeyed) {
  ASSERT_OK(Create());
  ASSERT_OK(Add(Row(1, 1) + Row(4, 5) + Row(9, 2) + Row(7, 4)));
  ASSERT_OK(Suggest());
  std::once_flag once;
  const auto intrude = [&] {
    std::call_once(once, [&] {
      EXPECT_OK(Tell(5, Y(3)));
      EXPECT_OK(Update("rules: 'x <= 0.5'"));
    });
    return false;
  };
  ASSERT_OK_AND_ASSIGN(const auto reply, campaigns_->Suggest(Proto{"campaign: 'c'"}, intrude));
  EXPECT_EQ(Trial(5).state(), "measured");
  EXPECT_LE(reply.trials(0).parameters(0).number(), 0.5);
}

}  // namespace
}  // namespace leadline::server
