// Tables to and from their messages.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/table.h"
#include "leadline/v1/table.pb.h"

namespace leadline {

// Takes a table by column or by row.
absl::StatusOr<Table> TableFromProto(const v1::Table& message);

// By column, with texts as codes. Dates become plain numbers.
v1::Table TableToProto(const Table& table);

// Bytes for the store, which keep the columns' types. A table may take up to 2 GiB.
absl::StatusOr<std::string> SaveTable(const Table& table);
absl::StatusOr<Table> LoadTable(std::string_view bytes);

}  // namespace leadline
