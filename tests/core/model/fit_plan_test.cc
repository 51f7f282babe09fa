#include "core/catalog/catalog.h"
#include "leadline/v1/gaussian_process.pb.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::HasSubstr;

absl::StatusOr<FitPlan> Plan(const std::vector<std::string>& targets,
                             const std::vector<std::string>& features = {}) {
  v1::FitSpec spec;
  spec.mutable_targets()->Add(targets.begin(), targets.end());
  spec.mutable_features()->Add(features.begin(), features.end());
  const Table table =
      TableOf({Numbers("x", {1, 2}), Texts("kind", {"a", "b"}), Numbers("yield", {3, 4})});
  return FitPlan::Of(**FindAlgorithm("gp"), v1::GpOptions(), spec, std::make_shared<Table>(table));
}

TEST(FitPlan, TakesTheFeaturesNamedOrElseTheRest) {
  EXPECT_EQ(Plan({"Yield"})->Run({})->version.schema().inputs_size(), 2);
  EXPECT_EQ(Plan({"yield"}, {"kind"})->Run({})->version.schema().inputs(0).name(), "kind");
}

TEST(FitPlan, ExplainsMistakesBeforeAnyWork) {
  EXPECT_THAT(ErrorOf(Plan({})), HasSubstr("gp needs a target"));
  EXPECT_EQ(ErrorOf(Plan({"yeild"})),
            "targets: the data has no column \"yeild\"; did you mean \"yield\"?");
  EXPECT_THAT(ErrorOf(Plan({"yield"}, {"yield"})), HasSubstr("already named in targets"));
  EXPECT_THAT(ErrorOf(Plan({"kind"})), HasSubstr("holds text such as \"a\""));
  EXPECT_THAT(ErrorOf(Plan({"x", "kind", "yield"})), HasSubstr("no column left"));
  EXPECT_THAT(ErrorOf(FindAlgorithm("GP")), HasSubstr("did you mean \"gp\"?"));
}

}  // namespace
}  // namespace leadline
