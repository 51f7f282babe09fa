// New tables in the memory of old ones. The page faults of fresh memory cost more than filling it.
#pragma once

#include <cstdint>
#include <span>

#include "core/data/table.h"

namespace leadline {

// The same as table.Take(rows), in the memory of `spent`.
Table TakeInto(const Table& table, std::span<const int64_t> rows, Table spent);

}  // namespace leadline
