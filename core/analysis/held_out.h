// Rows whose answers are known, and what a model says of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/subject.h"

namespace leadline::analysis {

struct Truth {
  Task task = Task::kNoTarget;
  int classes = 0;
  // Of a regression.
  std::vector<double> values{};
  // Of a classification. A class that the model does not know has the index `classes`.
  std::vector<int32_t> labels{};
  // One for each row, above 0, and their sum. That is brought near 1 by a power of two, so counts
  // of rows stay exact.
  std::vector<double> weights{};
  double total = 1;
};

// A model's outputs for one target. Those that it lacks, or that were not asked for, are empty.
struct Forecast {
  // A value, or the index of a class.
  std::vector<double> prediction{};
  std::vector<double> deviation{};
  // A row's classes lie together.
  std::vector<double> probabilities{};
  std::vector<double> log_density{};
  std::vector<double> squared_error{};
};

// A subject's rows, without those that have no target or a weight of 0.
class HeldOut {
 public:
  // The subject's model and table must outlive it.
  static absl::StatusOr<HeldOut> Of(const Subject& subject, Warnings& warnings);

  [[nodiscard]] const Table& table() const { return kept_ ? *kept_ : *whole_; }
  [[nodiscard]] const Truth& truth() const { return truth_; }
  [[nodiscard]] int target() const { return target_; }

  // Every output that a metric of the task can use.
  absl::StatusOr<Forecast> Predict(const Model& model, const Context& context,
                                   Warnings& warnings) const;
  // Adds to `forecast` those of `outputs` that the model has, for more rows.
  absl::Status Append(const Model& model, const Table& rows,
                      const std::vector<std::string>& outputs, const Context& context,
                      Forecast& forecast, Warnings& warnings) const;

 private:
  const Table* whole_ = nullptr;
  std::optional<Table> kept_;
  Truth truth_;
  int target_ = 0;
};

}  // namespace leadline::analysis
