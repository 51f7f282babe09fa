#include "core/model/roles.h"

#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/model/options.h"
#include "core/model/schema.h"

namespace leadline {
namespace {

// Sums of weighted squares then stay finite, and above zero.
constexpr double kLargestWeight = 1e30;

bool OnlyLabels(const Capabilities& can) {
  return can.optional_target && !can.regression && !can.classification;
}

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

absl::StatusOr<TrainingData> FindColumns(const Table& table, const v1::FitSpec& spec,
                                         const google::protobuf::Message& options) {
  if (table.rows() == 0) {
    return InvalidArgument("the data has no rows; give a file, a dataset or a table with some");
  }
  Roles roles(table);
  TrainingData data;
  data.table = &table;
  for (const std::string& name : spec.targets()) {
    ASSIGN_OR_RETURN(data.targets.emplace_back(), roles.Take(name, "targets"));
  }
  if (!spec.weights().empty()) {
    ASSIGN_OR_RETURN(const Column* weights, roles.Take(spec.weights(), "weights"));
    RETURN_IF_ERROR(Within("weights", CheckWeights(*weights)));
    data.weights = weights->numbers;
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

absl::Status CheckTargets(const Algorithm& algorithm, const TrainingData& data) {
  const Capabilities& can = algorithm.capabilities;
  const std::vector<const Column*>& targets = data.targets;
  if (targets.empty() == (can.regression || can.classification) && !can.optional_target) {
    return InvalidArgument(
        "targets: %s %s", algorithm.name,
        targets.empty() ? "needs a target; name the column to predict"
                        : "takes no target; name the columns that it should use in features");
  }
  if (targets.size() > 1 && !can.several_targets) {
    return InvalidArgument("targets: %s takes one target, not %d; fit a model for each",
                           algorithm.name, targets.size());
  }
  for (const Column* target : targets) {
    if (target->gaps() == target->rows() && target->width() == 1) {
      return InvalidArgument("targets: column %s has only gaps; give it values",
                             Quoted(target->name));
    }
    if (target->width() != 1 && !data.sequence_target) {
      return InvalidArgument(
          "targets: column %s has %d values in each row; give each its own column",
          Quoted(target->name), target->width());
    }
    RETURN_IF_ERROR(CheckMagnitudes(*target));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Classifies(const Algorithm& algorithm, const std::string& task,
                                const std::vector<const Column*>& targets) {
  const Capabilities& can = algorithm.capabilities;
  const std::vector<std::string> tasks = {"regression", "classification", kSequenceTask};
  if (!task.empty() && std::ranges::count(tasks, task) == 0) {
    return InvalidArgument("task: %s is not allowed%s", Quoted(task), DidYouMean(task, tasks));
  }
  if (task == kSequenceTask) {
    if (!can.sequence_targets) {
      return InvalidArgument("task: %s predicts no sequences; choose transformer", algorithm.name);
    }
    return false;
  }
  if (OnlyLabels(can) && task != tasks[0]) {
    return true;
  }
  if (!task.empty() && !(task == tasks[0] ? can.regression : can.classification)) {
    return InvalidArgument("task: %s does no %s; choose another algorithm", algorithm.name, task);
  }
  const auto text = std::ranges::find_if(targets, &Column::is_text);
  const bool classifies = task.empty()
                              ? can.classification && (!can.regression || text != targets.end())
                              : task == tasks[1];
  if (!classifies && text != targets.end()) {
    return InvalidArgument("targets: column %s holds text such as %s, but %s predicts numbers",
                           Quoted((*text)->name), Quoted((*text)->levels[0]),
                           task.empty() ? algorithm.name : "a regression");
  }
  if (classifies && targets.size() > 1) {
    return InvalidArgument("targets: a classifier takes one target, not %d; fit a model for each",
                           targets.size());
  }
  return classifies;
}

}  // namespace

absl::Status CheckWeights(const Column& weights) {
  if (weights.type != v1::COLUMN_TYPE_NUMBER || weights.width() != 1) {
    return InvalidArgument("column %s must hold one number in each row", Quoted(weights.name));
  }
  const auto bad = std::ranges::find_if_not(weights.numbers, [](double weight) {
    return weight == 0 || (weight >= 1 / kLargestWeight && weight <= kLargestWeight);
  });
  if (bad != weights.numbers.end()) {
    return InvalidArgument("column %s, row %d: %s is no weight; give 0, or from %g to %g",
                           Quoted(weights.name), bad - weights.numbers.begin() + 1,
                           std::isnan(*bad) ? "a gap" : NumberText(*bad), 1 / kLargestWeight,
                           kLargestWeight);
  }
  return absl::OkStatus();
}

absl::StatusOr<TrainingData> AssignRoles(const Algorithm& algorithm,
                                         const google::protobuf::Message& options,
                                         const v1::FitSpec& spec, const Table& table) {
  if (!spec.weights().empty() && !algorithm.capabilities.weights) {
    return InvalidArgument("weights: %s takes none; leave them out", algorithm.name);
  }
  if (table.columns().empty() && algorithm.capabilities.optional_data) {
    TrainingData none;
    none.table = &table;
    return none;
  }
  ASSIGN_OR_RETURN(TrainingData data, FindColumns(table, spec, options));
  data.sequence_target = spec.task() == kSequenceTask;
  data.keeps_gaps = data.sequence_target || OnlyLabels(algorithm.capabilities);
  RETURN_IF_ERROR(CheckTargets(algorithm, data));
  ASSIGN_OR_RETURN(const bool classifies, Classifies(algorithm, spec.task(), data.targets));
  if (!data.targets.empty()) {
    ASSIGN_OR_RETURN(data.target, DescribeTarget(*data.targets[0], classifies));
  }
  return data;
}

std::vector<int64_t> UsableRows(const TrainingData& data) {
  const Column* target = data.targets.size() == 1 && !data.keeps_gaps ? data.targets[0] : nullptr;
  std::vector<int64_t> rows;
  for (int64_t row = 0; row < data.table->rows(); ++row) {
    const bool gap = target != nullptr && (target->is_text() ? target->codes[row] == Column::kGap
                                                             : std::isnan(target->numbers[row]));
    if (!gap && (data.weights.empty() || data.weights[row] > 0)) {
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace leadline
