// The one path by which every model is asked for predictions and samples.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "core/model/model.h"

namespace leadline {

// The most that one answer may hold. A larger one is refused before any of it is computed.
inline constexpr int64_t kMostAnswerBytes = int64_t{1} << 30;

struct Answer {
  // It has a row for each row of the data, or each new row, and only finite numbers.
  Table table;
  std::vector<std::string> warnings;
};

// The model as it answers under `options`. The result must not outlive `model`.
absl::StatusOr<std::shared_ptr<const Model>> Configure(std::shared_ptr<const Model> model,
                                                       v1::QueryOptions options);

// With no `outputs`, the model's default ones.
absl::StatusOr<Answer> Predict(const Model& model, const Table& table,
                               const std::vector<std::string>& outputs,
                               const Context& context = {});

// The same as columns, with each class left as its index.
absl::StatusOr<Reply> PredictIndexes(const Model& model, const Table& table,
                                     const std::vector<std::string>& outputs,
                                     const Context& context = {});

// The context's seed decides the draws. A count of 0 means 1. A model with no target takes an
// empty table, or starts to draw from. A tensor cannot hold text, so classes that are texts are
// drawn as indexes.
absl::StatusOr<Answer> Sample(const Model& model, const Table& table, Draws draws,
                              const Context& context = {});

// The size of the values in those answers, without computing them.
absl::StatusOr<int64_t> PredictionBytes(const Model& model, int64_t rows,
                                        const std::vector<std::string>& outputs);
absl::StatusOr<int64_t> SampleBytes(const Model& model, const Table& table, Draws draws);

// A table of thousands of columns could have a warning about each. This keeps the first ones.
template <typename Texts>
void LimitWarnings(Texts& warnings) {
  constexpr int kMost = 50;
  if (const int extra = static_cast<int>(warnings.size()) - kMost; extra > 1) {
    warnings.erase(warnings.begin() + kMost + 1, warnings.end());
    warnings[kMost] = "and " + std::to_string(extra) + " more warnings";
  }
}

}  // namespace leadline
