#include "core/analysis/findings.h"
#include "core/analysis/metrics.h"
#include "core/analysis/studies.h"
#include "core/base/status.h"
#include "core/model/schema.h"

namespace leadline::analysis {
namespace {

// Counts are of rows, whatever their weights.
v1::Table ClassTable(Scorer& scorer, const v1::ModelSchema& schema) {
  const Truth& truth = scorer.truth();
  const int classes = truth.classes;
  Column names = NumberColumn("class", {});
  Column rows = NumberColumn("rows", std::vector<double>(classes));
  Column confusion = NumberColumn("predicted_as", std::vector<double>(classes * classes));
  confusion.shape = {classes};
  for (size_t row = 0; row < truth.labels.size(); ++row) {
    if (const int32_t label = truth.labels[row]; label < classes) {
      ++rows.numbers[label];
      ++confusion.numbers[label * classes + static_cast<int>(scorer.forecast().prediction[row])];
    }
  }
  Column precision = NumberColumn("precision", {});
  Column recall = NumberColumn("recall", {});
  Column f1 = NumberColumn("f1", {});
  Column auc = NumberColumn("auc", {});
  const bool ranked = !scorer.forecast().probabilities.empty();
  for (int k = 0; k < classes; ++k) {
    names.numbers.push_back(k);
    precision.numbers.push_back(scorer.Tallies()[k].precision());
    recall.numbers.push_back(scorer.Tallies()[k].recall());
    f1.numbers.push_back(scorer.Tallies()[k].f1());
    auc.numbers.push_back(ranked ? scorer.Rankings()[classes == 2 ? 0 : k].auc : NAN);
  }
  return Tabulate({ClassesOf(names, schema), rows, precision, recall, f1, auc, confusion});
}

}  // namespace

absl::StatusOr<v1::EvaluateResponse> Study(const v1::EvaluateRequest& /*request*/,
                                           const Subject& subject, const Context& context) {
  Warnings warnings;
  ASSIGN_OR_RETURN(const HeldOut held, HeldOut::Of(subject, warnings));
  ASSIGN_OR_RETURN(const Forecast forecast, held.Predict(subject.model, context, warnings));
  Scorer scorer(held.truth(), forecast);
  v1::EvaluateResponse response;
  for (const Metric& metric : MetricsFor(held.truth().task)) {
    RETURN_IF_ERROR(context.Check());
    *response.add_metrics() = ToMessage(metric.name, metric.Of(scorer));
  }
  if (held.truth().task == Task::kClassification && !forecast.prediction.empty()) {
    *response.mutable_classes() = ClassTable(scorer, subject.model.schema());
  }
  AddWarnings(warnings, response);
  return response;
}

absl::StatusOr<int64_t> StudyBytes(const v1::EvaluateRequest& /*request*/, const Subject& subject) {
  return ScoringBytes(subject.table, subject.model.schema().classes_size(), 1);
}

}  // namespace leadline::analysis
