#include "core/model/schema.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/data/cell.h"

namespace leadline {
namespace {

// It stops once there are too many.
std::vector<std::string> DistinctNumbers(const Column& column) {
  absl::flat_hash_set<double> seen;
  for (const double number : column.numbers) {
    if (!std::isnan(number) && seen.insert(number + 0.0).second && seen.size() > kMostClasses) {
      break;
    }
  }
  std::vector<double> sorted(seen.begin(), seen.end());
  std::ranges::sort(sorted);
  std::vector<std::string> texts(sorted.size());
  std::ranges::transform(sorted, texts.begin(), [](double number) { return NumberText(number); });
  return texts;
}

}  // namespace

absl::StatusOr<v1::ColumnSchema> DescribeTarget(const Column& target, bool classify) {
  v1::ColumnSchema schema;
  schema.set_name(target.name);
  schema.set_type(target.type);
  if (!classify) {
    return schema;
  }
  RETURN_IF_ERROR(CheckMagnitudes(target, kLargestFinite));
  std::vector<std::string> classes = target.is_text() ? target.levels : DistinctNumbers(target);
  if (classes.size() > kMostClasses) {
    return InvalidArgument(
        "targets: column %s has more than %d different values, which is too many classes; %s",
        Quoted(target.name), kMostClasses,
        target.is_text() ? "group the rare ones" : "fit a regression");
  }
  if (target.is_text()) {
    std::ranges::sort(classes);
  }
  schema.mutable_levels()->Add(classes.begin(), classes.end());
  return schema;
}

v1::ModelSchema SchemaOf(const InputSchemas& inputs) {
  v1::ModelSchema schema;
  *schema.mutable_inputs() = inputs;
  return schema;
}

absl::StatusOr<v1::ModelSchema> SchemaOf(const InputSchemas& inputs,
                                         const v1::ColumnSchema& target) {
  const bool numeric = target.type() != v1::COLUMN_TYPE_TEXT;
  const auto is_class = [&](const std::string& level) {
    return numeric ? std::isfinite(PlainNumber(level, '.').value_or(NAN)) : !level.empty();
  };
  if (target.name().empty() || target.levels_size() > kMostClasses ||
      !std::ranges::all_of(target.levels(), is_class)) {
    return absl::DataLossError("its description of the target is damaged");
  }
  v1::ModelSchema schema = SchemaOf(inputs);
  schema.add_targets(target.name());
  *schema.mutable_classes() = target.levels();
  schema.set_numeric_classes(numeric && !target.levels().empty());
  return schema;
}

void AddOutput(v1::ModelSchema& schema, const std::string& name, bool by_default,
               const std::string& help) {
  v1::OutputSchema& output = *schema.add_outputs();
  output.set_name(name);
  output.set_by_default(by_default);
  output.set_help(help);
}

std::vector<int32_t> LabelsOf(const Column& target, const v1::ModelSchema& schema) {
  // Numeric classes are in their numbers' order, and categories in their texts'.
  std::vector<int32_t> order(schema.classes_size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t i) -> const std::string& { return schema.classes(i); });
  v1::ColumnSchema sorted;
  for (const int32_t i : order) {
    sorted.add_levels(schema.classes(i));
  }
  std::vector<std::string> unseen;
  std::vector<int32_t> labels = CategoriesOf(target, sorted, unseen);
  for (int32_t& label : labels) {
    label = label < order.size() ? order[label] : label;
  }
  return labels;
}

Column ClassesOf(Column indexes, const v1::ModelSchema& schema) {
  if (!schema.numeric_classes()) {
    TextColumnBuilder builder;
    builder.AddCoded(schema.classes(),
                     std::vector<int32_t>(indexes.numbers.begin(), indexes.numbers.end()));
    return std::move(builder).Build(indexes.name);
  }
  std::vector<double> values;
  for (const std::string& spelled : schema.classes()) {
    values.push_back(*PlainNumber(spelled, '.'));
  }
  for (double& index : indexes.numbers) {
    index = values[static_cast<size_t>(index)];
  }
  return indexes;
}

}  // namespace leadline
