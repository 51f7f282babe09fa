// How a table's columns become a model's inputs: matched where they lie, or as a design matrix.
#include "core/data/inputs.h"

#include <cmath>

#include "core/data/design.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<const Column*> AllOf(const Table& table) {
  std::vector<const Column*> columns;
  for (const Column& column : table.columns()) {
    columns.push_back(&column);
  }
  return columns;
}

class Inputs : public testing::Test {
 protected:
  absl::StatusOr<MatchedInputs> Match(const Table& table) {
    return MatchedInputs::Of(schemas_, table, kLargestToSquare, warnings_);
  }
  Design FitDesign(Scaling scaling) { return *Design::Fit(AllOf(training_), scaling, warnings_); }

  const Table training_ =
      TableOf({Numbers("flow rate", {1, 5, 1, 5}), Texts("lot", {"2", "10", "2", ""})});
  std::vector<std::string> warnings_;
  const InputSchemas schemas_ = DescribeInputs(AllOf(training_), warnings_);
};

TEST_F(Inputs, AreMatchedByNameAndCategoriesKeepTheirIndexes) {
  const Table table = TableOf({Texts("other", {"a", "a", "a"}), Texts("lot", {"new", "2", ""}),
                               Numbers("Flow_Rate", {7, NAN, 9})});
  ASSERT_OK_AND_ASSIGN(const MatchedInputs matched, Match(table));
  EXPECT_EQ(matched.inputs()[0].numbers, table.Find("Flow_Rate")->numbers.data());
  EXPECT_EQ(matched.inputs()[0].gaps, 1);
  // "10" sorts before "2". Then come the gap, and what training never saw.
  const int32_t* lots = matched.inputs()[1].categories;
  EXPECT_THAT(std::vector(lots, lots + 3), ElementsAre(3, 1, 2));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("\"new\"")));
}

TEST_F(Inputs, TakeLabelsThatComeBackAsNumbers) {
  const Table table = TableOf({Numbers("flow rate", {1, 1}), Numbers("lot", {2, 10})});
  ASSERT_OK_AND_ASSIGN(const MatchedInputs matched, Match(table));
  EXPECT_EQ(matched.inputs()[1].categories[0], 1);
  EXPECT_EQ(matched.inputs()[1].categories[1], 0);
}

TEST_F(Inputs, RefuseAColumnThatIsMissingOrOfAnotherKind) {
  const auto error = [&](const Column& column) {
    return ErrorOf(Match(TableOf({column, Texts("lot", {"2"})})));
  };
  EXPECT_THAT(error(Numbers("flow rat", {1})), HasSubstr("no column \"flow rate\""));
  EXPECT_THAT(error(Texts("flow rate", {"fast"})), HasSubstr("text such as \"fast\""));
  EXPECT_THAT(error(Numbers("flow rate", {1e101})), HasSubstr("row 1"));
  EXPECT_THAT(error({.name = "flow rate", .numbers = {1, 2}, .shape = {2}}), HasSubstr("needs 1"));
}

TEST_F(Inputs, CountATensorsValuesAndRefuseADamagedSchema) {
  InputSchemas schemas = schemas_;
  schemas[0].add_shape(2);
  schemas[0].add_shape(3);
  EXPECT_EQ(CountInputs(schemas).value(), 7);
  schemas[0].set_shape(0, -2);
  EXPECT_TRUE(absl::IsDataLoss(CountInputs(schemas).status()));
  schemas = schemas_;
  schemas[1].add_levels("0");
  EXPECT_TRUE(absl::IsDataLoss(CountInputs(schemas).status()));
}

TEST_F(Inputs, MakeADesignInWhichWhatIsUnknownTakesTheTrainingMean) {
  ASSERT_OK_AND_ASSIGN(const Design design, Design::Load(FitDesign(Scaling::kStandard).Save()));
  std::vector<std::string> names;
  for (const DesignColumn& column : design.columns()) {
    names.push_back(column.name);
  }
  EXPECT_THAT(names, ElementsAre("flow rate", "lot=10", "lot=2", "lot="));
  const Table table = TableOf({Numbers("flow rate", {7, NAN, 1}), Texts("lot", {"2", "new", ""})});
  ASSERT_OK_AND_ASSIGN(const MatchedInputs matched, design.Match(table, warnings_));
  EXPECT_EQ(design.Whole(matched), Matrix({{2, 0, 1, 0}, {0, 0.25, 0.5, 0.25}, {-1, 0, 0, 1}}));
  EXPECT_THAT(warnings_, Contains(HasSubstr("training mean stands in")));
}

TEST_F(Inputs, AreDecodedFromTheirDesign) {
  for (const Scaling scaling : {Scaling::kStandard, Scaling::kNone}) {
    const Design design = FitDesign(scaling);
    const Matrix rows = design.Whole(*design.Match(training_, warnings_));
    EXPECT_EQ(rows(1, 0), scaling == Scaling::kNone ? 2 : 1);
    EXPECT_EQ(design.Decode(rows), Matrix({{1, 1}, {5, 0}, {1, 1}, {5, 2}}));
  }
}

TEST_F(Inputs, RefuseADesignThatIsTooWideOrDamaged) {
  EXPECT_EQ(Design::Width(AllOf(training_), 4).value(), 4);
  EXPECT_THAT(ErrorOf(Design::Width(AllOf(training_), 3)), HasSubstr("leaving out \"lot\""));
  state::Design state = FitDesign(Scaling::kStandard).Save();
  state.mutable_shares()->RemoveLast();
  EXPECT_TRUE(absl::IsDataLoss(Design::Load(state).status()));
}

}  // namespace
}  // namespace leadline
