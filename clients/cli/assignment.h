// Arguments of the form NAME=VALUE.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace leadline::cli {

struct Assignment {
  std::string name;
  std::string value;
};

// Splits at the first "=", and trims both sides.
absl::StatusOr<Assignment> ParseAssignment(const std::string& text);

// A finite number, or an error that names `what` it was for.
absl::StatusOr<double> ParseNumber(const std::string& text, const std::string& what);

}  // namespace leadline::cli
