#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/analysis/findings.h"
#include "core/analysis/metrics.h"
#include "core/analysis/studies.h"
#include "core/analysis/variations.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/numeric/blas.h"

namespace leadline::analysis {
namespace {

absl::StatusOr<int> Repeats(const v1::ImportanceRequest& request) {
  return CountOr("repeats", request.repeats(), 5, 1, 1000);
}

// How many shuffles share each copy of a block. Their forecasts are all held at once.
int BatchSize(const v1::ModelSchema& schema) {
  constexpr int kMostNumbersPerRow = 16;
  return std::max(kMostNumbersPerRow / std::max(schema.classes_size(), 2), 1);
}

// Sets of inputs that are shuffled as one. Most hold one input.
struct Groups {
  std::vector<std::string> names;
  std::vector<int> of_input;
};

absl::StatusOr<Groups> GroupInputs(const v1::ImportanceRequest& request,
                                   const v1::ModelSchema& schema) {
  std::vector<std::string> inputs;
  absl::flat_hash_map<std::string, int> indexes;
  for (const v1::ColumnSchema& input : schema.inputs()) {
    indexes[input.name()] = inputs.size();
    inputs.push_back(input.name());
  }
  Groups groups = {{}, std::vector<int>(inputs.size(), -1)};
  for (const v1::ColumnGroup& group : request.together()) {
    if (group.columns().empty()) {
      return InvalidArgument("together: a group names no input; name some, or leave it out");
    }
    for (const std::string& name : group.columns()) {
      const auto found = indexes.find(name);
      if (found == indexes.end()) {
        return InvalidArgument("together: the model has no input %s%s", Quoted(name),
                               DidYouMean(name, inputs));
      }
      if (std::exchange(groups.of_input[found->second], groups.names.size()) >= 0) {
        return InvalidArgument("together: %s is named twice; name it once", Quoted(name));
      }
    }
    groups.names.push_back(absl::StrJoin(group.columns(), " + "));
  }
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (groups.of_input[input] < 0) {
      groups.of_input[input] = groups.names.size();
      groups.names.push_back(inputs[input]);
    }
  }
  return groups;
}

// A model can read a shuffled input's signal from its twin, so that both look unimportant.
void WarnOfTwins(const Variations& inputs, const Groups& groups, Warnings& warnings) {
  constexpr double kTwinCorrelation = 0.9;
  // These keep the look brief. Fewer rows than the least are often correlated by chance.
  constexpr Index kLeastRows = 20;
  constexpr Index kMostRows = 1000;
  constexpr size_t kMostInputs = 500;
  const std::vector<const Column*>& columns = inputs.columns();
  const Index all = columns[0]->rows();
  if (all < kLeastRows || columns.size() > kMostInputs) {
    return;
  }
  Matrix unit = Matrix::Zero(std::min(all, kMostRows), columns.size());
  for (Index j = 0; j < unit.cols(); ++j) {
    if (columns[j]->numbers.size() == all) {
      const Eigen::ArrayXd given = Eigen::ArrayXd::Map(columns[j]->numbers.data(), unit.rows(),
                                                       Eigen::InnerStride<>(all / unit.rows()));
      const double mean = Summary::Of({given.data(), static_cast<size_t>(given.size())}).mean;
      unit.col(j) = given.isNaN().select(0, given - mean).matrix().normalized();
    }
  }
  Matrix correlations(unit.cols(), unit.cols());
  Multiply(unit, unit, Transposed::kLeft, correlations);
  for (Index j = 0; j < unit.cols(); ++j) {
    for (Index i = 0; i < j; ++i) {
      if (std::abs(correlations(i, j)) > kTwinCorrelation &&
          groups.of_input[i] != groups.of_input[j]) {
        warnings.push_back(absl::StrFormat(
            "inputs %s and %s have a correlation of %.2f, so they share their importance; name "
            "them in together",
            Quoted(columns[i]->name), Quoted(columns[j]->name), correlations(i, j)));
        break;
      }
    }
  }
}

absl::StatusOr<const Metric*> ChooseMetric(const std::string& name, Scorer& unshuffled) {
  const Task task = unshuffled.truth().task;
  if (name.empty()) {
    for (const Metric& metric : MetricsFor(task)) {
      if (!std::isnan(metric.Of(unshuffled).value)) {
        return &metric;
      }
    }
    return absl::FailedPreconditionError("this model has no metric to shuffle against");
  }
  ASSIGN_OR_RETURN(const Metric* metric, FindMetric(task, name));
  if (const Score score = metric->Of(unshuffled); std::isnan(score.value)) {
    return InvalidArgument("metric: %s is undefined here, as %s; choose another", name,
                           score.undefined_because);
  }
  return metric;
}

}  // namespace

absl::StatusOr<v1::ImportanceResponse> Study(const v1::ImportanceRequest& request,
                                             const Subject& subject, const Context& context) {
  const Model& model = subject.model;
  Warnings warnings;
  ASSIGN_OR_RETURN(const int repeats, Repeats(request));
  ASSIGN_OR_RETURN(const Groups groups, GroupInputs(request, model.schema()));
  ASSIGN_OR_RETURN(const HeldOut held, HeldOut::Of(subject, warnings));
  if (held.table().rows() < 2) {
    return InvalidArgument("data: one row cannot be shuffled; give more");
  }
  ASSIGN_OR_RETURN(const Forecast forecast, held.Predict(model, context, warnings));
  Scorer unshuffled(held.truth(), forecast);
  ASSIGN_OR_RETURN(const Metric* metric, ChooseMetric(request.metric(), unshuffled));
  const Score baseline = metric->Of(unshuffled);
  ASSIGN_OR_RETURN(const Variations inputs, Variations::Of(model.schema(), held.table()));
  WarnOfTwins(inputs, groups, warnings);

  const int count = groups.names.size();
  // Each thread gets as many batches. How the groups are batched changes no result.
  const int together = AvailableThreads() * BatchSize(model.schema());
  const int batches = std::min(count, (count + together - 1) / together * AvailableThreads());
  std::vector<double> losses(groups.names.size() * repeats);
  std::vector<int64_t> order(held.table().rows());
  std::iota(order.begin(), order.end(), 0);
  // Every group meets the same shuffles, which makes the differences between groups less noisy.
  for (int repeat = 0; repeat < repeats; ++repeat) {
    std::ranges::shuffle(order, context.Stream("shuffle", repeat).engine());
    RETURN_IF_ERROR(TryInParallel(batches, [&](int64_t batch) -> absl::Status {
      const int64_t first = count * batch / batches;
      std::vector<Forecast> shuffled(count * (batch + 1) / batches - first);
      const auto shuffle = [&](int i, int input, int64_t begin, int64_t rows) {
        return groups.of_input[input] == first + i ? std::optional(inputs.columns()[input]->Take(
                                                         std::span(order).subspan(begin, rows)))
                                                   : std::nullopt;
      };
      const auto predict = [&](int i, const Table& block, int64_t /*begin*/) {
        Warnings repeated;
        return held.Append(model, block, metric->outputs, context, shuffled[i], repeated);
      };
      RETURN_IF_ERROR(inputs.Visit(shuffled.size(), shuffle, context, predict));
      for (size_t i = 0; i < shuffled.size(); ++i) {
        Scorer scorer(held.truth(), shuffled[i]);
        losses[(first + i) * repeats + repeat] =
            metric->loss_sign * (metric->Of(scorer).value - baseline.value);
      }
      return absl::OkStatus();
    }));
  }

  Column importance = NumberColumn("importance", {});
  Column deviation = NumberColumn("std", {});
  for (size_t group = 0; group < groups.names.size(); ++group) {
    const Summary summary = Summary::Of(std::span(losses).subspan(group * repeats, repeats));
    importance.numbers.push_back(summary.mean);
    deviation.numbers.push_back(summary.deviation);
  }
  v1::ImportanceResponse response;
  *response.mutable_baseline() = ToMessage(metric->name, baseline);
  *response.mutable_inputs() =
      TabulateByRank({TextColumn("input", groups.names), importance, deviation}, 1);
  AddWarnings(warnings, response);
  return response;
}

absl::StatusOr<int64_t> StudyBytes(const v1::ImportanceRequest& request, const Subject& subject) {
  const v1::ModelSchema& schema = subject.model.schema();
  ASSIGN_OR_RETURN(const int repeats, Repeats(request));
  const int64_t at_once = 1 + std::min(AvailableThreads(), schema.inputs_size());
  const int64_t forecasts = std::min(AvailableThreads() * BatchSize(schema), schema.inputs_size());
  return ScoringBytes(subject.table, schema.classes_size(), at_once) +
         sizeof(double) * (repeats * schema.inputs_size() +
                           forecasts * subject.table.rows() * std::max(schema.classes_size(), 2));
}

}  // namespace leadline::analysis
