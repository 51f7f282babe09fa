// A model with the rows on which it is studied, and what every study needs to know of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/model/model.h"

namespace leadline::analysis {

// Outputs that a study uses when a model has them, beside those named in core/model.
inline constexpr const char* kScores = "scores";
inline constexpr const char* kShapley = "shapley";

using Warnings = std::vector<std::string>;

struct Subject {
  const Model& model;
  const Table& table;
  // As in v1::Subject.
  std::string target{};
  std::string weights{};
  // Typical rows, if they were given apart from the table.
  const Table* background = nullptr;
};

enum class Task { kRegression, kClassification, kNoTarget };

Task TaskOf(const v1::ModelSchema& schema);
bool HasOutput(const v1::ModelSchema& schema, std::string_view name);
// How many values a row of that output holds.
int64_t OutputWidth(const Model& model, const std::string& output);

// The index of the subject's target among the model's; 0 if the model has none.
absl::StatusOr<int> TargetIndex(const Subject& subject);
// One for each row, not all 0.
absl::StatusOr<std::vector<double>> RowWeights(const Subject& subject);

// A count from a request, in which 0 stands for `usual`.
absl::StatusOr<int> CountOr(const char* field, int given, int usual, int least, int most);

// Calls body(i) in parallel, and returns the failure with the least i.
absl::Status TryInParallel(int64_t count, absl::FunctionRef<absl::Status(int64_t)> body);

// The most bytes that scoring a model on a table takes, with so many scorings under way at once.
int64_t ScoringBytes(const Table& table, int classes, int64_t at_once);

}  // namespace leadline::analysis
