#include "core/data/cell.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"

namespace leadline {
namespace {

constexpr std::string_view kDigits = "0123456789";
// No number or date that a person writes is longer.
constexpr size_t kLongestCell = 64;

bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

// The text without the marks that group its whole part in threes; unchanged if it has none.
std::string Ungrouped(std::string text, char decimal_mark) {
  const size_t first = text.starts_with('-') ? 1 : 0;
  size_t at = text.find_first_not_of(kDigits, first);
  if (at == std::string::npos || at == first || at > first + 3 || text[first] == '0') {
    return text;
  }
  const char mark = text[at];
  if (mark == decimal_mark || std::string_view("., '").find(mark) == std::string_view::npos) {
    return text;
  }
  while (at < text.size() && text[at] == mark &&
         std::min(text.find_first_not_of(kDigits, at + 1), text.size()) == at + 4) {
    text.erase(at, 1);
    at += 3;
  }
  return text;
}

std::optional<double> FirstThatFits(std::initializer_list<const char*> formats,
                                    const std::string& text) {
  for (const char* format : formats) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr)) {
      return absl::ToDoubleSeconds(time - absl::UnixEpoch());
    }
  }
  return std::nullopt;
}

// Years outside this range are more likely part of a label, such as 1234-5-6.
std::optional<double> Plausible(std::optional<double> seconds) {
  constexpr double kYear = 365.2425 * 86400;
  return seconds > (1600 - 1970) * kYear && seconds < (2300 - 1970) * kYear ? seconds
                                                                            : std::nullopt;
}

DateReading Day(const std::string& text) {
  if (const std::optional<double> number = PlainNumber(text, '.')) {
    return {DigitsAsDate(*number), DigitsAsDate(*number)};
  }
  if (const std::optional<double> day = Plausible(
          FirstThatFits({"%E4Y-%m-%d", "%E4Y/%m/%d", "%E4Y.%m.%d", "%d.%m.%E4Y", "%d %b %E4Y",
                         "%d-%b-%E4Y", "%d-%b-%y", "%b %d, %E4Y", "%b %d %E4Y"},
                        text))) {
    return {day, day};
  }
  return {Plausible(FirstThatFits({"%d/%m/%E4Y", "%d-%m-%E4Y", "%d/%m/%y"}, text)),
          Plausible(FirstThatFits({"%m/%d/%E4Y", "%m-%d-%E4Y", "%m/%d/%y"}, text))};
}

}  // namespace

std::optional<double> PlainNumber(std::string_view text, char decimal_mark) {
  double value = 0;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto result = fast_float::from_chars_advanced(
      begin, end, value, fast_float::parse_options(fast_float::general, decimal_mark));
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

bool IsPlainNumber(std::string_view text) { return PlainNumber(text, '.').has_value(); }

NumberReading NumberReading::Of(std::string_view text) {
  if (text.size() > kLongestCell || text.find_first_of(kDigits) == std::string_view::npos) {
    return {};
  }
  std::string plain = absl::StrReplaceAll(
      std::string(text),
      {{"−", "-"}, {"\u00A0", " "}, {"\u202F", " "}, {"\u2009", " "}, {"’", "'"}});
  const bool percent = plain.ends_with('%');
  if (percent) {
    plain.pop_back();
    absl::StripTrailingAsciiWhitespace(&plain);
  }
  if (plain.starts_with('+') && !plain.starts_with("+-")) {
    plain.erase(0, 1);
  }
  return {PlainNumber(Ungrouped(plain, '.'), '.'), PlainNumber(Ungrouped(plain, ','), ','),
          percent};
}

DateReading DateReading::Of(std::string_view text) {
  if (text.size() > kLongestCell || text.find_first_of(kDigits) == std::string_view::npos) {
    return {};
  }
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    return Day(std::string(text));
  }
  const size_t split = text.find_last_of("T ", colon);
  if (split == std::string_view::npos) {
    return {};
  }
  // A time alone falls on the first day of 1970.
  const std::optional<double> time =
      FirstThatFits({"%H:%M:%E*S", "%H:%M:%E*S %Ez", "%H:%M", "%H:%M %Ez", "%H:%M:%E*S UTC",
                     "%I:%M:%E*S %p", "%I:%M %p"},
                    std::string(text.substr(split + 1)));
  if (!time) {
    return {};
  }
  const DateReading day = Day(std::string(text.substr(0, split)));
  const auto at_time = [&](std::optional<double> start) {
    return start ? std::optional(*start + *time) : std::nullopt;
  };
  return {at_time(day.day_first), at_time(day.month_first)};
}

std::optional<double> DigitsAsDate(double number) {
  const bool in_range = number >= 1800'00'00 && number < 2200'00'00;
  if (!in_range || number != std::floor(number)) {
    return std::nullopt;
  }
  const int digits = static_cast<int>(number);
  const auto date = std::chrono::year(digits / 10'000) / (digits / 100 % 100) / (digits % 100);
  if (!date.ok()) {
    return std::nullopt;
  }
  return std::chrono::duration<double>(std::chrono::sys_days(date).time_since_epoch()).count();
}

std::optional<double> TruthValue(std::string_view text) {
  const absl::string_view word(text.data(), text.size());
  if (absl::EqualsIgnoreCase(word, "true")) {
    return 1;
  }
  return absl::EqualsIgnoreCase(word, "false") ? std::optional(0.0) : std::nullopt;
}

bool IsGapAmongNumbers(std::string_view text) {
  return text.size() <= kLongestCell &&
         IsOneOf(absl::AsciiStrToLower(std::string(text)),
                 {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none",
                  "missing", "?", ".", "-", "--", "---", "–", "—"});
}

bool IsGapAmongLabels(std::string_view text) {
  return IsOneOf(text, {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?"});
}

bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

}  // namespace leadline
