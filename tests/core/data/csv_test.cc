#include <cmath>

#include "absl/strings/escaping.h"
#include "core/base/random.h"
#include "core/data/csv_reader.h"
#include "core/data/csv_writer.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The table as plain CSV, or the error.
std::string Read(std::string_view content, const v1::FileFormat& format = {},
                 const CsvOptions& options = {}) {
  const absl::StatusOr<CsvFile> file = ReadCsv(content, format, options);
  return file.ok() ? WriteCsv(file->table) : ErrorOf(file);
}

TEST(CsvReader, GivesOneTableHoweverItWasSaved) {
  const std::string clean = "id,T °C,yield\na,1234.5,45\nb,-0.25,\n";
  for (const char* saved : {
           "id,T °C,yield\r\na,1234.5,45\r\nb,-0.25,NA",
           "id,T °C,yield\ra,1234.5,45\rb,-0.25\r",
           "\xEF\xBB\xBFid;T °C;yield\na;1234,5;45\nb;-0,25;#N/A\n",
           "id;T \260C;yield\na;1.234,5;45 %\nb;-0,25;-\n",
           "id\tT °C\tyield\na\t1\u00A0234,5\t45%\nb\t−0,25\tn/a\n",
           "sep=|\nid|T °C|yield\na|1.2345e3|+45\nb|-.25|null\n",
           ("\"id\", \"T °C\", \"yield\"\n\"a\", \"1,234.5\", \"45\"\n b , -0.25 , "
            "\"\"\n\"\",\"\",\"\"\n"),
           "Run 7,,\nOperator:,Ann,\n,,\nid,T °C,yield\n\na,1234.5,45\n  \nb,-0.25,\n,,\n",
           "# Exported: Monday, 4 May, at noon\nid,T °C,yield,\na,1234.5,45,\nb,-0.25,,\n",
           "Sample,Results,\nid,T °C,yield\na,1234.5,45\nb,-0.25,\n",
       }) {
    EXPECT_EQ(Read(saved), clean) << saved;
  }
}

TEST(CsvReader, ReadsUtf16AndGzipWithinALimit) {
  EXPECT_EQ(Read(absl::HexStringToBytes("fffeb5000a0031000a00")), "µ\n1\n");
  // The lines x and 1, the second padded with 150 spaces.
  const std::string zipped =
      absl::HexStringToBytes("1f8b0800000000000203abe032541894800b0031cc6a849a000000");
  EXPECT_EQ(Read(zipped + zipped),
            "line 3, column \"x\": \"x\" is not a number; correct it, name it as a gap word, or "
            "set the column's type to text");
  EXPECT_EQ(Read(zipped, {}, {.most_bytes = 200}), "x\n1\n");
  EXPECT_THAT(Read(zipped, {}, {.most_bytes = 100}), HasSubstr("more than 100 bytes"));
  EXPECT_THAT(Read(zipped.substr(0, 20)), HasSubstr("cut short"));
}

TEST(CsvReader, NamesTheCauseOfWhatItCannotRead) {
  const std::pair<const char*, const char*> cases[] = {
      {"x,y\n1,2\n\n3,<LOD\n", "line 4, column \"y\": \"<LOD\" is not a number"},
      {"y\n<0.1\n<0.1\n<0.1\n2\n", "line 2, column \"y\": \"<0.1\" is not a number"},
      {"x,y\n1,2\n3,inf\n", "\"inf\" is not a number"},
      {"x,y\nmg,K\n1,2\n", "delete the line if it holds units"},
      {"x\ty\n1,234\t2\n", "could be 1234 or 1.234"},
      {"y\n45%\n0.5\n", "could be a fraction"},
      {"d,y\n01/02/2024,1\n", "its day or its month first"},
      {"d,y\n13/02/2024,1\n02/13/2024,1\n", "line 3, column \"d\""},
      {"d,y\n2024-02-28,1\n2024-02-30,1\n", "\"2024-02-30\" is not a date"},
      {"x,y\n1,2\n3,4,5\n6,7\n8,9\n",
       "line 3 has the value \"5\" beyond the last of its 2 columns"},
      {"x,y\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 values"},
      {"x,y\na,b,1\nc,d,2\n", "line 2 has the value \"1\" beyond"},
      {"x,y\n1,\"a\n2,b\n", "line 2 opens a quote"},
      {"x,y\na,1,5,2,5\nb,3,5,4,5\n", "line 2 has 5 values"},
      {"x,x\n1,2\n", "two columns are named \"x\""},
      {"id,y\na,1\nb,2\nTotal,3\n", "line 4, labelled \"Total\""},
      {"PK\3\4", "save the sheet as"},
      {" \n\n", "the file is empty"}};
  for (const auto& [content, error] : cases) {
    EXPECT_THAT(Read(content), HasSubstr(error));
  }
}

TEST(CsvReader, NeverTakesDataForATitle) {
  EXPECT_EQ(Read("1,2\n3,4\n"), "x0,x1\n1,2\n3,4\n");
  EXPECT_EQ(Read(",a\n0,5\n1,6\n"), "x0,a\n0,5\n1,6\n");
  EXPECT_EQ(Read("a,,c\n1,2,\n4,5,6\n7,8,9\n"), "a,x1,c\n1,2,\n4,5,6\n7,8,9\n");
  EXPECT_EQ(Read("#,id,400\n1,a,2\n"), "#,id,400\n1,a,2\n");
  EXPECT_EQ(Read("a,b,c,d,e\n1,,,,\n2,,,,\n3,4,5,6,7\n"), "a,b,c,d,e\n1,,,,\n2,,,,\n3,4,5,6,7\n");
  EXPECT_EQ(Read("a,b\n"), "a,b\n");
}

TEST(CsvReader, NotesWhatIsWorthALook) {
  EXPECT_THAT(
      ReadCsv("Title\nligand,mass,y\nXPhos,1 mg,5%\nxphos,2.5 mg\nSPhos,1 mg,6%\n")->notes,
      ElementsAre(HasSubstr("starts on line 2"), HasSubstr("line 4 is the first with fewer"),
                  HasSubstr("\"XPhos\" and \"xphos\""), HasSubstr("move \"mg\""),
                  HasSubstr("percentages")));
}

TEST(CsvReader, ReadsDatesAsSeconds) {
  for (const char* date :
       {"2024-01-31", "2024/01/31", "31.01.2024", "31/01/2024", "1/31/2024", "1/31/24",
        "31 Jan 2024", "31-Jan-24", "\"January 31, 2024\"", "2024-01-31T00:00:00Z",
        "2024-01-31 05:30+05:30", "2024-01-30T19:00:00.000-0500", "1/31/2024 12:00 AM"}) {
    ASSERT_OK_AND_ASSIGN(const CsvFile file, ReadCsv(std::string("d,y\n") + date + ",1"));
    EXPECT_THAT(NumbersIn(file.table, "d"), ElementsAre(1706659200)) << date;
  }
}

TEST(CsvReader, FollowsTheFormat) {
  v1::FileFormat format;
  format.set_decimal_mark(",");
  format.set_date_order("mdy");
  format.add_gap_words("<LOD");
  format.add_gap_words("-999");
  (*format.mutable_types())["Code"] = v1::COLUMN_TYPE_TEXT;
  EXPECT_EQ(Read("code;d;y\n007;01/02/2024;1.234\nNA;;<LOD\n8;;-999\n", format),
            "code,d,y\n007,2024-01-02T00:00:00Z,1234\nNA,,\n8,,\n");
  EXPECT_THAT(Read("code;y\n1;1.5\n", format), HasSubstr("\"1.5\" is not a number"));
  EXPECT_THAT(Read("cod;y\n1;2\n", format), HasSubstr("did you mean \"cod\""));
  EXPECT_EQ(Read("metal\nNa\nNone\nNA\n"), "metal\nNa\nNone\n\n");
}

TEST(CsvReader, CanKeepEveryCellAndReadNumbersLater) {
  ASSERT_OK_AND_ASSIGN(CsvFile file, ReadCsv("Plate\n\nid;y\n\"a\nb\";1,5\nNA;2,250\n", {},
                                             {.other_columns = v1::COLUMN_TYPE_TEXT}));
  EXPECT_THAT(file.lines, ElementsAre(4, 6));
  EXPECT_THAT(file.table.Find("id")->levels, ElementsAre("a\nb", "NA"));
  EXPECT_THAT(file.Numbers(*file.table.Find("y"))->numbers, ElementsAre(1.5, 2.25));
}

TEST(CsvReader, CountsLinesAcrossPiecesCutInsideQuotes) {
  std::string content = "note,y\n";
  for (int row = 0; row < 100'000; ++row) {
    content += "\"one\n2,3\n\"\"four\"\"\n5,6\",0.5\n";
  }
  ASSERT_OK_AND_ASSIGN(const CsvFile file, ReadCsv(content));
  EXPECT_EQ(file.table.rows(), 100'000);
  EXPECT_THAT(file.table.Find("note")->levels, ElementsAre("one\n2,3\n\"four\"\n5,6"));
  EXPECT_THAT(Read(content + "x,oops\n"), HasSubstr("line 400002, column \"y\": \"oops\""));
}

TEST(CsvWriter, GuardsFormulasButNotNumbers) {
  const Table table =
      TableOf({Texts("=a", {"=1+1", "-x", "'@b", "-5"}), Numbers("y", {-1.5, 1e-7, NAN, 2})});
  EXPECT_EQ(WriteCsv(table, {.decimal_comma = true}),
            "'=a;y\n'=1+1;-1,5\n'-x;1e-07\n''@b;\n-5;2\n");
}

TEST(Csv, RandomTablesSurviveTheRoundTrip) {
  const std::vector<std::string> pieces = {"a", ",", ";", "\"", "'", "=", "-", "é", "x\ny", "b c"};
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::vector<std::string> texts(1 + random.Below(6));
    std::vector<double> numbers;
    for (std::string& text : texts) {
      for (int length = 1 + random.Below(4); length > 0; --length) {
        text += pieces[random.Below(pieces.size())];
      }
      numbers.push_back(seed % 3 == 0 ? random.Below(9000) / 1000.0
                                      : random.Normal() * std::pow(10, random.Below(40) - 20));
    }
    const Table table = TableOf({Texts("label", texts), Numbers("y", numbers)});
    const std::string text =
        WriteCsv(table, {.decimal_comma = seed % 2 == 0, .byte_order_mark = true});
    EXPECT_EQ(Read(text), WriteCsv(table)) << text;
  }
}

TEST(CsvReader, ReadsEveryLengthOfDecimalAsStrtodDoes) {
  Random random(0);
  const auto digits = [&](int count) {
    std::string text(count, '0');
    std::generate(text.begin(), text.end(), [&] { return '0' + random.Below(10); });
    return text;
  };
  constexpr int kColumns = 3;
  std::string text = "a,b,c\n";
  std::vector<double> expected;
  for (int i = 1; i <= 10'000 * kColumns; ++i) {
    std::string cell = (random.Below(2) == 0 ? "-" : "") + digits(1 + random.Below(17));
    cell += random.Below(5) == 0 ? "" : "." + digits(random.Below(10));
    cell += random.Below(20) == 0 ? "e-3" : "";
    expected.push_back(std::strtod(cell.c_str(), nullptr));
    text += cell + (i % kColumns == 0 ? "\r\n" : ",");
  }
  const CsvFile file = ReadCsv(text, {}, {}).value();
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_EQ(file.table.columns()[i % kColumns].numbers.at(i / kColumns), expected[i]);
  }
}

TEST(CsvReader, RandomTextGivesATableOrAnExplanation) {
  const std::vector<std::string> pieces = {"a", "1", ",",  ";",    "\"", "\n", "\r",
                                           " ", ".", "\t", "\xC3", "# ", "%"};
  Random random(0);
  for (int i = 0; i < 5000; ++i) {
    std::string content;
    for (int length = random.Below(16); length > 0; --length) {
      content += pieces[random.Below(pieces.size())];
    }
    const absl::StatusOr<CsvFile> file = ReadCsv(content);
    EXPECT_TRUE(file.ok() ? file->table.rows() == file->lines.size()
                          : absl::IsInvalidArgument(file.status()))
        << content;
  }
}

}  // namespace
}  // namespace leadline
