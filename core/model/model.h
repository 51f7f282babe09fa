#pragma once

#include <cstdint>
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
  virtual absl::Status Sample(const Table& /*table*/, const Draws& /*draws*/,
                              const Context& /*context*/, Reply& /*reply*/) const {
    return NoDraws();
  }
  // For a model with no target: new rows, with the columns of its inputs.
  [[nodiscard]] virtual absl::StatusOr<std::vector<Column>> Generate(
      int64_t /*count*/, const Context& /*context*/) const {
    return NoDraws();
  }

 private:
  static absl::Status NoDraws() {
    return absl::FailedPreconditionError("this kind of model cannot draw samples; use Predict");
  }
};

}  // namespace leadline
