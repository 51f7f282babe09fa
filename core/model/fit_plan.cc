#include "core/model/fit_plan.h"

#include <cmath>

#include "core/base/status.h"
#include "core/model/options.h"
#include "core/model/query.h"

namespace leadline {
namespace {

// Hands out a table's columns, each to one role.
class Roles {
 public:
  explicit Roles(const Table& table) : table_(table) {}

  absl::StatusOr<const Column*> Take(const std::string& name, const std::string& role) {
    absl::StatusOr<const Column*> column = table_.Get(name);
    RETURN_IF_ERROR(Within(role, column.status()));
    if (const auto [entry, fresh] = roles_.emplace(*column, role); !fresh) {
      return InvalidArgument("%s: column %s is already named in %s; name it only once", role,
                             Quoted(name), entry->second);
    }
    return column;
  }

  [[nodiscard]] std::vector<const Column*> Rest() const {
    std::vector<const Column*> rest;
    for (const Column& column : table_.columns()) {
      if (!roles_.contains(&column)) {
        rest.push_back(&column);
      }
    }
    return rest;
  }

 private:
  const Table& table_;
  absl::flat_hash_map<const Column*, std::string> roles_;
};

absl::StatusOr<TrainingData> AssignRoles(const Table& table, const v1::FitSpec& spec,
                                         const google::protobuf::Message& options) {
  if (table.rows() == 0) {
    return InvalidArgument("the data has no rows; a fit needs at least one");
  }
  Roles roles(table);
  TrainingData data;
  data.table = &table;
  for (const std::string& name : spec.targets()) {
    ASSIGN_OR_RETURN(data.targets.emplace_back(), roles.Take(name, "targets"));
  }
  for (const auto& [option, column] : ColumnOptions(options)) {
    RETURN_IF_ERROR(roles.Take(column, "option " + option).status());
  }
  for (const std::string& name : spec.features()) {
    ASSIGN_OR_RETURN(data.features.emplace_back(), roles.Take(name, "features"));
  }
  if (data.features.empty()) {
    data.features = roles.Rest();
  }
  if (data.features.empty()) {
    return InvalidArgument("the data has no column left to be an input; add at least one");
  }
  return data;
}

absl::Status CheckTargets(const Algorithm& algorithm, const std::vector<const Column*>& targets) {
  if (algorithm.capabilities.regression && targets.empty()) {
    return InvalidArgument("targets: %s needs a target; name the column to predict",
                           algorithm.name);
  }
  if (targets.size() > 1 && !algorithm.capabilities.several_targets) {
    return InvalidArgument("targets: %s takes one target, not %d; fit a model for each",
                           algorithm.name, targets.size());
  }
  for (const Column* target : targets) {
    if (target->gaps() == target->rows()) {
      return InvalidArgument("targets: column %s has only gaps; give it values",
                             Quoted(target->name));
    }
    if (algorithm.capabilities.regression && target->is_text()) {
      return InvalidArgument("targets: column %s holds text such as %s, but %s predicts numbers",
                             Quoted(target->name), Quoted(target->levels[0]), algorithm.name);
    }
    if (target->width() != 1) {
      return InvalidArgument(
          "targets: column %s has %d values in each row; give each its own column",
          Quoted(target->name), target->width());
    }
  }
  return absl::OkStatus();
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
  return Predict(*fitted.model, table.Slice(0, kRowsTried), {}, context).status();
}

}  // namespace

absl::StatusOr<FitPlan> FitPlan::Of(const Algorithm& algorithm,
                                    const google::protobuf::Message& options,
                                    const v1::FitSpec& spec, std::shared_ptr<const Table> table) {
  if (options.GetDescriptor() != algorithm.learner->options().GetDescriptor()) {
    return InvalidArgument("%s does not take %s", algorithm.name, options.GetTypeName());
  }
  FitPlan plan;
  plan.algorithm_ = &algorithm;
  plan.seed_ = spec.seed();
  plan.table_ = std::move(table);
  plan.options_.reset(options.New());
  plan.options_->CopyFrom(options);
  RETURN_IF_ERROR(ResolveOptions(*plan.options_));
  ASSIGN_OR_RETURN(plan.data_, AssignRoles(*plan.table_, spec, *plan.options_));
  RETURN_IF_ERROR(CheckTargets(algorithm, plan.data_.targets));
  ASSIGN_OR_RETURN(plan.memory_, algorithm.learner->EstimateMemory(plan.data_, *plan.options_));
  return plan;
}

absl::StatusOr<FitResult> FitPlan::Run(Context context) const {
  context.seed = seed_;
  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(Fitted fitted, algorithm_->learner->Fit(data_, *options_, context));
  RETURN_IF_ERROR(CheckFinite(fitted, *table_, context));
  v1::ModelVersion version;
  version.set_algorithm(algorithm_->name);
  version.mutable_options()->PackFrom(*options_);
  version.set_seed(seed_);
  version.set_data_fingerprint(table_->Fingerprint());
  version.set_rows(table_->rows());
  *version.mutable_schema() = fitted.model->schema();
  *version.mutable_report() = std::move(fitted.report);
  LimitWarnings(*version.mutable_report()->mutable_warnings());
  return FitResult{std::move(fitted.model), std::move(version)};
}

}  // namespace leadline
