// Readings of fields or their derivatives, and how they are found in a table.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/inputs.h"
#include "core/model/learner.h"
#include "core/physics/problem.h"

namespace leadline::physics {

struct Measured {
  // Of its column.
  std::string name;
  // The field or derivative that was read.
  Expr leaf;
  // A row for each reading. Its last column is kReading, and its first are the variables.
  Matrix points;
};
inline constexpr int kReading = kMostVariables;

// The columns that may hold readings: the targets or, if there are none, the features.
std::vector<std::string> ReadingColumns(const TrainingData& data);

// Rows with a gap, and rows outside the domain, are left out.
absl::StatusOr<std::vector<Measured>> ReadMeasurements(const Problem& problem,
                                                       const TrainingData& data,
                                                       std::vector<std::string>& warnings);

InputSchemas InputsOf(const Domain& domain);
// A table's variables, with NaN for a gap.
absl::StatusOr<Matrix> CoordinatesIn(const Table& table, const Domain& domain);

}  // namespace leadline::physics
