#include "core/generative/lessons.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/report.h"

namespace leadline::generative {
namespace {

void WidenRanges(const MatchedInputs& rows, state::Population& state) {
  // A tensor's values lie side by side, so neighbouring inputs are read together.
  constexpr Index kTogether = 32;
  const int count = rows.inputs().size();
  state.mutable_lows()->Resize(count, INFINITY);
  state.mutable_highs()->Resize(count, -INFINITY);
  state.mutable_whole()->Resize(count, true);
  double* lows = state.mutable_lows()->mutable_data();
  double* highs = state.mutable_highs()->mutable_data();
  bool* whole = state.mutable_whole()->mutable_data();
  ParallelBlocks(count, kTogether, [&](Index first, Index size) {
    for (Index row = 0; row < rows.rows(); ++row) {
      for (Index i = first; i < first + size; ++i) {
        const InputValues& input = rows.inputs()[i];
        if (const double number = input.categorical() ? 0 : input.number(row);
            !std::isnan(number)) {
          lows[i] = std::min(lows[i], number);
          highs[i] = std::max(highs[i], number);
          whole[i] = whole[i] && number == std::floor(number);
        }
      }
    }
  });
  for (int i = 0; i < count; ++i) {
    if (lows[i] > highs[i]) {
      lows[i] = highs[i] = 0;
    }
  }
}

// Each row's class. Their shares go in the state, and in the report.
absl::StatusOr<std::vector<int32_t>> ReadClasses(const TrainingData& data, state::RowClasses& state,
                                                 v1::Report& report) {
  if (data.start == nullptr && data.classes() > 0) {
    *state.mutable_labels() = data.target;
    state.mutable_shares()->Resize(data.classes(), 0);
  }
  ASSIGN_OR_RETURN(const Classes classes, Classes::Load(state));
  std::vector<int32_t> found(data.table->rows(), classes.count());
  if (classes.count() == 0) {
    return found;
  }
  if (const Column* labels =
          data.targets.empty() ? data.table->Find(classes.name()) : data.targets[0]) {
    ASSIGN_OR_RETURN(found, classes.Read(*labels));
  }
  std::vector<double> counts(classes.count() + 1);
  for (const int32_t one : found) {
    ++counts[one];
  }
  const double labelled = found.size() - counts.back();
  counts.pop_back();
  for (int i = 0; i < classes.count() && labelled > 0; ++i) {
    state.set_shares(i, counts[i] / labelled);
  }
  if (labelled == 0) {
    report.add_warnings(absl::StrFormat(
        "no row has a class, so the model may forget its classes; give them in column %s",
        Quoted(classes.name())));
  }
  std::vector<int32_t> each(classes.count());
  std::iota(each.begin(), each.end(), 0);
  std::vector<Column> columns = {classes.Write(each), {.name = "rows", .numbers = counts}};
  columns[0].name = "class";
  (*report.mutable_metrics())["labelled_rows"] = labelled;
  RETURN_IF_ERROR(AddTable("classes", std::move(columns), report));
  return found;
}

}  // namespace

absl::StatusOr<Outline> Outline::Of(const TrainingData& data, const v1::SignalOptions& signal,
                                    const state::Population& stored) {
  if (data.start == nullptr) {
    ASSIGN_OR_RETURN(const network::RowLayout layout,
                     network::RowCoder::LayoutOf({data.table, data.features, signal}));
    return Outline{layout, data.classes()};
  }
  ASSIGN_OR_RETURN(const Population population, Population::Load(stored));
  if (population.classes().count() == 0 && !data.targets.empty()) {
    return InvalidArgument("targets: start_from has no classes; leave them out, or fit afresh");
  }
  return Outline{population.layout(), population.classes().count()};
}

int64_t Outline::Bytes(const Table& table) const {
  return network::ExampleBytes({layout}, table) + 4 * table.rows() * sizeof(int32_t);
}

absl::StatusOr<Lessons> Lessons::Read(const TrainingData& data, const v1::SignalOptions& signal,
                                      state::Population& state, v1::Report& report) {
  ASSIGN_OR_RETURN(std::vector<int32_t> classes,
                   ReadClasses(data, *state.mutable_classes(), report));
  ASSIGN_OR_RETURN(
      network::Examples examples,
      network::ReadExamples({data.table, data.features, signal}, *state.mutable_inputs(), report));
  ASSIGN_OR_RETURN(const auto coder, network::RowCoder::Load(state.inputs().rows()));
  std::vector<std::string> reported;
  ASSIGN_OR_RETURN(const MatchedInputs rows, coder.design().Match(*data.table, reported));
  WidenRanges(rows, state);
  ASSIGN_OR_RETURN(Population population, Population::Load(state));
  population.MarkGaps(rows, 0, rows.rows(), examples.values.data());
  return Lessons{std::move(population), std::move(examples), std::move(classes)};
}

std::vector<int32_t> Lessons::ClassesOf(const autodiff::Shard& shard, double dropout) const {
  std::vector<int32_t> shown(shard.rows.size());
  std::ranges::transform(shard.rows, shown.begin(), [&](int32_t row) {
    return shard.random.Uniform() < dropout ? population.classes().count() : classes[row];
  });
  return shown;
}

}  // namespace leadline::generative
