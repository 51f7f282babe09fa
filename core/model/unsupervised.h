// What the models with no target share.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/data/design.h"
#include "core/model/learner.h"

namespace leadline {

// The outputs by which analysis scores such a model.
inline constexpr const char* kLogDensity = "log_density";
inline constexpr const char* kSquaredError = "squared_error";

// A design whose centres and scales follow the rows' weights, and the training rows matched to it.
// The rows refer to the design, so it stays where it is made.
struct DesignedRows {
  std::unique_ptr<const Design> design;
  MatchedInputs rows;
  // They average 1. Empty if every row counts once.
  Vector weights;

  static absl::StatusOr<DesignedRows> Of(const TrainingData& data, Scaling scaling,
                                         std::vector<std::string>& warnings);
};

// Warns if one column's units give it nearly all of the `variances`, which are the design's.
void WarnOfDominantColumn(const Design& design, const Vector& variances,
                          std::vector<std::string>& warnings);

// Adds a table with a row for each of the design's columns, and a column `prefix`0, `prefix`1, ...
// for each column of `values`. One too large for a report is left out.
absl::Status ReportByColumn(const Design& design, const ConstMatrixView& values,
                            const std::string& name, const std::string& prefix, v1::Report& report);

// Fills a block of new rows, with a column for each input, as Design::Decode gives them.
using RowDraws = absl::FunctionRef<absl::Status(Random& random, MatrixView rows)>;

// `count` new rows, in parallel. `width` is how many numbers `draw` works with for each row.
absl::StatusOr<std::vector<Column>> DrawRows(const InputSchemas& inputs, Index count, Index width,
                                             const Context& context, RowDraws draw);

}  // namespace leadline
