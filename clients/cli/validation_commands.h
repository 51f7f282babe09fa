#pragma once

#include <string>

#include "clients/cli/connection.h"

namespace leadline::cli {

// What a cross-validation found: its candidates as CSV, and its winner as a remark.
absl::Status PrintComparison(Connection& server, const std::string& job_id);

}  // namespace leadline::cli
