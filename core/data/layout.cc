#include "core/data/layout.h"

#include <algorithm>
#include <map>
#include <span>

#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/scanner.h"
#include "core/data/table.h"

namespace leadline {
namespace {

constexpr size_t kSampleRecords = 1000;
// A very wide file is sampled by fewer records, but always by enough to get past its title.
constexpr size_t kSampleFields = 50'000;
constexpr size_t kFewestRecords = 8;

struct Record {
  std::vector<std::string> fields;
  const char* start = nullptr;
  // Counted from 0 at the start of the sample.
  int64_t line = 0;

  // A blank corner cell counts as filled: a header has one above a column of row labels.
  [[nodiscard]] size_t filled() const {
    const bool corner = fields.size() > 1 && fields[0].empty() && !fields[1].empty();
    return fields.size() - std::count(fields.begin(), fields.end(), "") + (corner ? 1 : 0);
  }
  [[nodiscard]] size_t numbers() const {
    return std::count_if(fields.begin(), fields.end(), [](const std::string& field) {
      return NumberReading::Of(field).is_number();
    });
  }
};

// The first records that are not empty.
std::vector<Record> Sample(std::string_view text, char separator) {
  std::vector<Record> records;
  Scanner scanner(text, separator);
  size_t fields = 0;
  while (!scanner.done() && !scanner.unclosed_quote() && records.size() < kSampleRecords &&
         (fields < kSampleFields || records.size() < kFewestRecords)) {
    if (scanner.TakeEmptyRecord()) {
      continue;
    }
    Record& record = records.emplace_back(Record{{}, scanner.position(), scanner.lines()});
    do {
      record.fields.emplace_back(scanner.Field());
    } while (!scanner.record_ended() && record.fields.size() <= Table::kMostColumns);
    fields += record.fields.size();
  }
  return records;
}

// How many records have the commonest number of fields, if that is more than one.
int Agreement(const std::vector<Record>& records) {
  std::map<size_t, int> counts;
  int most = 0;
  for (const Record& record : records) {
    if (record.fields.size() > 1) {
      most = std::max(most, ++counts[record.fields.size()]);
    }
  }
  return most;
}

// Excel takes a first line such as sep=; as the separator.
char TakeSeparatorLine(std::string_view& text) {
  const size_t end = text.substr(0, 8).find_first_of("\r\n");
  if (!text.starts_with("sep=") || end != 5) {
    return 0;
  }
  const char separator = text[4];
  text.remove_prefix(end);
  return separator;
}

absl::StatusOr<char> FindSeparator(std::string_view& text, const std::string& given) {
  const char declared = TakeSeparatorLine(text);
  if (given == "tab" || given == "\\t") {
    return '\t';
  }
  if (const std::string chosen = given.empty() && declared != 0 ? std::string(1, declared) : given;
      !chosen.empty()) {
    if (chosen.size() != 1 ||
        std::string_view(",;\t|: ").find(chosen[0]) == std::string_view::npos) {
      return InvalidArgument(
          "the separator is %s; give a comma, semicolon, tab, bar, colon or space", Quoted(chosen));
    }
    return chosen[0];
  }
  // On a tie the comma loses, since it also turns up inside numbers and names.
  char best = ',';
  int most = 0;
  for (const char candidate : {'\t', ';', ',', '|'}) {
    if (const int agreement = Agreement(Sample(text, candidate)); agreement > most) {
      best = candidate;
      most = agreement;
    }
  }
  return best;
}

// The table starts at the first record that is as full as a typical one further down. Titles,
// comments and rows of group names above it are emptier.
size_t FirstOfTable(const std::vector<Record>& records) {
  std::vector<size_t> filled;
  for (size_t i = records.size() / 2; i < records.size(); ++i) {
    filled.push_back(records[i].filled());
  }
  std::sort(filled.begin(), filled.end());
  const size_t typical = filled[(filled.size() - 1) / 2];
  const auto is_comment = [&](size_t i) {
    return records[i].fields[0].starts_with("# ") && i + 1 < records.size() &&
           (records[i + 1].fields[0].starts_with('#') || records[i + 1].numbers() == 0);
  };
  const auto names_groups = [&](size_t i) {
    return i + 2 < records.size() && records[i].filled() < records[i + 1].filled() &&
           records[i].numbers() + records[i + 1].numbers() == 0 && records[i + 2].numbers() > 0;
  };
  size_t first = 0;
  while (first + 1 < records.size() &&
         (records[first].filled() < typical || is_comment(first) || names_groups(first))) {
    ++first;
  }
  // A header that leaves some columns unnamed is emptier than the data too.
  if (records[first].numbers() > 0) {
    for (size_t i = first; i > 0 && 2 * records[i - 1].filled() > typical; --i) {
      if (records[i - 1].numbers() == 0) {
        return i - 1;
      }
    }
  }
  return first;
}

char CommonDecimalMark(std::span<const Record> rows) {
  int votes = 0;
  for (const Record& row : rows) {
    for (const std::string& field : row.fields) {
      votes += NumberReading::Of(field).vote();
    }
  }
  return votes > 0 ? '.' : votes < 0 ? ',' : 0;
}

std::vector<bool> ColumnsWithWords(std::span<const Record> rows, size_t width, char decimal_mark) {
  std::vector<bool> has_words(width);
  for (const Record& row : rows) {
    for (size_t i = 0; i < std::min(width, row.fields.size()); ++i) {
      has_words[i] = has_words[i] || (!PlainNumber(row.fields[i], decimal_mark) &&
                                      !IsGapAmongLabels(row.fields[i]));
    }
  }
  return has_words;
}

}  // namespace

absl::StatusOr<Layout> FindLayout(std::string_view text, const v1::FileFormat& format,
                                  std::vector<std::string>& notes) {
  Layout layout;
  ASSIGN_OR_RETURN(layout.separator, FindSeparator(text, format.separator()));
  const std::vector<Record> records = Sample(text, layout.separator);
  if (records.empty()) {
    return InvalidArgument("the file is empty; it needs a line of column names, and rows below it");
  }
  const size_t first = FirstOfTable(records);
  const Record& top = records[first];
  if (top.fields.size() > Table::kMostColumns) {
    return InvalidArgument("the file has more than %d columns, which is the limit",
                           Table::kMostColumns);
  }
  const bool all_numbers =
      top.numbers() == top.fields.size() - std::count(top.fields.begin(), top.fields.end(), "");
  const bool header = format.has_header() ? format.header() : !all_numbers;
  const bool like_data = all_numbers || (top.numbers() > 0 && first + 1 < records.size() &&
                                         top.numbers() == records[first + 1].numbers());
  if (first > 0 && !format.has_header() && like_data) {
    return InvalidArgument(
        "line %d has %d values, more than any line above it has names; name each column, or say "
        "which separator the file uses and whether it has a header",
        top.line + 1, top.filled());
  }
  // Without a header, a sparse first row is still a row.
  size_t first_row = header ? first + 1 : first;
  while (!header && first_row > 0 && records[first_row - 1].numbers() > 0) {
    --first_row;
  }
  if (const size_t start = std::min(first, first_row); start > 0) {
    notes.push_back(absl::StrFormat("the table starts on line %d; the text above it was skipped",
                                    records[start].line + 1));
  }
  if (!header && !format.has_header()) {
    notes.emplace_back("the first line holds only numbers, so the columns are named x0, x1, ...");
  }
  layout.names = header ? top.fields : std::vector<std::string>(top.fields.size());
  const std::span<const Record> rows = std::span(records).subspan(first_row);
  Scanner scanner({records[header ? first : first_row].start, text.data() + text.size()},
                  layout.separator);
  for (size_t i = 0; header && i < top.fields.size(); ++i) {
    scanner.Field();
  }
  if (scanner.unclosed_quote()) {
    return InvalidArgument("line %d opens a quote that is never closed", top.line + 1);
  }
  layout.body = {scanner.position(), text.data() + text.size()};
  layout.first_line = records[header ? first : first_row].line + scanner.lines() + 1;
  layout.decimal_mark =
      format.decimal_mark().empty() ? CommonDecimalMark(rows) : format.decimal_mark()[0];
  layout.has_words =
      ColumnsWithWords(rows, layout.names.size(), layout.decimal_mark == ',' ? ',' : '.');
  return layout;
}

}  // namespace leadline
