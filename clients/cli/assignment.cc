#include "clients/cli/assignment.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace leadline::cli {

absl::StatusOr<Assignment> ParseAssignment(const std::string& text) {
  const size_t equals = text.find('=');
  Assignment assignment{text.substr(0, equals), text.substr(equals + 1)};
  absl::StripAsciiWhitespace(&assignment.name);
  absl::StripAsciiWhitespace(&assignment.value);
  if (equals == std::string::npos || assignment.name.empty() || assignment.value.empty()) {
    return InvalidArgument("%s is not of the form NAME=VALUE", Quoted(text));
  }
  return assignment;
}

absl::StatusOr<double> ParseNumber(const std::string& text, const std::string& what) {
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || !std::isfinite(number)) {
    return InvalidArgument("%s: %s is not a number; write it like 71.2", Quoted(what),
                           Quoted(text));
  }
  return number;
}

}  // namespace leadline::cli
