#include "core/analysis/quantity.h"

#include <algorithm>
#include <array>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/model/query.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline::analysis {
namespace {

std::string UsualOutput(const v1::ModelSchema& schema) {
  if (TaskOf(schema) == Task::kRegression) {
    return kPrediction;
  }
  const bool classifies = TaskOf(schema) == Task::kClassification;
  for (const char* output :
       classifies ? std::array{kProbabilities, kScores} : std::array{kLogDensity, kSquaredError}) {
    if (HasOutput(schema, output)) {
      return output;
    }
  }
  return "";
}

absl::Status CheckOutput(const Model& model, const std::string& output) {
  std::vector<std::string> known;
  for (const v1::OutputSchema& offered : model.schema().outputs()) {
    const bool label = offered.name() == kPrediction && TaskOf(model.schema()) != Task::kRegression;
    if (!label && model.Shape(offered.name(), 1) == model.Shape(offered.name(), 2)) {
      known.push_back(offered.name());
    }
  }
  if (std::ranges::count(known, output) == 0) {
    return InvalidArgument("output: %s is not a number that this model gives for each row%s",
                           Quoted(output), DidYouMean(output, known));
  }
  return absl::OkStatus();
}

absl::StatusOr<int> FindClass(const v1::ModelSchema& schema, const std::string& name) {
  const std::optional<double> number =
      schema.numeric_classes() ? PlainNumber(name, '.') : std::nullopt;
  const std::vector<std::string> classes(schema.classes().begin(), schema.classes().end());
  const auto found = std::ranges::find(classes, number ? NumberText(*number + 0.0) : name);
  if (found == classes.end()) {
    return InvalidArgument("class_name: the model has no class %s%s", Quoted(name),
                           DidYouMean(name, classes));
  }
  return found - classes.begin();
}

// Nothing if it is each row's predicted class.
absl::StatusOr<std::optional<int>> ChooseElement(const v1::Quantity& asked, const Subject& subject,
                                                 const Quantity& quantity) {
  const v1::ModelSchema& schema = subject.model.schema();
  if (!asked.class_name().empty()) {
    if (!quantity.of_class || asked.has_index()) {
      return InvalidArgument(
          "class_name: it needs an output with a value for each class, and no "
          "index; leave it out");
    }
    ASSIGN_OR_RETURN(const int found, FindClass(schema, asked.class_name()));
    return found;
  }
  if (asked.has_index() && asked.index() >= 0 && asked.index() < quantity.width) {
    return asked.index();
  }
  if (!asked.has_index() && quantity.of_class) {
    return quantity.width == 2 ? std::optional(1) : std::nullopt;
  }
  if (!asked.has_index() && (quantity.width == 1 || quantity.width == schema.targets_size())) {
    ASSIGN_OR_RETURN(const int target, TargetIndex(subject));
    return quantity.width == 1 ? 0 : target;
  }
  return InvalidArgument("index: output %s has %d values in each row; choose one, from 0 to %d",
                         Quoted(quantity.output), quantity.width, quantity.width - 1);
}

}  // namespace

absl::StatusOr<Quantity> Quantity::Of(const v1::Quantity& asked, const Subject& subject,
                                      const Context& context, Warnings& warnings) {
  const Model& model = subject.model;
  if (subject.background != nullptr && subject.background->rows() == 0) {
    return InvalidArgument("background: it has no rows; give some, or leave it out");
  }
  Quantity quantity = {asked.output().empty() ? UsualOutput(model.schema()) : asked.output()};
  RETURN_IF_ERROR(CheckOutput(model, quantity.output));
  quantity.width = OutputWidth(model, quantity.output);
  quantity.of_class = quantity.width > 1 && quantity.width == model.schema().classes_size();
  ASSIGN_OR_RETURN(const std::optional<int> element, ChooseElement(asked, subject, quantity));
  std::vector<std::string> outputs = {quantity.output};
  if (!element) {
    outputs.emplace_back(kPrediction);
  }
  ASSIGN_OR_RETURN(const Reply reply, PredictIndexes(model, subject.table, outputs, context));
  warnings.insert(warnings.end(), reply.warnings.begin(), reply.warnings.end());
  for (int64_t row = 0; row < subject.table.rows(); ++row) {
    const int32_t k = element ? *element : static_cast<int32_t>(reply.columns[1].numbers[row]);
    quantity.elements.push_back(k);
    quantity.values.push_back(reply.columns[0].numbers[row * quantity.width + k]);
  }
  return quantity;
}

absl::StatusOr<std::vector<double>> Quantity::Predict(const Model& model, const Table& rows,
                                                      const Context& context) const {
  ASSIGN_OR_RETURN(Reply reply, PredictIndexes(model, rows, {output}, context));
  return std::move(reply.columns[0].numbers);
}

int64_t QuantityBytes(const v1::Quantity& asked, const Subject& subject) {
  const Model& model = subject.model;
  const int64_t width =
      HasOutput(model.schema(), asked.output()) ? OutputWidth(model, asked.output()) : 0;
  return ScoringBytes(subject.table, model.schema().classes_size(), 1) +
         subject.table.rows() * width * sizeof(double) +
         (subject.background == nullptr ? 0 : 2 * subject.background->bytes());
}

}  // namespace leadline::analysis
