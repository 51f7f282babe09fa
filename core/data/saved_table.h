// A table as the store keeps it: the size of a state.TableHeader in 8 bytes, that header, and then
// each column's doubles or 32-bit codes. All are little-endian.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/table.h"

namespace leadline {

// The bytes in parts, which point into `table` and `storage`, so that no values are copied.
std::vector<std::string_view> SaveTable(const Table& table, std::string& storage);

absl::StatusOr<Table> LoadTable(std::string_view bytes);

}  // namespace leadline
