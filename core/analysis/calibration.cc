#include "core/analysis/calibration.h"

#include <algorithm>
#include <array>

#include "core/analysis/correction.h"
#include "core/analysis/findings.h"
#include "core/analysis/metrics.h"
#include "core/analysis/recalibrated_model.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/numeric/normal.h"

namespace leadline::analysis {
namespace {

constexpr std::array kIntervalLevels = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99};
// On fewer rows, isotonic regression overfits (Niculescu-Mizil & Caruana, 2005).
constexpr int64_t kFewRowsForIsotonic = 1000;
constexpr int kFewRows = 20;

// A point of a reliability diagram.
struct Point {
  double stated = 0;
  double observed = 0;
  double weight = 0;
  double rows = 0;
};

// The confidence in each row's likeliest class, in bins of equal width. Empty ones are left out.
std::vector<Point> BinConfidence(const Truth& truth, const Forecast& forecast, int bins) {
  std::vector<Point> points(bins);
  for (size_t row = 0; row < truth.labels.size(); ++row) {
    const auto first = forecast.probabilities.begin() + row * truth.classes;
    const auto top = std::max_element(first, first + truth.classes);
    Point& point = points[std::clamp(static_cast<int>(*top * bins), 0, bins - 1)];
    point.stated += truth.weights[row] * *top;
    point.observed += truth.weights[row] * static_cast<double>(top - first == truth.labels[row]);
    point.weight += truth.weights[row];
    ++point.rows;
  }
  std::erase_if(points, [](const Point& point) { return point.rows == 0; });
  for (Point& point : points) {
    point.stated /= point.weight;
    point.observed /= point.weight;
    point.weight /= truth.total;
  }
  return points;
}

// How much of the truth lies within central normal intervals of each level.
std::vector<Point> CoverIntervals(const Truth& truth, const Forecast& forecast) {
  std::vector<Point> points;
  points.reserve(kIntervalLevels.size());
  for (const double level : kIntervalLevels) {
    points.push_back({.stated = level, .weight = 1.0 / kIntervalLevels.size()});
  }
  for (size_t row = 0; row < truth.values.size(); ++row) {
    const double error = std::abs(forecast.prediction[row] - truth.values[row]);
    const double needed = error == 0 ? 0 : 2 * NormalCdf(error / forecast.deviation[row]) - 1;
    for (Point& point : points) {
      const auto inside = static_cast<double>(needed <= point.stated);
      point.observed += inside * truth.weights[row];
      point.rows += inside;
    }
  }
  for (Point& point : points) {
    point.observed /= truth.total;
  }
  return points;
}

v1::Audit Audit(const Truth& truth, const Forecast& forecast, int bins) {
  const bool classifies = truth.task == Task::kClassification;
  Column stated = NumberColumn("stated", {});
  Column observed = NumberColumn("observed", {});
  Column rows = NumberColumn("rows", {});
  double mean_gap = 0;
  double largest_gap = 0;
  double overconfidence = 0;
  for (const Point& point :
       classifies ? BinConfidence(truth, forecast, bins) : CoverIntervals(truth, forecast)) {
    stated.numbers.push_back(point.stated);
    observed.numbers.push_back(point.observed);
    rows.numbers.push_back(point.rows);
    const double gap = point.stated - point.observed;
    mean_gap += point.weight * std::abs(gap);
    largest_gap = std::max(largest_gap, std::abs(gap));
    overconfidence += point.weight * gap;
  }
  v1::Audit audit;
  *audit.mutable_reliability() = Tabulate({stated, observed, rows});
  *audit.add_metrics() = ToMessage("calibration_error", {mean_gap});
  *audit.add_metrics() = ToMessage("max_calibration_error", {largest_gap});
  *audit.add_metrics() = ToMessage("overconfidence", {overconfidence});
  Scorer scorer(truth, forecast);
  const std::vector<std::string> shown = {"log_loss", "accuracy", "brier", "log_likelihood"};
  for (const Metric& metric : MetricsFor(truth.task)) {
    if (std::ranges::count(shown, metric.name) > 0) {
      *audit.add_metrics() = ToMessage(metric.name, metric.Of(scorer));
    }
  }
  return audit;
}

absl::Status CheckRequest(const v1::CalibrateRequest& request, const Model& model) {
  if (!StatesConfidence(model)) {
    return absl::FailedPreconditionError(
        "this model gives neither probabilities of several classes nor a std, so it has no "
        "confidence to audit; use Evaluate");
  }
  std::vector<std::string> methods = {"temperature"};
  if (TaskOf(model.schema()) == Task::kClassification) {
    methods.insert(methods.end(), {"platt", "isotonic"});
  }
  if (!request.method().empty() && std::ranges::count(methods, request.method()) == 0) {
    return InvalidArgument("method: %s is not one for this kind of model%s",
                           Quoted(request.method()), DidYouMean(request.method(), methods));
  }
  if (request.method().empty() && !request.name().empty()) {
    return InvalidArgument("name: an audit alone saves no model; give a method too");
  }
  return absl::OkStatus();
}

// A correction would learn that a class without rows never happens.
absl::Status CheckClasses(const std::string& method, const Truth& truth,
                          const v1::ModelSchema& schema) {
  std::vector<bool> seen(truth.classes + 1);
  for (const int32_t label : truth.labels) {
    seen[label] = true;
  }
  seen.pop_back();
  const auto missing = std::find(seen.begin(), seen.end(), false);
  if (missing != seen.end() &&
      (method != "temperature" || std::count(seen.begin(), seen.end(), true) < 2)) {
    return InvalidArgument("data: no row is of class %s; give rows of every class",
                           Quoted(schema.classes(missing - seen.begin())));
  }
  return absl::OkStatus();
}

// Replaces `correction`, but for what it says of other targets.
absl::Status Refit(const std::string& method, const HeldOut& held, const Forecast& forecast,
                   const v1::ModelSchema& schema, const Context& context,
                   state::Correction& correction) {
  if (held.truth().task == Task::kClassification) {
    RETURN_IF_ERROR(CheckClasses(method, held.truth(), schema));
    ASSIGN_OR_RETURN(correction, FitClassCorrection(method, held.truth(), forecast, context));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const double factor, FitDeviationFactor(held.truth(), forecast));
  correction.mutable_temperatures()->Resize(schema.targets_size(), 1);
  correction.set_temperatures(held.target(), factor);
  return absl::OkStatus();
}

// Gives what the corrected model would, without predicting again.
void Apply(const state::Correction& correction, const HeldOut& held, Forecast& forecast) {
  for (double& deviation : forecast.deviation) {
    deviation *= correction.temperatures(held.target());
  }
  if (held.truth().task == Task::kClassification) {
    CorrectClasses(correction, held.truth().classes, forecast.probabilities, forecast.prediction);
  }
}

}  // namespace

absl::StatusOr<Calibration> Calibrate(const v1::CalibrateRequest& request, const Subject& subject,
                                      const std::shared_ptr<const Model>& model,
                                      const Context& context) {
  Warnings warnings;
  Warnings repeated;
  RETURN_IF_ERROR(CheckRequest(request, *model));
  ASSIGN_OR_RETURN(const int bins, CountOr("bins", request.bins(), 10, 1, 1000));
  ASSIGN_OR_RETURN(const HeldOut held, HeldOut::Of(subject, warnings));
  ASSIGN_OR_RETURN(Forecast forecast, held.Predict(*model, context, warnings));
  Calibration result;
  *result.response.mutable_audit() = Audit(held.truth(), forecast, bins);

  if (const std::string& method = request.method(); !method.empty()) {
    state::Correction correction;
    const std::shared_ptr<const Model> base = Uncorrected(model, correction);
    if (base != model) {
      ASSIGN_OR_RETURN(forecast, held.Predict(*base, context, repeated));
    }
    RETURN_IF_ERROR(Refit(method, held, forecast, model->schema(), context, correction));
    ASSIGN_OR_RETURN(result.model, Recalibrate(base, correction));
    Apply(correction, held, forecast);
    *result.response.mutable_recalibrated_audit() = Audit(held.truth(), forecast, bins);

    const int64_t rows = held.table().rows();
    result.description = absl::StrFormat(
        "%s%s on %d rows", method,
        method == "temperature" ? absl::StrFormat(" %.6g", correction.temperatures(held.target()))
                                : "",
        rows);
    if (method == "isotonic" && rows < kFewRowsForIsotonic) {
      warnings.push_back(absl::StrFormat(
          "isotonic regression tends to overfit on %d rows; below %d, prefer temperature or platt",
          rows, kFewRowsForIsotonic));
    } else if (rows < kFewRows) {
      warnings.push_back(absl::StrFormat(
          "a correction from under %d rows is mostly luck, and may do harm; give more", kFewRows));
    }
  }
  AddWarnings(warnings, result.response);
  return result;
}

absl::StatusOr<int64_t> StudyBytes(const v1::CalibrateRequest& request, const Subject& subject) {
  return ScoringBytes(subject.table, subject.model.schema().classes_size(), 2) +
         (request.method().empty() ? 0 : 2 * subject.model.bytes());
}

}  // namespace leadline::analysis
