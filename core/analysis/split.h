// Deals rows into train, validation and test parts, or into folds. O(rows log rows), and with
// groups O(rows x parts).
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::analysis {

inline constexpr int kMostFolds = 1000;

struct Partition {
  // As in v1::SplitResponse. No part that was asked for is empty.
  std::vector<int32_t> parts;
  std::vector<std::string> warnings{};
};

// With `classes`, each number of the stratifying column is a stratum, however many there are.
absl::StatusOr<Partition> MakeFolds(const Table& table, const v1::SplitBy& by, int folds,
                                    bool classes, const Context& context);

absl::StatusOr<v1::SplitResponse> Split(const v1::SplitRequest& request, const Table& table,
                                        const Context& context);

// The most bytes that either uses.
int64_t SplitBytes(const Table& table, int folds);

}  // namespace leadline::analysis
