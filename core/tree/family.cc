#include "core/tree/family.h"

#include <algorithm>
#include <cmath>

#include "core/model/report.h"

namespace leadline::tree {

absl::StatusOr<Extent> Extent::Of(const TrainingData& data) {
  // A row's place in a node's list is an int32_t, and so are the indexes of a tree's nodes.
  constexpr int64_t kMostRows = 500'000'000;
  constexpr int64_t kMostInputs = 1'000'000;
  constexpr int64_t kRowBytes = 80;
  constexpr int64_t kInputBytes = 1000;
  Extent extent{.rows = data.table->rows()};
  for (const Column* feature : data.features) {
    extent.inputs += feature->width();
    extent.categories = std::max<int64_t>(extent.categories, feature->levels.size());
    extent.bytes += feature->codes.size() * sizeof(int32_t);
    for (const std::string& level : feature->levels) {
      extent.bytes += 4 * (sizeof(std::string) + level.size());
    }
  }
  if (extent.rows > kMostRows || extent.inputs > kMostInputs) {
    return InvalidArgument("data: it has %d rows of %d inputs, and trees take at most %d of %d",
                           extent.rows, extent.inputs, kMostRows, kMostInputs);
  }
  extent.categories = std::min<int64_t>(extent.categories, kMostGroups);
  extent.bytes += extent.rows * kRowBytes + extent.inputs * kInputBytes;
  return extent;
}

int64_t Extent::Nodes(int64_t rows, int max_depth, int min_leaf_rows) {
  return 2 * std::clamp<int64_t>(rows / min_leaf_rows, 1, int64_t{1} << std::min(max_depth, 40));
}

state::Trees EmptyState(const TrainingSet& set) {
  state::Trees state;
  *state.mutable_inputs() = *set.schemas;
  *state.mutable_target() = set.target;
  state.set_unit(set.unit);
  return state;
}

void SetDoubt(std::span<const Weighted> chances, state::Trees& state, v1::Report& report) {
  if (const int classes = state.target().levels_size(); classes > 1 && !chances.empty()) {
    state.set_doubt(LikeliestDoubt(chances, classes));
  }
  (*report.mutable_metrics())["doubt"] = state.doubt();
}

absl::StatusOr<Fitted> Finish(const TrainingSet& set, const std::vector<double>& gains,
                              state::Trees state, Ensemble ensemble, v1::Report report) {
  if (state.ByteSizeLong() > INT32_MAX) {
    return InvalidArgument(
        "option min_leaf_rows: the model would take over 2 GiB to save; raise it, or lower trees");
  }
  TextColumnBuilder names;
  for (const v1::ColumnSchema& schema : *set.schemas) {
    names.Add(schema.name());
  }
  Column shares{.name = "importance", .numbers = std::vector<double>(set.schemas->size())};
  const double total = Vector::Map(gains.data(), gains.size()).sum();
  const std::vector<int32_t> columns = ColumnsOfInputs(*set.schemas);
  for (size_t input = 0; input < gains.size() && total > 0; ++input) {
    shares.numbers[columns[input]] += gains[input] / total;
  }
  RETURN_IF_ERROR(AddTable("importance", {std::move(names).Build("input"), shares}, report));
  report.mutable_warnings()->Add(set.warnings.begin(), set.warnings.end());
  ASSIGN_OR_RETURN(auto model, MakeModel(std::move(state), std::move(ensemble)));
  return Fitted{std::move(model), std::move(report)};
}

}  // namespace leadline::tree
