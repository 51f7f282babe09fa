#pragma once

#include "server/campaigns/add.h"
#include "server/campaigns/sheet_points.h"

namespace leadline::server {

// The rows of a sheet of results, whether it is from Export or of the user's own making. Columns
// that the campaign does not know ride along, numbers as readings and the rest as labels.
absl::StatusOr<std::vector<IncomingRow>> SheetRows(const Draft& draft, CsvFile& file);

}  // namespace leadline::server
