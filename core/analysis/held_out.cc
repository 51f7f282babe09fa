#include "core/analysis/held_out.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/model/query.h"
#include "core/model/roles.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline::analysis {
namespace {

std::vector<double>& PartOf(Forecast& forecast, const std::string& output) {
  if (output == kPrediction) {
    return forecast.prediction;
  }
  if (output == kStd) {
    return forecast.deviation;
  }
  if (output == kProbabilities) {
    return forecast.probabilities;
  }
  return output == kLogDensity ? forecast.log_density : forecast.squared_error;
}

absl::Status CheckTarget(const Column& target, Task task) {
  if (target.width() != 1) {
    return InvalidArgument("column %s has %d values in each row; give it one", Quoted(target.name),
                           target.width());
  }
  if (task == Task::kRegression && !target.levels.empty()) {
    return InvalidArgument("column %s holds text such as %s, but the model predicts numbers",
                           Quoted(target.name), Quoted(target.levels[0]));
  }
  return CheckMagnitudes(target);
}

void ReadTruth(const Column& target, const v1::ModelSchema& schema, Truth& truth,
               Warnings& warnings) {
  if (truth.task == Task::kRegression) {
    truth.values = target.numbers;
    return;
  }
  truth.labels = LabelsOf(target, schema);
  for (int32_t& label : truth.labels) {
    label = std::min(label, truth.classes);
  }
  if (const int64_t unknown = std::ranges::count(truth.labels, truth.classes); unknown > 0) {
    warnings.push_back(
        absl::StrFormat("%d rows are of classes that the model was not fitted on, and count as "
                        "mistakes; each has a log_loss of 36, which may swamp the rest",
                        unknown));
  }
}

}  // namespace

absl::StatusOr<HeldOut> HeldOut::Of(const Subject& subject, Warnings& warnings) {
  const v1::ModelSchema& schema = subject.model.schema();
  HeldOut held;
  held.whole_ = &subject.table;
  Truth& truth = held.truth_;
  truth = {TaskOf(schema), schema.classes_size()};
  ASSIGN_OR_RETURN(held.target_, TargetIndex(subject));
  ASSIGN_OR_RETURN(const std::vector<double> weights, RowWeights(subject));
  TrainingData roles;
  roles.table = &subject.table;
  roles.weights = weights;
  if (truth.task != Task::kNoTarget) {
    const absl::StatusOr<const Column*> target = subject.table.Get(schema.targets(held.target_));
    RETURN_IF_ERROR(
        Within("target", target.ok() ? CheckTarget(**target, truth.task) : target.status()));
    roles.targets = {*target};
    if (const int64_t gaps = (*target)->gaps(); gaps > 0) {
      warnings.push_back(absl::StrFormat("target %s has gaps in %d of %d rows, which were left out",
                                         Quoted((*target)->name), gaps, subject.table.rows()));
    }
  }
  const std::vector<int64_t> rows = UsableRows(roles);
  if (rows.empty()) {
    return InvalidArgument("data: no row has both a target and a weight; give at least one");
  }
  if (rows.size() < weights.size()) {
    held.kept_ = subject.table.Take(rows);
  }
  const double total = std::accumulate(rows.begin(), rows.end(), 0.0,
                                       [&](double sum, int64_t row) { return sum + weights[row]; });
  const double scale = std::ldexp(1, -std::ilogb(total));
  truth.total = scale * total;
  truth.weights.resize(rows.size());
  std::ranges::transform(rows, truth.weights.begin(),
                         [&](int64_t row) { return scale * weights[row]; });
  if (truth.task != Task::kNoTarget) {
    ReadTruth(*held.table().Find(roles.targets[0]->name), schema, truth, warnings);
  }
  return held;
}

absl::StatusOr<Forecast> HeldOut::Predict(const Model& model, const Context& context,
                                          Warnings& warnings) const {
  std::vector<std::string> outputs = {kLogDensity, kSquaredError};
  if (truth_.task != Task::kNoTarget) {
    outputs = {kPrediction, truth_.task == Task::kRegression ? kStd : kProbabilities};
  }
  Forecast forecast;
  RETURN_IF_ERROR(Append(model, table(), outputs, context, forecast, warnings));
  return forecast;
}

absl::Status HeldOut::Append(const Model& model, const Table& rows,
                             const std::vector<std::string>& outputs, const Context& context,
                             Forecast& forecast, Warnings& warnings) const {
  const int64_t targets = std::max(model.schema().targets_size(), 1);
  std::vector<std::string> asked = outputs;
  std::erase_if(asked, [&](const std::string& output) {
    const int64_t width = output == kProbabilities ? truth_.classes : targets;
    return !HasOutput(model.schema(), output) || OutputWidth(model, output) != width;
  });
  if (asked.empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(Reply reply, PredictIndexes(model, rows, asked, context));
  warnings.insert(warnings.end(), reply.warnings.begin(), reply.warnings.end());
  for (Column& column : reply.columns) {
    std::vector<double>& part = PartOf(forecast, column.name);
    if (targets > 1) {
      for (size_t i = target_; i < column.numbers.size(); i += targets) {
        part.push_back(column.numbers[i]);
      }
    } else if (part.empty()) {
      part = std::move(column.numbers);
    } else {
      part.reserve(truth_.weights.size() * column.width());
      part.insert(part.end(), column.numbers.begin(), column.numbers.end());
    }
  }
  return absl::OkStatus();
}

}  // namespace leadline::analysis
