#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "core/analysis/findings.h"
#include "core/analysis/quantity.h"
#include "core/analysis/studies.h"
#include "core/analysis/variations.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/encoder.h"

namespace leadline::analysis {
namespace {

constexpr double kUsualStep = 0.1;
// An input with more categories is swapped for this many, evenly spaced among them.
constexpr int kMostSwaps = 32;

// One number or category of a row, and how it is moved.
struct Probe {
  std::string name;
  // Which of the model's inputs, and which value of a tensor.
  int input = 0;
  int64_t element = 0;
  InputValues values;
  double step = NAN;
  double deviation = NAN;
};

absl::Status CheckSteps(const v1::SensitivityRequest& request, const v1::ModelSchema& schema) {
  const auto check = [](const std::string& field, double step) {
    return step != 0 && std::abs(step) < kLargestToSquare
               ? absl::OkStatus()
               : InvalidArgument("%s is %s; give a finite number other than 0", field,
                                 NumberText(step));
  };
  RETURN_IF_ERROR(request.has_step() ? check("step", request.step()) : absl::OkStatus());
  std::vector<std::string> numeric;
  for (const v1::ColumnSchema& input : schema.inputs()) {
    if (input.type() != v1::COLUMN_TYPE_TEXT) {
      numeric.push_back(input.name());
    }
  }
  std::ranges::sort(numeric);
  for (const auto& [name, step] :
       std::map<std::string, double>(request.steps().begin(), request.steps().end())) {
    if (!std::ranges::binary_search(numeric, name)) {
      return InvalidArgument("steps: the model has no numeric input %s%s", Quoted(name),
                             DidYouMean(name, numeric));
    }
    RETURN_IF_ERROR(check("steps: that of " + Quoted(name), step));
  }
  return absl::OkStatus();
}

std::vector<Probe> PlanProbes(const v1::SensitivityRequest& request, const MatchedInputs& rows,
                              const MatchedInputs& typical, Warnings& warnings) {
  std::vector<Probe> probes;
  std::vector<std::string> constant;
  for (size_t i = 0; i < rows.inputs().size(); ++i) {
    Probe probe = {.name = rows.inputs()[i].schema->name(), .values = rows.inputs()[i]};
    if (i > 0) {
      const bool same = probes.back().values.schema == probe.values.schema;
      probe.input = probes.back().input + (same ? 0 : 1);
      probe.element = same ? probes.back().element + 1 : 0;
    }
    if (!probe.values.categorical()) {
      const InputValues& values = typical.inputs()[i];
      const Spread spread = Spread::Of(
          Vector::Map(values.numbers, typical.rows(), Eigen::InnerStride<>(values.stride)));
      const auto given = request.steps().find(probe.name);
      const double share = request.has_step() ? request.step() : kUsualStep;
      probe.step = given == request.steps().end() ? share * spread.scale : given->second;
      probe.deviation = spread.constant ? NAN : spread.scale;
      if (spread.constant && given == request.steps().end() && values.stride == 1) {
        constant.push_back(probe.name);
      }
    }
    if (!probe.values.schema->shape().empty()) {
      absl::StrAppend(&probe.name, "[", probe.element, "]");
    }
    probes.push_back(std::move(probe));
  }
  if (!constant.empty()) {
    warnings.push_back(absl::StrFormat(
        "the rows do not vary in %s, so steps there are shares of the value itself; give a "
        "background or steps",
        QuotedList(constant)));
  }
  return probes;
}

// Finds how the quantity changes in each row as one input does.
class Prober {
 public:
  Prober(const Model& model, const Variations& inputs, const Quantity& quantity,
         const Context& context)
      : model_(model), inputs_(inputs), quantity_(quantity), context_(context) {}

  // A gap has no slope.
  [[nodiscard]] absl::StatusOr<std::vector<double>> Slopes(const Probe& probe) const {
    const InputValues& values = probe.values;
    const auto moved = [&](int64_t begin, int64_t count) {
      const double* first = values.numbers - probe.element + begin * values.stride;
      Column column = {"",
                       values.schema->type(),
                       {first, first + count * values.stride},
                       {values.schema->shape().begin(), values.schema->shape().end()}};
      for (int64_t row = 0; row < count; ++row) {
        column.numbers[row * values.stride + probe.element] += probe.step;
      }
      return column;
    };
    ASSIGN_OR_RETURN(std::vector<double> slopes, Changes(probe, moved));
    for (size_t row = 0; row < slopes.size(); ++row) {
      // What is left of the step after rounding.
      const double taken = (values.number(row) + probe.step) - values.number(row);
      slopes[row] = taken == 0 ? NAN : slopes[row] / taken;
    }
    return slopes;
  }

  // The mean size of the change, over the categories other than the row's own.
  [[nodiscard]] absl::StatusOr<std::vector<double>> Swaps(const Probe& probe) const {
    const auto& levels = probe.values.schema->levels();
    const int64_t swaps = std::min(levels.size(), kMostSwaps);
    std::vector<double> sums(quantity_.values.size());
    std::vector<int> counts(sums.size());
    for (int64_t swap = 0; swap < swaps; ++swap) {
      const int level = swap * levels.size() / swaps;
      const auto swapped = [&](int64_t /*begin*/, int64_t count) {
        return Column{.type = v1::COLUMN_TYPE_TEXT,
                      .codes = std::vector<int32_t>(count),
                      .levels = {levels[level]}};
      };
      ASSIGN_OR_RETURN(const std::vector<double> changes, Changes(probe, swapped));
      for (size_t row = 0; row < sums.size(); ++row) {
        if (probe.values.categories[row] != level) {
          sums[row] += std::abs(changes[row]);
          ++counts[row];
        }
      }
    }
    std::ranges::transform(sums, counts, sums.begin(),
                           [](double sum, int count) { return count > 0 ? sum / count : NAN; });
    return sums;
  }

 private:
  absl::StatusOr<std::vector<double>> Changes(
      const Probe& probe, absl::FunctionRef<Column(int64_t begin, int64_t count)> make) const {
    const auto change = [&](int /*variant*/, int input, int64_t begin,
                            int64_t count) -> std::optional<Column> {
      if (input != probe.input) {
        return std::nullopt;
      }
      Column column = make(begin, count);
      column.name = inputs_.columns()[input]->name;
      return column;
    };
    std::vector<double> changes(quantity_.values.size());
    const auto record = [&](int /*variant*/, const Table& block, int64_t begin) -> absl::Status {
      ASSIGN_OR_RETURN(const std::vector<double> read, quantity_.Predict(model_, block, context_));
      for (int64_t i = 0; i < block.rows(); ++i) {
        changes[begin + i] =
            read[i * quantity_.width + quantity_.elements[begin + i]] - quantity_.values[begin + i];
      }
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(inputs_.Visit(1, change, context_, record));
    return changes;
  }

  const Model& model_;
  const Variations& inputs_;
  const Quantity& quantity_;
  const Context& context_;
};

}  // namespace

absl::StatusOr<v1::SensitivityResponse> Study(const v1::SensitivityRequest& request,
                                              const Subject& subject, const Context& context) {
  const v1::ModelSchema& schema = subject.model.schema();
  Warnings warnings;
  Warnings repeated;
  RETURN_IF_ERROR(CheckSteps(request, schema));
  ASSIGN_OR_RETURN(const std::vector<double> weights, RowWeights(subject));
  ASSIGN_OR_RETURN(const Quantity quantity, Quantity::Of(request.of(), subject, context, warnings));
  ASSIGN_OR_RETURN(const Variations inputs, Variations::Of(schema, subject.table));
  ASSIGN_OR_RETURN(const MatchedInputs rows,
                   MatchedInputs::Of(schema.inputs(), subject.table, kLargestToSquare, repeated));
  std::optional<MatchedInputs> background;
  if (subject.background != nullptr) {
    auto matched =
        MatchedInputs::Of(schema.inputs(), *subject.background, kLargestToSquare, repeated);
    RETURN_IF_ERROR(Within("background", matched.status()));
    background = *std::move(matched);
  }
  const std::vector<Probe> probes =
      PlanProbes(request, rows, background ? *background : rows, warnings);

  std::vector<Column> local;
  for (int i = 0; request.local() && i < schema.inputs_size(); ++i) {
    const v1::ColumnSchema& input = schema.inputs(i);
    local.push_back({.name = input.name(), .shape = {input.shape().begin(), input.shape().end()}});
    local.back().numbers.resize(rows.rows() * local.back().width());
  }
  const Prober prober(subject.model, inputs, quantity, context);
  Column sensitivity = NumberColumn("sensitivity", std::vector<double>(probes.size()));
  RETURN_IF_ERROR(TryInParallel(probes.size(), [&](int64_t i) -> absl::Status {
    const Probe& probe = probes[i];
    ASSIGN_OR_RETURN(const std::vector<double> slopes,
                     probe.values.categorical() ? prober.Swaps(probe) : prober.Slopes(probe));
    sensitivity.numbers[i] = MeanSize(slopes, weights);
    for (size_t row = 0; request.local() && row < slopes.size(); ++row) {
      local[probe.input].numbers[row * probe.values.stride + probe.element] = slopes[row];
    }
    return absl::OkStatus();
  }));

  std::vector<std::string> names;
  Column step = NumberColumn("step", {});
  Column effect = NumberColumn("effect", sensitivity.numbers);
  for (size_t i = 0; i < probes.size(); ++i) {
    names.push_back(probes[i].name);
    step.numbers.push_back(probes[i].step);
    effect.numbers[i] *= probes[i].values.categorical() ? 1 : probes[i].deviation;
  }
  v1::SensitivityResponse response;
  response.set_output(quantity.output);
  *response.mutable_inputs() =
      TabulateByRank({TextColumn("input", names), step, sensitivity, effect}, 3);
  *response.mutable_slopes() = Tabulate(std::move(local));
  AddWarnings(warnings, response);
  return response;
}

absl::StatusOr<int64_t> StudyBytes(const v1::SensitivityRequest& request, const Subject& subject) {
  const int64_t rows = subject.table.rows();
  const int64_t width = InputWidth(subject.model.schema());
  ASSIGN_OR_RETURN(const int64_t reply, ReplyBytes(request.local() ? rows : 0, width));
  return QuantityBytes(request.of(), subject) + 3 * reply + 2 * width * sizeof(Probe) +
         3 * sizeof(double) * rows * std::min<int64_t>(AvailableThreads(), width);
}

}  // namespace leadline::analysis
