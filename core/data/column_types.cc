#include "core/data/column_types.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/status.h"
#include "core/data/cell.h"

namespace leadline {
namespace {

class Cells {
 public:
  Cells(const Column& column, const Spelling& spelling, const std::vector<int64_t>& lines,
        std::vector<std::string>& notes)
      : column_(column), levels_(column.levels), spelling_(spelling), lines_(lines), notes_(notes) {
    for (int level = 0; level < levels_.size(); ++level) {
      if (!IsGapAmongNumbers(levels_[level])) {
        filled_.push_back(level);
      }
    }
  }

  // Judged by an even sample of the distinct texts, and by how many rows hold each.
  [[nodiscard]] v1::ColumnType LikelyType() const {
    constexpr size_t kSample = 2000;
    std::vector<int64_t> rows(levels_.size());
    for (const int32_t code : column_.codes) {
      if (code != Column::kGap) {
        ++rows[code];
      }
    }
    Tally numbers;
    Tally dates;
    Tally words;
    int limits = 0;
    for (size_t i = 0; i < filled_.size(); i += 1 + filled_.size() / kSample) {
      const std::string& text = levels_[filled_[i]];
      Tally& kind = NumberReading::Of(text).is_number() ? numbers
                    : DateReading::Of(text).is_date()   ? dates
                                                        : words;
      ++kind.texts;
      kind.rows += rows[filled_[i]];
      limits += text.starts_with('<') || text.starts_with('>') ? 1 : 0;
    }
    if (dates.texts > numbers.texts && dates.Outweighs(words)) {
      return v1::COLUMN_TYPE_DATE;
    }
    if (numbers.texts > 0 && (numbers.Outweighs(words) || limits == words.texts)) {
      return v1::COLUMN_TYPE_NUMBER;
    }
    const bool all_gaps = std::all_of(levels_.begin(), levels_.end(), IsGapAmongLabels);
    return all_gaps ? v1::COLUMN_TYPE_NUMBER : v1::COLUMN_TYPE_TEXT;
  }

  [[nodiscard]] Column Labels() const {
    NoteUnits();
    NoteLookalikes();
    std::vector<std::string_view> labels(levels_.begin(), levels_.end());
    std::replace_if(labels.begin(), labels.end(), IsGapAmongLabels, "");
    TextColumnBuilder builder;
    builder.AddCoded(labels, column_.codes);
    return std::move(builder).Build(column_.name);
  }

  [[nodiscard]] absl::StatusOr<Column> Numbers() const {
    if (std::ranges::all_of(filled_,
                            [&](int level) { return TruthValue(levels_[level]).has_value(); })) {
      std::vector<double> truths(levels_.size());
      std::ranges::transform(levels_, truths.begin(), [](const std::string& level) {
        return TruthValue(level).value_or(NAN);
      });
      return Expand(v1::COLUMN_TYPE_NUMBER, truths);
    }
    std::vector<NumberReading> readings(levels_.size());
    bool points = false;
    bool commas = false;
    for (const int level : filled_) {
      NumberReading& reading = readings[level] = NumberReading::Of(levels_[level]);
      if (spelling_.decimal_mark_given) {
        (spelling_.decimal_mark == ',' ? reading.with_point : reading.with_comma).reset();
      }
      if (!reading.is_number()) {
        return Stray(level, "a number");
      }
      points = points || reading.vote() > 0;
      commas = commas || reading.vote() < 0;
    }
    std::vector<double> values(levels_.size(), NAN);
    for (const int level : filled_) {
      const auto& [with_point, with_comma, percent] = readings[level];
      const char mark = with_point == with_comma || !with_comma ? '.'
                        : !with_point                           ? ','
                                      : MarkOfAmbiguous(levels_[level], points, commas);
      if (mark == 0) {
        return Fault(level,
                     absl::StrFormat("could be %s or %s; say which decimal mark the file uses",
                                     NumberText(*with_point), NumberText(*with_comma)));
      }
      values[level] = mark == '.' ? *with_point : *with_comma;
    }
    RETURN_IF_ERROR(CheckPercentages(readings, values));
    return Expand(v1::COLUMN_TYPE_NUMBER, values);
  }

  [[nodiscard]] absl::StatusOr<Column> Dates() const {
    std::vector<double> day_first(levels_.size(), NAN);
    std::vector<double> month_first(levels_.size(), NAN);
    bool may_be_day_first = spelling_.date_order != "mdy";
    bool may_be_month_first = spelling_.date_order != "dmy";
    std::optional<int> ambiguous;
    for (const int level : filled_) {
      const DateReading reading = DateReading::Of(levels_[level]);
      may_be_day_first = may_be_day_first && reading.day_first;
      may_be_month_first = may_be_month_first && reading.month_first;
      if (!may_be_day_first && !may_be_month_first) {
        return Stray(level, reading.is_date()
                                ? "a date with its day and month in the order of the rest"
                                : "a date");
      }
      day_first[level] = reading.day_first.value_or(NAN);
      month_first[level] = reading.month_first.value_or(NAN);
      if (!ambiguous && reading.day_first != reading.month_first) {
        ambiguous = level;
      }
    }
    if (may_be_day_first && may_be_month_first && ambiguous) {
      return Fault(*ambiguous,
                   "could have its day or its month first; give the date order, dmy or mdy, or "
                   "write dates as 2024-01-31");
    }
    return Expand(v1::COLUMN_TYPE_DATE, may_be_day_first ? day_first : month_first);
  }

 private:
  struct Tally {
    int64_t texts = 0;
    int64_t rows = 0;

    [[nodiscard]] bool Outweighs(const Tally& other) const {
      return rows >= other.rows || texts > other.texts;
    }
  };

  // For 1,234 and 1.234, the column's other numbers decide, then the file's, then the separator.
  [[nodiscard]] char MarkOfAmbiguous(std::string_view text, bool points, bool commas) const {
    if (points || commas) {
      return points && commas ? 0 : points ? '.' : ',';
    }
    if (spelling_.decimal_mark != 0) {
      return spelling_.decimal_mark;
    }
    if (text.find('.') != std::string_view::npos) {
      return '.';
    }
    return spelling_.separator == ';' ? ',' : 0;
  }

  // 45% reads as 45. Beside it, a bare 0.45 might be the same amount or a hundredth of it.
  [[nodiscard]] absl::Status CheckPercentages(const std::vector<NumberReading>& readings,
                                              const std::vector<double>& values) const {
    bool percentages = false;
    std::optional<int> largest_bare;
    for (const int level : filled_) {
      percentages = percentages || readings[level].percent;
      if (!readings[level].percent &&
          std::abs(values[level]) > (largest_bare ? std::abs(values[*largest_bare]) : 0)) {
        largest_bare = level;
      }
    }
    if (percentages && largest_bare && std::abs(values[*largest_bare]) <= 1) {
      return Fault(*largest_bare,
                   "stands among percentages, and could be a fraction; write all with % or none");
    }
    if (percentages) {
      notes_.push_back(absl::StrFormat("column %s holds percentages, read as shown: 45%% is 45",
                                       Quoted(column_.name)));
    }
    return absl::OkStatus();
  }

  // They stay apart, since Co and CO do differ.
  void NoteLookalikes() const {
    constexpr size_t kMostCompared = 1000;
    absl::flat_hash_map<std::string, int> seen;
    for (size_t i = 0; i < std::min(filled_.size(), kMostCompared); ++i) {
      const std::string& label = levels_[filled_[i]];
      if (const auto [entry, fresh] = seen.emplace(LooseName(label), filled_[i]); !fresh) {
        notes_.push_back(absl::StrFormat("column %s has both %s and %s, which count as different",
                                         Quoted(column_.name), Quoted(levels_[entry->second]),
                                         Quoted(label)));
        return;
      }
    }
  }

  void NoteUnits() const {
    const auto unit = [&](int level) {
      const std::string_view text = levels_[level];
      const size_t end = text.find_first_not_of("0123456789.,- ");
      return end == 0 || end == std::string_view::npos ? std::string_view() : text.substr(end);
    };
    const auto same_unit = [&](int level) { return unit(level) == unit(filled_[0]); };
    if (filled_.size() > 1 && !unit(filled_[0]).empty() &&
        std::all_of(filled_.begin(), filled_.end(), same_unit)) {
      notes_.push_back(absl::StrFormat(
          "column %s was read as text; if it holds numbers, move %s from its cells to its name",
          Quoted(column_.name), Quoted(unit(filled_[0]))));
    }
  }

  [[nodiscard]] Column Expand(v1::ColumnType type, const std::vector<double>& values) const {
    Column column{.name = column_.name, .type = type};
    column.numbers.reserve(column_.codes.size());
    for (const int32_t code : column_.codes) {
      column.numbers.push_back(code == Column::kGap ? NAN : values[code]);
    }
    return column;
  }

  [[nodiscard]] absl::Status Stray(int level, const std::string& expected) const {
    return Fault(
        level, absl::StrFormat(
                   "is not %s; correct it, %s%s", expected,
                   column_.codes[0] == level ? "delete the line if it holds units, " : "",
                   spelling_.has_format ? "name it as a gap word, or set the column's type to text"
                                        : "or leave the cell blank if it was not measured"));
  }

  [[nodiscard]] absl::Status Fault(int level, const std::string& problem) const {
    const auto row =
        std::find(column_.codes.begin(), column_.codes.end(), level) - column_.codes.begin();
    return InvalidArgument("line %d, column %s: %s %s", lines_[row], Quoted(column_.name),
                           Quoted(levels_[level]), problem);
  }

  const Column& column_;
  const std::vector<std::string>& levels_;
  const Spelling& spelling_;
  const std::vector<int64_t>& lines_;
  std::vector<std::string>& notes_;
  // The levels that are no spelling of a gap.
  std::vector<int> filled_;
};

}  // namespace

absl::StatusOr<Column> ReadAs(v1::ColumnType type, Column cells, const Spelling& spelling,
                              const std::vector<int64_t>& lines, std::vector<std::string>& notes) {
  if (type == v1::COLUMN_TYPE_TEXT) {
    return cells;
  }
  const Cells reader(cells, spelling, lines, notes);
  switch (type == v1::COLUMN_TYPE_UNSPECIFIED ? reader.LikelyType() : type) {
    case v1::COLUMN_TYPE_NUMBER:
      return reader.Numbers();
    case v1::COLUMN_TYPE_DATE:
      return reader.Dates();
    default:
      return reader.Labels();
  }
}

bool ReadDigitsAsDates(Column& column) {
  const auto fits = [](double number) { return std::isnan(number) || DigitsAsDate(number); };
  if (column.type != v1::COLUMN_TYPE_NUMBER || !std::ranges::all_of(column.numbers, fits) ||
      column.gaps() == column.rows()) {
    return false;
  }
  for (double& number : column.numbers) {
    number = DigitsAsDate(number).value_or(NAN);
  }
  column.type = v1::COLUMN_TYPE_DATE;
  return true;
}

}  // namespace leadline
