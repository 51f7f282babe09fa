// What one cell of a text file may mean.
#pragma once

#include <optional>
#include <string_view>

namespace leadline {

// A finite number as a program would write it, such as -1.5e3.
std::optional<double> PlainNumber(std::string_view text, char decimal_mark);
bool IsPlainNumber(std::string_view text);

// 1 for true and 0 for false, in any case.
std::optional<double> TruthValue(std::string_view text);

// A number as a person or a spreadsheet may write it, with grouped thousands, a typographic minus
// or a per-cent sign. It is read under each decimal mark; "1,234" is a number under both.
struct NumberReading {
  std::optional<double> with_point;
  std::optional<double> with_comma;
  // 45% reads as 45.
  bool percent = false;

  static NumberReading Of(std::string_view text);
  [[nodiscard]] bool is_number() const { return with_point || with_comma; }
  // 1 if only a decimal point makes it a number, -1 if only a decimal comma does, and otherwise 0.
  [[nodiscard]] int vote() const { return (with_point ? 1 : 0) - (with_comma ? 1 : 0); }
};

// A date, with or without a time and an offset, in seconds since 1970. A time without an offset is
// taken as UTC. Only a spelling such as 01/02/2024 has two different readings.
struct DateReading {
  std::optional<double> day_first;
  std::optional<double> month_first;

  static DateReading Of(std::string_view text);
  [[nodiscard]] bool is_date() const { return day_first || month_first; }
};

// The seconds since 1970 of a number such as 20240131, if it is a date from 1800 to 2199.
std::optional<double> DigitsAsDate(double number);

// The usual spellings of a gap. Among labels there are fewer, since "None" and "Na" are labels.
bool IsGapAmongNumbers(std::string_view text);
bool IsGapAmongLabels(std::string_view text);

// Whether a spreadsheet might run the text, after any apostrophes, as a formula. The writer puts an
// apostrophe before such a text, and the reader takes one off.
bool LooksLikeFormula(std::string_view text);

}  // namespace leadline
