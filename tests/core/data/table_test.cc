#include <cmath>

#include "core/data/encoder.h"
#include "core/data/reuse.h"
#include "core/data/saved_table.h"
#include "core/data/table_proto.h"
#include "google/protobuf/text_format.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

absl::StatusOr<Table> FromText(const std::string& text) {
  v1::Table message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return TableFromProto(message);
}

Table Example() { return TableOf({Numbers("x", {1, NAN, 0}), Texts("c", {"b", "", "a"})}); }

TEST(Table, HasOneFingerprintHoweverItArrives) {
  const std::string expected = Example().Fingerprint();
  EXPECT_EQ(FromText(R"(columns {name: "x" numbers: [1, nan, -0.0]}
                        columns {name: "c" texts: ["a", "unused", "b"] codes: [2, -1, 0]})")
                ->Fingerprint(),
            expected);
  EXPECT_EQ(FromText(R"(columns {name: "x"} columns {name: "c"}
                        rows {cells {number: 1} cells {text: "b"}} rows {cells {} cells {}}
                        rows {cells {number: 0} cells {text: "a"}})")
                ->Fingerprint(),
            expected);
  const Table gaps = TableOf({Numbers("c", {NAN}), Texts("x", {""})});
  EXPECT_EQ(Table::Concatenate({Example().Slice(0, 1), gaps, Example().Slice(2, 9)})->Fingerprint(),
            expected);
  EXPECT_NE(TableOf({Numbers("x", {1, NAN, 0}), Texts("c", {"a", "", "b"})}).Fingerprint(),
            expected);
}

TEST(Table, KeepsDatesAndTensorsWhenSaved) {
  const Table table = TableOf({{.name = "when", .type = v1::COLUMN_TYPE_DATE, .numbers = {5, 6}},
                               {.name = "image", .numbers = {1, 2, 3, NAN}, .shape = {2}}});
  std::string header;
  std::string saved;
  for (const std::string_view part : SaveTable(table, header)) {
    saved += part;
  }
  ASSERT_OK_AND_ASSIGN(const Table loaded, LoadTable(saved));
  EXPECT_EQ(loaded.Fingerprint(), table.Fingerprint());
  EXPECT_EQ(loaded.Schema()[0].type(), v1::COLUMN_TYPE_DATE);
  EXPECT_EQ(loaded.Schema()[1].gaps(), 1);
  for (size_t size = 0; size < saved.size(); ++size) {
    EXPECT_TRUE(absl::IsDataLoss(LoadTable(saved.substr(0, size)).status())) << size;
  }
}

TEST(Table, ExplainsMalformedMessages) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(columns {name: "a" numbers: 1} columns {name: "b"})",
       "\"b\" has 0 rows, but \"a\" has 1"},
      {R"(columns {name: "a"} columns {name: "a"})", "two columns are named \"a\""},
      {R"(columns {numbers: 1})", "column 1 has no name"},
      {R"(columns {name: "a" texts: "x" codes: 1})", "the code 1"},
      {R"(columns {name: "a" texts: "x" numbers: 1})", "give only one kind"},
      {R"(columns {name: "a" numbers: [1, 2, 3] shape: 2})", "not whole rows of 2"},
      {R"(columns {name: "a" shape: [65536, 65536]})", "their product at most"},
      {R"(columns {name: "a"} rows {})", "row 1 has 0 cells"},
      {R"(columns {name: "a"} rows {cells {number: 1}} rows {cells {text: "<LOD"}})",
       "row 2 has the text \"<LOD\""}};
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(ErrorOf(FromText(text)), HasSubstr(error));
  }
  EXPECT_THAT(
      ErrorOf(Table::Concatenate({TableOf({Numbers("a", {1})}), TableOf({Texts("a", {"x"})})})),
      HasSubstr("changes its type"));
}

TEST(Table, MatchesNamesLooselyUnlessThatIsAmbiguous) {
  const Table table = TableOf({Numbers("Flow Rate", {}), Numbers("a b", {}), Numbers("A_B", {})});
  EXPECT_EQ(table.Find("flow_rate")->name, "Flow Rate");
  EXPECT_EQ(table.Find("A_B")->name, "A_B");
  EXPECT_EQ(table.Find("ab"), nullptr);
}

TEST(Spread, IgnoresAnOffsetAndSeesAConstant) {
  EXPECT_EQ(Spread::Of(Vector{{1e8, NAN, 1e8 + 1}}).scale, 0.5);
  EXPECT_TRUE(Spread::Of(Vector::Constant(1000, 14.62)).constant);
  EXPECT_TRUE(Spread::Of(Vector{{0.3, 0.1 + 0.2}}).constant);
  EXPECT_FALSE(Spread::Of(Vector{{1e-19, 2e-19}}).constant);
}

TEST(Encoder, KeepsItsCodesAndReportsWhatIsNew) {
  const Table training = TableOf({Numbers("x", {1, 3, NAN}), Texts("c", {"c", "a", "01"})});
  std::vector<std::string> warnings;
  ASSERT_OK_AND_ASSIGN(const Encoder encoder,
                       Encoder::Fit({training.Find("x"), training.Find("c")}, warnings));
  const Table later = TableOf({Texts("c", {"c", "d", "NA"}), Numbers("x", {4, NAN, 1})});
  EXPECT_EQ(*encoder.Encode(later, warnings), (Matrix{{2, 2}, {0, 4}, {-1, 3}}));
  EXPECT_THAT(warnings,
              testing::UnorderedElementsAre(HasSubstr("gaps in 1 of 3"), HasSubstr("has gaps"),
                                            HasSubstr("new ones: \"d\"")));
  EXPECT_EQ(*encoder.Encode(TableOf({Numbers("c", {1}), Texts("x", {""})}), warnings),
            (Matrix{{0, 0}}));
  EXPECT_THAT(ErrorOf(encoder.Encode(TableOf({Texts("c", {"a"}), Texts("x", {"hot"})}), warnings)),
              HasSubstr("\"x\" holds text such as \"hot\""));
}

TEST(Table, TakesRowsIntoTheMemoryOfAnyOther) {
  const Table table = TableOf({Numbers("x", {1, 2, 3}), Texts("t", {"a", "", "b"})});
  const std::vector<int64_t> rows = {2, 0};
  Table spent =
      TableOf({Numbers("old", {7, 8, 9}), Numbers("t", {7, 8, 9}), Numbers("z", {7, 8, 9})});
  const double* memory = spent.columns()[0].numbers.data();
  const Table taken = TakeInto(table, rows, std::move(spent));
  EXPECT_EQ(taken.Fingerprint(),
            TableOf({Numbers("x", {3, 1}), Texts("t", {"b", "a"})}).Fingerprint());
  EXPECT_EQ(taken.columns()[0].numbers.data(), memory);
}

}  // namespace
}  // namespace leadline
