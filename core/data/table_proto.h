// Tables to and from their messages.
#pragma once

#include "absl/status/statusor.h"
#include "core/data/table.h"
#include "leadline/v1/table.pb.h"

namespace leadline {

// Takes a table by column or by row.
absl::StatusOr<Table> TableFromProto(const v1::Table& message);

// By column, with texts as codes.
v1::Table TableToProto(const Table& table);

}  // namespace leadline
