#include "core/base/spelling.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace leadline {
namespace {

// Lower case, without the marks between words, and short enough to compare in constant time.
std::string Plain(std::string_view name) {
  constexpr size_t kMostBytes = 64;
  std::string plain;
  for (const char c : name.substr(0, kMostBytes)) {
    if (c != ' ' && c != '_' && c != '-') {
      plain += absl::ascii_tolower(c);
    }
  }
  return plain;
}

// Insertions, deletions, replacements and swaps of neighbours each count 1.
size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(std::string_view name, const std::vector<std::string>& known) {
  const std::string plain = Plain(name);
  const size_t most_edits = plain.size() / 3;
  const std::string* closest = nullptr;
  size_t least = most_edits + 1;
  for (const std::string& candidate : known) {
    const std::string other = Plain(candidate);
    size_t distance = EditDistance(plain, other);
    // "temp" for "Temp (°C)", or the other way round.
    if (std::min(plain.size(), other.size()) >= 3 &&
        (other.starts_with(plain) || plain.starts_with(other))) {
      distance = std::min(distance, most_edits);
    }
    if (distance < least) {
      least = distance;
      closest = &candidate;
    }
  }
  if (closest != nullptr) {
    return "; did you mean " + Quoted(*closest) + "?";
  }
  return known.empty() ? "" : "; the choices are " + QuotedList(known);
}

std::string QuotedList(const std::vector<std::string>& texts) {
  constexpr size_t kMostBytes = 300;
  std::string list;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (list.size() > kMostBytes) {
      return absl::StrFormat("%s and %d more", list, texts.size() - i);
    }
    list += (i > 0 ? ", " : "") + Quoted(texts[i]);
  }
  return list;
}

}  // namespace leadline
