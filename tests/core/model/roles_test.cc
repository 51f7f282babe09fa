#include "core/model/roles.h"

#include <cmath>

#include "leadline/v1/gaussian_process.pb.h"
#include "tests/support/tables.h"
#include "tests/support/text_proto.h"

namespace leadline {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Roles : public testing::Test {
 protected:
  absl::StatusOr<TrainingData> Assign(const std::string& spec, const std::string& options = "") {
    const v1::GpOptions given = Proto{options};
    return AssignRoles({"some", nullptr, can_}, given, Proto{spec}, table_);
  }

  Capabilities can_ = {.regression = true, .classification = true, .weights = true};
  const Table table_ = TableOf({Numbers("x", {1, -2, 3, 4}), Numbers("y", {10, 9, NAN, 10}),
                                Texts("kind", {"b", "a", "b", ""}), Numbers("w", {1, 0, 2, 3})});
};

TEST_F(Roles, MakeInputsOfTheColumnsThatHaveNoOther) {
  ASSERT_OK_AND_ASSIGN(const auto data, Assign("targets: 'y' weights: 'w'", "noise_column: 'x'"));
  EXPECT_THAT(data.features, ElementsAre(table_.Find("kind")));
  EXPECT_THAT(UsableRows(data), ElementsAre(0, 3));
  EXPECT_THAT(Assign("targets: 'y' features: ['w', 'x']")->features,
              ElementsAre(table_.Find("w"), table_.Find("x")));
}

TEST_F(Roles, ClassifyTextAndNumbersOnlyWhenToldOrBoundTo) {
  EXPECT_THAT(Assign("targets: 'kind'")->target.levels(), ElementsAre("a", "b"));
  EXPECT_THAT(UsableRows(*Assign("targets: 'kind'")), ElementsAre(0, 1, 2));
  EXPECT_EQ(Assign("targets: 'y'")->classes(), 0);
  EXPECT_THAT(Assign("targets: 'y' task: 'classification'")->target.levels(),
              ElementsAre("9", "10"));
  can_.regression = false;
  EXPECT_EQ(Assign("targets: 'y'")->classes(), 2);
}

TEST_F(Roles, AreRefusedByName) {
  for (const auto& [spec, error] : std::vector<std::pair<std::string, std::string>>{
           {"", "needs a target"},
           {"targets: ['x', 'y']", "takes one target"},
           {"targets: 'y' features: 'y'", "already named in targets"},
           {"targets: 'y' weights: 'x'", "row 2: -2 is no weight"},
           {"targets: 'y' weights: 'kind'", "one number in each row"},
           {"targets: 'y' task: 'regresion'", "did you mean \"regression\""},
           {"targets: 'kind' task: 'regression'", "predicts numbers"}}) {
    EXPECT_THAT(ErrorOf(Assign(spec)), HasSubstr(error));
  }
  can_ = {};
  EXPECT_THAT(ErrorOf(Assign("targets: 'y'")), HasSubstr("takes no target"));
  EXPECT_THAT(ErrorOf(Assign("weights: 'w'")), HasSubstr("takes none"));
}

}  // namespace
}  // namespace leadline
