#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/data/table.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

// Adds a table of equally long columns to a fit's report.
absl::Status AddTable(const std::string& name, std::vector<Column> columns, v1::Report& report);

}  // namespace leadline
