#include "core/model/fit_plan.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/model/options.h"
#include "core/model/query.h"
#include "core/model/roles.h"
#include "core/model/schema.h"

namespace leadline {
namespace {

int64_t RowsWithoutTarget(const TrainingData& data) {
  return data.targets.size() == 1 && !data.keeps_gaps ? data.targets[0]->gaps() : 0;
}

bool LosesRows(const TrainingData& data) {
  return RowsWithoutTarget(data) > 0 || std::ranges::count(data.weights, 0.0) > 0;
}

// Booleans arrive as 0 and 1, which make a regression unless the task says otherwise.
bool LooksLikeClasses(const TrainingData& data) {
  if (data.targets.size() != 1 || data.classes() > 0) {
    return false;
  }
  const std::vector<double>& values = data.targets[0]->numbers;
  return std::ranges::all_of(values, [](double y) { return y == 0 || y == 1 || std::isnan(y); }) &&
         std::ranges::count(values, 0.0) > 0 && std::ranges::count(values, 1.0) > 0;
}

// For an algorithm that can classify, when the task was not given.
void WarnOfLikelyTask(const TrainingData& data, v1::Report& report) {
  constexpr int kManyClasses = 20;
  if (LooksLikeClasses(data)) {
    report.add_warnings(absl::StrFormat(
        "target %s holds only 0 and 1, and was fitted as a number; for classes and their "
        "probabilities, set task to classification",
        Quoted(data.target.name())));
  } else if (data.classes() >= kManyClasses && data.classes() > data.table->rows() / 2) {
    report.add_warnings(
        absl::StrFormat("target %s has %d classes in %d rows; if it holds measurements, fit a "
                        "regression to them as numbers",
                        Quoted(data.target.name()), data.classes(), data.table->rows()));
  }
}

// A model that cannot predict its own first rows is never stored.
absl::Status CheckFinite(const Fitted& fitted, const Table& table, const Context& context) {
  constexpr int kRowsTried = 16;
  for (const auto& [name, value] : fitted.report.metrics()) {
    if (!std::isfinite(value)) {
      return InvalidArgument("the fit ended with %s = %s; rescale the data or change the options",
                             name, NumberText(value));
    }
  }
  if (table.rows() == 0) {
    return absl::OkStatus();
  }
  return Predict(*fitted.model, table.Slice(0, kRowsTried), {}, context).status();
}

}  // namespace

absl::StatusOr<FitPlan> FitPlan::Of(const Algorithm& algorithm,
                                    const google::protobuf::Message& options,
                                    const v1::FitSpec& spec, std::shared_ptr<const Table> table,
                                    std::shared_ptr<const Model> start) {
  if (options.GetDescriptor() != algorithm.learner->options().GetDescriptor()) {
    return InvalidArgument("%s does not take %s", algorithm.name, options.GetTypeName());
  }
  FitPlan plan;
  plan.algorithm_ = &algorithm;
  *plan.spec_.mutable_targets() = spec.targets();
  *plan.spec_.mutable_features() = spec.features();
  plan.spec_.set_weights(spec.weights());
  plan.spec_.set_task(spec.task());
  plan.spec_.set_seed(spec.seed());
  plan.spec_.set_start_from(spec.start_from());
  plan.table_ = std::move(table);
  plan.start_ = std::move(start);
  plan.options_.reset(options.New());
  plan.options_->CopyFrom(options);
  RETURN_IF_ERROR(ResolveOptions(*plan.options_));
  ASSIGN_OR_RETURN(plan.data_, AssignRoles(algorithm, *plan.options_, spec, *plan.table_));
  plan.data_.start = plan.start_.get();
  ASSIGN_OR_RETURN(plan.memory_, algorithm.learner->EstimateMemory(plan.data_, *plan.options_));
  if (LosesRows(plan.data_)) {
    if (UsableRows(plan.data_).empty()) {
      return InvalidArgument("weights: every row that has a target has weight 0; raise some");
    }
    plan.memory_ += plan.table_->bytes();
  }
  return plan;
}

absl::StatusOr<Fitted> FitPlan::FitTo(TrainingData data, const Context& context) const {
  data.start = start_.get();
  if (data.classes() > 0) {
    ASSIGN_OR_RETURN(const v1::ModelSchema schema, SchemaOf({}, data.target));
    data.labels = LabelsOf(*data.targets[0], schema);
  }
  ASSIGN_OR_RETURN(Fitted fitted, algorithm_->learner->Fit(data, *options_, context));
  RETURN_IF_ERROR(CheckFinite(fitted, *data.table, context));
  return fitted;
}

absl::StatusOr<Fitted> FitPlan::FitToUsableRows(const Context& context) const {
  // Checked here, while the rows still have the numbers that the user knows them by.
  for (const Column* feature : data_.features) {
    RETURN_IF_ERROR(CheckMagnitudes(*feature, kLargestFinite));
  }
  const Table usable = table_->Take(UsableRows(data_));
  ASSIGN_OR_RETURN(TrainingData data, AssignRoles(*algorithm_, *options_, spec_, usable));
  ASSIGN_OR_RETURN(Fitted fitted, FitTo(std::move(data), context));
  if (const int64_t gaps = RowsWithoutTarget(data_); gaps > 0) {
    fitted.report.add_warnings(
        absl::StrFormat("target %s has gaps in %d of %d rows, which were left out",
                        Quoted(data_.target.name()), gaps, table_->rows()));
  }
  return fitted;
}

absl::StatusOr<Fitted> FitPlan::Fit(Context context) const {
  context.seed = spec_.seed();
  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(Fitted fitted,
                   LosesRows(data_) ? FitToUsableRows(context) : FitTo(data_, context));
  if (spec_.task().empty() && algorithm_->capabilities.classification) {
    WarnOfLikelyTask(data_, fitted.report);
  }
  LimitWarnings(*fitted.report.mutable_warnings());
  return fitted;
}

absl::StatusOr<FitResult> FitPlan::Run(const Context& context) const {
  ASSIGN_OR_RETURN(Fitted fitted, Fit(context));
  v1::ModelVersion version;
  version.set_algorithm(algorithm_->name);
  version.mutable_options()->PackFrom(*options_);
  version.set_seed(spec_.seed());
  version.set_started_from(spec_.start_from());
  version.set_weights(spec_.weights());
  version.set_data_fingerprint(table_->Fingerprint());
  version.set_rows(table_->rows());
  *version.mutable_schema() = fitted.model->schema();
  *version.mutable_report() = std::move(fitted.report);
  return FitResult{std::move(fitted.model), std::move(version)};
}

}  // namespace leadline
