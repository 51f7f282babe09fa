#include "server/campaigns/matching.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/data/cell.h"
#include "core/data/table.h"

namespace leadline::server {
namespace {

// The place value of the last digit of a number's shortest spelling.
double LastPlace(double value) {
  std::array<char, 32> buffer{};
  char* const start = buffer.data();
  char* const end =
      std::to_chars(start, start + buffer.size(), value, std::chars_format::scientific).ptr;
  char* const exponent = std::find(start, end, 'e');
  const auto digits = std::count_if(start, exponent, absl::ascii_isdigit);
  return std::pow(10.0, std::strtol(exponent + 1, nullptr, 10) - digits + 1);
}

// What a difference in a parameter is large or small beside.
double Scale(const v1::Parameter& parameter, double value) {
  const double range = parameter.high() - parameter.low();
  return range > 0 && !parameter.log() ? range : std::abs(value);
}

}  // namespace

const std::string* MatchName(const std::string& name, const std::vector<std::string>& names) {
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) {
    return &*exact;
  }
  const std::string loose = LooseName(name);
  const auto alike = [&](const std::string& other) { return LooseName(other) == loose; };
  return std::ranges::count_if(names, alike) == 1 ? &*std::ranges::find_if(names, alike) : nullptr;
}

bool SameUnit(const std::string& a, const std::string& b) {
  const auto plain = [](const std::string& unit) {
    // The micro sign and the Greek letter look alike, and both are often typed as u.
    return absl::StrReplaceAll(LooseName(unit), {{"°", ""}, {"deg", ""}, {"µ", "u"}, {"μ", "u"}});
  };
  return plain(a) == plain(b);
}

bool NamesAnIdentifier(const std::string& name) {
  static const std::set<std::string> kWords = {
      "barcode",   "batch", "date",   "experiment", "id",    "lot",  "plate",
      "replicate", "run",   "sample", "serial",     "trial", "vial", "well"};
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(name), absl::ByAnyChar(" _-.#"), absl::SkipEmpty());
  // "sample" and "sample no" are identifiers, but "sample mass" is not.
  const bool numbered = words.size() > 1 && (words.back() == "no" || words.back() == "number");
  return numbered ? kWords.contains(words[words.size() - 2])
                  : !words.empty() && kWords.contains(words.back());
}

bool IsRoundingOf(double shown, double exact, double most) {
  // A spreadsheet keeps 15 digits.
  const double slack = 1e-14 * std::abs(exact);
  const double difference = std::abs(shown - exact);
  return difference <= slack ||
         (difference <= most + slack && difference <= LastPlace(shown) / 2 + slack);
}

bool SameReading(double shown, double exact) {
  // Five digits survive any number format that would not visibly change a result. Whole digits are
  // dropped only by scientific notation, which then keeps six.
  const double size = std::abs(exact);
  return IsRoundingOf(shown, exact, std::min(1e-4 * size, std::max(0.5, 5e-6 * size)));
}

bool SameSetting(const v1::Parameter& parameter, const v1::Value& shown, const v1::Value& exact) {
  // Two decimals on a range of 0 to 1, which is a spreadsheet's usual format.
  constexpr double kShare = 0.005;
  const double step = parameter.step() > 0 ? parameter.step() : parameter.integer() ? 1 : INFINITY;
  const double most = std::min(kShare * Scale(parameter, exact.number()), step / 2);
  return shown.text() == exact.text() && IsRoundingOf(shown.number(), exact.number(), most);
}

bool SameText(const std::string& shown, const std::string& exact) {
  const std::optional<double> number =
      PlainNumber(shown, shown.find(',') == std::string::npos ? '.' : ',');
  const std::optional<double> original = PlainNumber(exact, '.');
  if (number && original && shown.find('E') != std::string::npos) {
    return IsRoundingOf(*number, *original, INFINITY);
  }
  // Long codes that differ can be equal as numbers, so the digits must be among the original's.
  return (number && number == original && exact.find(shown) != std::string::npos) ||
         absl::StripAsciiWhitespace(shown) == absl::StripAsciiWhitespace(exact);
}

bool FarApart(const v1::Parameter& parameter, const v1::Value& a, const v1::Value& b) {
  constexpr double kShare = 0.1;
  return (LooseName(a.text()) != LooseName(b.text()) && !SameText(a.text(), b.text())) ||
         std::abs(a.number() - b.number()) > kShare * Scale(parameter, b.number());
}

}  // namespace leadline::server
