#include <map>

#include "core/base/random.h"
#include "tests/server/campaign_fixture.h"

namespace leadline::server {
namespace {

// The campaign should hold each row as often as any one call has had it, whatever became of it.
TEST_F(CampaignTest, AddIsAMultisetUnionUnderRandomCorrections) {
  ASSERT_OK(Create());
  Random random(3);
  std::map<std::string, int> most;
  int expected_trials = 0;
  for (int call = 0; call < 60; ++call) {
    std::map<std::string, int> counts;
    std::string rows;
    for (int i = random.Below(call / 2 + 1); i >= 0; --i) {
      const std::string row = Row(random.Below(3), random.Below(3));
      rows += row;
      if (++counts[row] > most[row]) {
        ++most[row];
        ++expected_trials;
      }
    }
    ASSERT_OK_AND_ASSIGN(const auto added, Add(rows));
    ASSERT_EQ(added.amended() + added.told(), 0);
    ASSERT_EQ(Get().trials(), expected_trials);
    const std::string change =
        random.Below(2) == 0 ? "retract: true" : "result {" + Y(100 + call) + "}";
    ASSERT_OK(Amend(1 + random.Below(expected_trials), change));

    ASSERT_OK_AND_ASSIGN(const auto sheet, campaigns_->Export(Proto{"campaign: 'c'"}));
    v1::AddResultsRequest again = Proto{"campaign: 'c'"};
    again.mutable_sheet()->set_content(sheet.content());
    ASSERT_EQ(campaigns_->Add(again).value().unchanged(), expected_trials);
  }
}

}  // namespace
}  // namespace leadline::server
