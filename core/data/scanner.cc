#include "core/data/scanner.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "absl/strings/str_replace.h"
#include "core/data/cell.h"
#include "core/data/short_decimal.h"

namespace leadline {
namespace {

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty()) {
    if (is_space(text.front())) {
      text.remove_prefix(1);
    } else if (is_space(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

// The first separator or line end. It looks at eight bytes at a time, so that a short field costs
// no branch on its length.
const char* NextOf(const char* at, const char* end, char separator) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  for (; std::endian::native == std::endian::little && end - at >= 8; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    // The lowest bit set is in the first byte that equals c.
    const auto marks = [&](unsigned char c) {
      const uint64_t difference = word ^ (kOnes * c);
      return (difference - kOnes) & ~difference & (kOnes << 7U);
    };
    if (const uint64_t found = marks(separator) | marks('\n') | marks('\r'); found != 0) {
      return at + std::countr_zero(found) / 8;
    }
  }
  return std::find_if(at, end, [&](char c) { return c == separator || c == '\n' || c == '\r'; });
}

// Returns where the finite number ends, or null if there is none.
[[gnu::flatten, gnu::noinline]] const char* AnyDecimal(const char* at, const char* end,
                                                       char decimal_mark, double& number) {
  const auto result = fast_float::from_chars_advanced(
      at, end, number, fast_float::parse_options(fast_float::general, decimal_mark));
  return result.ec == std::errc() && std::isfinite(number) ? result.ptr : nullptr;
}

}  // namespace

std::string_view Scanner::Field() {
  const char* const start = SkipSpaces(at_);
  std::string_view field;
  if (start == end_ || *start != '"' || !TakeQuoted(start, field)) {
    const char* stop = NextOf(start, end_, separator_);
    field = {start, stop};
    TakeFieldEnd(stop);
  }
  // Nearly every field starts and ends with a letter or a digit, and needs nothing more.
  const auto ordinary = [](unsigned char c) { return c > '\'' && c < 0x80; };
  if (field.empty() || (ordinary(field.front()) && ordinary(field.back()))) {
    return field;
  }
  field = Trimmed(field);
  return field.starts_with('\'') && LooksLikeFormula(field) ? field.substr(1) : field;
}

size_t Scanner::TakeNumbers(char decimal_mark, std::span<double> numbers) {
  if (decimal_mark == separator_) {
    return 0;
  }
  const char* last_end = nullptr;
  size_t count = 0;
  for (const char* at = at_; count < numbers.size(); at = last_end + 1) {
    const char* end =
        end_ - at >= kShortDecimalBytes ? ShortDecimal(at, decimal_mark, numbers[count]) : nullptr;
    if (end == nullptr || !EndsField(end)) {
      end = AnyDecimal(at, end_, decimal_mark, numbers[count]);
      if (end == nullptr || !EndsField(end)) {
        break;
      }
    }
    last_end = end;
    ++count;
    if (end == end_ || *end != separator_) {
      break;
    }
  }
  if (count > 0) {
    TakeFieldEnd(last_end);
  }
  return count;
}

bool Scanner::TakeEmptyRecord() {
  const char* at = SkipSpaces(at_);
  while (true) {
    if (std::string_view(at, end_).starts_with("\"\"")) {
      at = SkipSpaces(at + 2);
    }
    if (!EndsField(at)) {
      return false;
    }
    if (at == end_ || *at != separator_) {
      TakeFieldEnd(at);
      return true;
    }
    at = SkipSpaces(at + 1);
  }
}

const char* Scanner::SkipSpaces(const char* at) const {
  while (at < end_ && (*at == ' ' || *at == '\t') && *at != separator_) {
    ++at;
  }
  return at;
}

bool Scanner::TakeQuoted(const char* open, std::string_view& field) {
  bool doubled = false;
  int64_t lines = 0;
  const char* close = open + 1;
  for (; close < end_; ++close) {
    const bool has_next = close + 1 < end_;
    if (*close == '"') {
      if (!has_next || close[1] != '"') {
        break;
      }
      doubled = true;
      ++close;
    } else if (*close == '\n' || (*close == '\r' && (!has_next || close[1] != '\n'))) {
      ++lines;
    }
  }
  if (close == end_) {
    unclosed_quote_ = true;
    return false;
  }
  const char* const after = SkipSpaces(close + 1);
  if (!EndsField(after)) {
    return false;
  }
  field = {open + 1, close};
  if (doubled || lines > 0) {
    unescaped_ = absl::StrReplaceAll(absl::string_view(field.data(), field.size()),
                                     {{"\"\"", "\""}, {"\r\n", "\n"}, {"\r", "\n"}});
    field = unescaped_;
  }
  lines_ += lines;
  TakeFieldEnd(after);
  return true;
}

void Scanner::TakeFieldEnd(const char* at) {
  record_ended_ = at == end_ || *at != separator_;
  if (at < end_) {
    lines_ += record_ended_ ? 1 : 0;
    at += *at == '\r' && at + 1 < end_ && at[1] == '\n' ? 2 : 1;
  }
  at_ = at;
}

}  // namespace leadline
