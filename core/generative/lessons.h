// A table, read for training a generative model.
#pragma once

#include <vector>

#include "core/autodiff/batch_gradient.h"
#include "core/generative/population.h"
#include "core/model/learner.h"

namespace leadline::generative {

// What is known of the rows before they are read.
struct Outline {
  network::RowLayout layout;
  int32_t classes = 0;

  // `stored` is that of the model to go on from, if the data has one. It is quick.
  static absl::StatusOr<Outline> Of(const TrainingData& data, const v1::SignalOptions& signal,
                                    const state::Population& stored);

  // The most memory that the table's Lessons take.
  [[nodiscard]] int64_t Bytes(const Table& table) const;
};

struct Lessons {
  Population population;
  // With gaps.
  network::Examples examples;
  std::vector<int32_t> classes;

  // Fills in `state`. If it is from an earlier fit, it keeps its scaling and its classes, and its
  // ranges widen to take in these rows.
  static absl::StatusOr<Lessons> Read(const TrainingData& data, const v1::SignalOptions& signal,
                                      state::Population& state, v1::Report& report);

  // The classes of a shard's rows, each hidden with chance `dropout`.
  [[nodiscard]] std::vector<int32_t> ClassesOf(const autodiff::Shard& shard, double dropout) const;
};

}  // namespace leadline::generative
