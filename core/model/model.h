#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/data/table.h"
#include "leadline/v1/model.pb.h"

namespace leadline {

// What a model gives back: columns with a row for each row that it was given.
struct Reply {
  std::vector<Column> columns;
  std::vector<std::string> warnings{};
};

struct Draws {
  int count = 1;
  // Readings with their noise, instead of the underlying function.
  bool noisy = false;
};

// A fitted model. It never changes, so any number of threads may use it at once. Callers go through
// core/model/query.h, which checks requests and replies for every family.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual const v1::ModelSchema& schema() const = 0;
  // About how much memory it holds.
  [[nodiscard]] virtual int64_t bytes() const = 0;
  // The state from which its learner's Load makes the same model.
  [[nodiscard]] virtual std::string Save() const = 0;

  // The shape of one row of an output from the schema, when `rows` rows are predicted together.
  [[nodiscard]] virtual std::vector<int32_t> Shape(const std::string& output,
                                                   int64_t rows) const = 0;

  // Fills in the columns of `reply`, which come with their names and shapes. A classifier writes
  // the index of a class wherever it means one.
  virtual absl::Status Predict(const Table& table, const Context& context, Reply& reply) const = 0;
  // The same, for a column for each target, of shape [draws.count].
  virtual absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                              Reply& reply) const;
  // For a model with no target: new rows, with the columns of its inputs.
  [[nodiscard]] virtual absl::StatusOr<std::vector<Column>> Generate(int64_t count,
                                                                     const Context& context) const;
  // The same, but `count` draws from each start or condition in `given`.
  virtual absl::Status GenerateFrom(const Table& given, int64_t count, const Context& context,
                                    Reply& reply) const;
  // About how many numbers either of those makes. `given` is empty for Generate.
  [[nodiscard]] virtual double GeneratedNumbers(const Table& given, int64_t count) const;

  // This model as it answers under `options`, which are checked and are among those that its schema
  // lists. The result may refer to this model, and must not outlive it.
  [[nodiscard]] virtual absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const;

  // About how many multiplications a row or a draw takes, where that can be millions.
  [[nodiscard]] virtual double RowWork() const { return 0; }
};

}  // namespace leadline
