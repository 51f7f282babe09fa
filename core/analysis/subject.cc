#include "core/analysis/subject.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/model/roles.h"

namespace leadline::analysis {

Task TaskOf(const v1::ModelSchema& schema) {
  if (schema.targets().empty()) {
    return Task::kNoTarget;
  }
  return schema.classes().empty() ? Task::kRegression : Task::kClassification;
}

bool HasOutput(const v1::ModelSchema& schema, std::string_view name) {
  return std::ranges::any_of(schema.outputs(),
                             [&](const v1::OutputSchema& output) { return output.name() == name; });
}

int64_t OutputWidth(const Model& model, const std::string& output) {
  return Column{.shape = model.Shape(output, 1)}.width();
}

absl::StatusOr<int> TargetIndex(const Subject& subject) {
  const auto& targets = subject.model.schema().targets();
  const std::vector<std::string> names(targets.begin(), targets.end());
  if (subject.target.empty()) {
    if (names.size() > 1) {
      return InvalidArgument("target: the model has several; name one of %s", QuotedList(names));
    }
    return 0;
  }
  const auto found = std::ranges::find(names, subject.target);
  if (found == names.end()) {
    return InvalidArgument("target: the model does not predict %s%s", Quoted(subject.target),
                           names.empty() ? "; leave it out" : DidYouMean(subject.target, names));
  }
  return found - names.begin();
}

absl::StatusOr<std::vector<double>> RowWeights(const Subject& subject) {
  if (subject.table.rows() == 0) {
    return InvalidArgument("data: it has no rows; give at least one");
  }
  if (subject.weights.empty()) {
    return std::vector<double>(subject.table.rows(), 1);
  }
  const absl::StatusOr<const Column*> column = subject.table.Get(subject.weights);
  RETURN_IF_ERROR(Within("weights", column.ok() ? CheckWeights(**column) : column.status()));
  if (std::ranges::max((*column)->numbers) == 0) {
    return InvalidArgument("weights: every row has weight 0; raise some");
  }
  return (*column)->numbers;
}

absl::StatusOr<int> CountOr(const char* field, int given, int usual, int least, int most) {
  if (given != 0 && (given < least || given > most)) {
    return InvalidArgument("%s is %d; give from %d to %d", field, given, least, most);
  }
  return given == 0 ? usual : given;
}

absl::Status TryInParallel(int64_t count, absl::FunctionRef<absl::Status(int64_t)> body) {
  std::mutex mutex;
  std::atomic<int64_t> first = count;
  absl::Status failure;
  ParallelFor(count, [&](int64_t i) {
    const absl::Status status = i < first ? body(i) : absl::OkStatus();
    if (!status.ok()) {
      const std::lock_guard lock(mutex);
      if (i < first) {
        first = i;
        failure = status;
      }
    }
  });
  return failure;
}

int64_t ScoringBytes(const Table& table, int classes, int64_t at_once) {
  // The truth, the weights, the other outputs, and the sorted copies that rank the rows.
  constexpr int64_t kOtherNumbers = 12;
  // The rows that are kept, and the model's encoding of them.
  return 2 * table.bytes() +
         at_once * table.rows() * (4 * classes + kOtherNumbers) * sizeof(double);
}

}  // namespace leadline::analysis
