// The user's files. The path "-" is standard input or output.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace leadline::cli {

absl::StatusOr<std::string> ReadFile(const std::string& path);
absl::Status WriteFile(const std::string& path, const std::string& content);

}  // namespace leadline::cli
