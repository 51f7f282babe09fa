#include "core/model/model.h"

#include <algorithm>

namespace leadline {
namespace {

absl::Status NoDraws() {
  return absl::FailedPreconditionError("this kind of model cannot draw samples; use Predict");
}

}  // namespace

absl::Status Model::Sample(const Table& /*table*/, const Draws& /*draws*/,
                           const Context& /*context*/, Reply& /*reply*/) const {
  return NoDraws();
}

absl::StatusOr<std::vector<Column>> Model::Generate(int64_t /*count*/,
                                                    const Context& /*context*/) const {
  return NoDraws();
}

absl::Status Model::GenerateFrom(const Table& /*given*/, int64_t /*count*/,
                                 const Context& /*context*/, Reply& /*reply*/) const {
  return absl::InvalidArgumentError(
      "data: this model has no target, and draws whole new rows; give no data");
}

double Model::GeneratedNumbers(const Table& given, int64_t count) const {
  double width = 0;
  for (const v1::ColumnSchema& input : schema().inputs()) {
    // A category is drawn as a number for each of its levels.
    const Column shaped = {.shape = {input.shape().begin(), input.shape().end()}};
    width += static_cast<double>(shaped.width()) * std::max(input.levels_size(), 1);
  }
  return width * count * std::max<int64_t>(given.rows(), 1);
}

absl::StatusOr<std::shared_ptr<const Model>> Model::With(
    const v1::QueryOptions& /*options*/) const {
  return absl::InternalError("the model lists query options, but takes none");
}

}  // namespace leadline
