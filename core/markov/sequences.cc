#include "core/markov/sequences.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/model/schema.h"

namespace leadline::markov {
namespace {

constexpr const char* kUsualSequenceColumn = "sequence";

absl::Status CheckComplete(const Column& column, const char* role) {
  if (column.width() != 1 || column.gaps() > 0) {
    return InvalidArgument("column %s %s, so it needs one value in every row; fill it in",
                           Quoted(column.name), role);
  }
  return absl::OkStatus();
}

// Sequences are numbered as they first appear, and their rows need not be together.
void GatherSequences(const Column& names, Steps& steps) {
  const auto name = [&](Index row) -> double {
    return names.is_text() ? names.codes[row] : names.numbers[row] + 0.0;
  };
  const Index rows = names.rows();
  // Runs of rows with one name.
  std::vector<Index> starts;
  std::vector<Index> owners;
  absl::flat_hash_map<double, Index> numbered;
  for (Index row = 0; row < rows; ++row) {
    if (row == 0 || name(row) != name(row - 1)) {
      starts.push_back(row);
      owners.push_back(numbered.try_emplace(name(row), numbered.size()).first->second);
    }
  }
  starts.push_back(rows);
  if (numbered.size() == owners.size()) {
    steps.starts = std::move(starts);
    return;
  }
  steps.starts.assign(numbered.size() + 1, 0);
  for (size_t run = 0; run < owners.size(); ++run) {
    steps.starts[owners[run] + 1] += starts[run + 1] - starts[run];
  }
  std::partial_sum(steps.starts.begin(), steps.starts.end(), steps.starts.begin());
  std::vector<Index> next = steps.starts;
  steps.rows.resize(rows);
  for (size_t run = 0; run < owners.size(); ++run) {
    for (Index row = starts[run]; row < starts[run + 1]; ++row) {
      steps.rows[next[owners[run]]++] = row;
    }
  }
}

absl::Status SortByTime(const Column& time, Steps& steps, Warnings& warnings) {
  if (time.is_text()) {
    return InvalidArgument("column %s orders the steps, but holds text; give numbers or dates",
                           Quoted(time.name));
  }
  RETURN_IF_ERROR(CheckComplete(time, "orders the steps"));
  if (steps.rows.empty()) {
    steps.rows.resize(steps.count());
    std::iota(steps.rows.begin(), steps.rows.end(), 0);
  }
  const auto moment = [&](int64_t row) { return time.numbers[row]; };
  double shortest = INFINITY;
  double longest = 0;
  for (Index s = 0; s < steps.sequences(); ++s) {
    const std::span rows(&steps.rows[steps.starts[s]], steps.starts[s + 1] - steps.starts[s]);
    if (!std::ranges::is_sorted(rows, {}, moment)) {
      std::ranges::stable_sort(rows, {}, moment);
    }
    for (size_t i = 1; i < rows.size(); ++i) {
      shortest = std::min(shortest, moment(rows[i]) - moment(rows[i - 1]));
      longest = std::max(longest, moment(rows[i]) - moment(rows[i - 1]));
    }
  }
  // Months differ by less, and working days by a long weekend's factor.
  constexpr double kMostUneven = 5;
  if (shortest == 0) {
    warnings.push_back(absl::StrFormat(
        "column %s has the same time twice in one sequence; if the rows are of several, name their "
        "column in the option sequence",
        Quoted(time.name)));
  } else if (longest > kMostUneven * shortest) {
    warnings.push_back(absl::StrFormat(
        "column %s has intervals that differ by a factor of %.3g, but each counts as one step; if "
        "steps were missed, add rows with gaps, or start a new sequence",
        Quoted(time.name), longest / shortest));
  }
  return absl::OkStatus();
}

std::string GapWarning(const std::string& column, int64_t gaps, int64_t rows) {
  return absl::StrFormat(
      "column %s has gaps in %d of %d rows, which count as steps with no reading", Quoted(column),
      gaps, rows);
}

// A few of the values whose labels, from LabelsOf, show them to be unknown.
std::vector<std::string> Unknown(const Column& column, const std::vector<int32_t>& labels,
                                 int32_t symbols) {
  constexpr size_t kEnough = 20;
  std::vector<std::string> unknown;
  absl::flat_hash_set<int32_t> seen;
  for (size_t row = 0; row < labels.size() && unknown.size() < kEnough; ++row) {
    if (labels[row] > symbols && seen.insert(labels[row]).second) {
      unknown.push_back(column.is_text() ? std::string(column.text(row))
                                         : NumberText(column.numbers[row]));
    }
  }
  return unknown;
}

absl::Status CheckOneValue(const Column& column) {
  if (column.width() != 1) {
    return InvalidArgument("column %s has %d values in each row; give each step a row of its own",
                           Quoted(column.name), column.width());
  }
  return CheckMagnitudes(column, kLargestFinite);
}

}  // namespace

Index Steps::SequenceOf(Index step) const {
  return std::ranges::upper_bound(starts, step) - starts.begin() - 1;
}

Steps Steps::Stretches(Index stretches, Index length) const {
  Steps sample;
  sample.numbers.resize(stretches * length, numbers.cols());
  sample.symbols.resize(stretches * length, symbols.cols());
  for (Index i = 0; i < stretches; ++i) {
    const Index begin = i * count() / stretches;
    sample.numbers.middleRows(i * length, length) = numbers.middleRows(begin, length);
    sample.symbols.middleRows(i * length, length) = symbols.middleRows(begin, length);
    for (Index s = SequenceOf(begin) + 1; starts[s] < begin + length; ++s) {
      sample.starts.push_back(i * length + starts[s] - begin);
    }
    sample.starts.push_back((i + 1) * length);
  }
  return sample;
}

absl::Status ForRunsOfSequences(const Steps& steps, const Context& context,
                                absl::FunctionRef<absl::Status(Index first, Index last)> body) {
  constexpr Index kStepsPerRun = 4096;
  std::vector<absl::Status> results(steps.count() / kStepsPerRun + 1);
  ParallelBlocks(steps.count(), kStepsPerRun, [&](Index begin, Index size) {
    const Index first = steps.SequenceOf(begin - 1) + 1;
    const Index last = steps.SequenceOf(begin + size - 1) + 1;
    absl::Status& result = results[begin / kStepsPerRun];
    result = context.Check();
    if (result.ok() && first < last) {
      result = body(first, last);
    }
  });
  const auto failure = std::ranges::find_if_not(results, &absl::Status::ok);
  return failure == results.end() ? absl::OkStatus() : *failure;
}

absl::StatusOr<Layout> Layout::Of(state::SequenceLayout state) {
  Layout layout;
  absl::flat_hash_set<std::string> names;
  for (const v1::ColumnSchema& reading : state.readings()) {
    if (reading.name().empty() || !names.insert(reading.name()).second) {
      return InvalidArgument("each reading needs a name of its own, and %s is not one",
                             Quoted(reading.name()));
    }
    if (!reading.levels().empty()) {
      ASSIGN_OR_RETURN(layout.alphabets_.emplace_back(), SchemaOf({}, reading));
      layout.offsets_.push_back(layout.offsets_.back() + reading.levels_size());
    } else if (reading.type() == v1::COLUMN_TYPE_NUMBER) {
      *layout.gaussians_.Add() = reading;
    } else {
      return InvalidArgument("a reading has neither numbers nor symbols");
    }
  }
  if (names.empty()) {
    return InvalidArgument("it has no readings");
  }
  ASSIGN_OR_RETURN(layout.width_, CountInputs(layout.gaussians_));
  layout.state_ = std::move(state);
  return layout;
}

v1::ModelSchema Layout::Schema() const {
  v1::ModelSchema schema = SchemaOf(state_.readings());
  if (state_.has_time()) {
    *schema.add_inputs() = state_.time();
  }
  return schema;
}

std::string Layout::SequenceColumn() const {
  return state_.sequence().empty() ? kUsualSequenceColumn : state_.sequence();
}

absl::StatusOr<Steps> Layout::Arrange(const Table& table, Warnings& warnings) const {
  Steps steps;
  if (table.rows() == 0) {
    return steps;
  }
  const Column* names = table.Find(SequenceColumn());
  const auto is_names = [&](const auto& reading) { return table.Find(reading.name()) == names; };
  if (names != nullptr && std::ranges::none_of(state_.readings(), is_names)) {
    RETURN_IF_ERROR(CheckComplete(*names, "names the sequences"));
    GatherSequences(*names, steps);
  } else {
    steps.starts.push_back(table.rows());
    if (!state_.sequence().empty() && table.rows() > 1) {
      warnings.push_back(absl::StrFormat("there is no column %s, so the rows count as one sequence",
                                         Quoted(state_.sequence())));
    }
  }
  if (const Column* time = state_.has_time() ? table.Find(state_.time().name()) : nullptr) {
    RETURN_IF_ERROR(SortByTime(*time, steps, warnings));
  }
  return steps;
}

absl::Status Layout::ReadNumbers(const Table& table, Steps& steps, Warnings& warnings) const {
  ASSIGN_OR_RETURN(const auto matched,
                   MatchedInputs::Of(gaussians_, table, kLargestToSquare, warnings));
  const std::vector<InputValues>& inputs = matched.inputs();
  steps.numbers.resize(steps.count(), width_);
  ParallelBlocks(width_, ColumnsPerTask(steps.count()), [&](Index first, Index count) {
    for (Index j = first; j < first + count; ++j) {
      for (Index t = 0; t < steps.count(); ++t) {
        steps.numbers(t, j) = inputs[j].number(steps.row(t));
      }
    }
  });
  for (Index j = 0; j < width_; j += inputs[j].stride) {
    if (inputs[j].gaps > 0) {
      warnings.push_back(GapWarning(inputs[j].schema->name(), inputs[j].gaps, table.rows()));
    }
  }
  return absl::OkStatus();
}

absl::Status Layout::ReadSymbols(const Table& table, Index reading, Steps& steps,
                                 Warnings& warnings) const {
  const v1::ModelSchema& alphabet = alphabets_[reading];
  ASSIGN_OR_RETURN(const Column* column, table.Get(alphabet.targets(0)));
  RETURN_IF_ERROR(CheckOneValue(*column));
  const std::vector<int32_t> labels = LabelsOf(*column, alphabet);
  const int32_t symbols = alphabet.classes_size();
  for (Index t = 0; t < steps.count(); ++t) {
    const int32_t label = labels[steps.row(t)];
    steps.symbols(t, reading) = label < symbols ? offsets_[reading] + label : offsets_.back();
  }
  if (const int64_t gaps = std::ranges::count(labels, symbols); gaps > 0) {
    warnings.push_back(GapWarning(column->name, gaps, table.rows()));
  }
  if (const auto unknown = Unknown(*column, labels, symbols); !unknown.empty()) {
    warnings.push_back(absl::StrFormat(
        "column %s has values that the model does not know, which count as gaps: %s",
        Quoted(column->name), QuotedList(unknown)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Steps> Layout::Read(const Table& table, Warnings& warnings) const {
  ASSIGN_OR_RETURN(Steps steps, Arrange(table, warnings));
  RETURN_IF_ERROR(ReadNumbers(table, steps, warnings));
  steps.symbols.resize(steps.count(), alphabets_.size());
  for (Index reading = 0; reading < steps.symbols.cols(); ++reading) {
    RETURN_IF_ERROR(ReadSymbols(table, reading, steps, warnings));
  }
  return steps;
}

std::vector<Column> Layout::GaussianColumns(const Matrix& values) const {
  std::vector<Column> columns;
  Index first = 0;
  for (const v1::ColumnSchema& reading : gaussians_) {
    Column& column = columns.emplace_back();
    column.name = reading.name();
    column.shape.assign(reading.shape().begin(), reading.shape().end());
    const Index width = column.width();
    column.numbers.resize(width * values.rows());
    Matrix::Map(column.numbers.data(), width, values.rows()) =
        values.middleCols(first, width).transpose();
    first += width;
  }
  return columns;
}

std::vector<const Column*> ReadingsIn(const TrainingData& data, const std::string& sequence) {
  std::vector<const Column*> readings = data.features;
  if (sequence.empty() && readings.size() > 1) {
    std::erase(readings, data.table->Find(kUsualSequenceColumn));
  }
  return readings;
}

state::SequenceLayout StartLayout(const Table& table, const std::string& sequence,
                                  const std::string& time) {
  state::SequenceLayout layout;
  layout.set_sequence(sequence);
  if (!time.empty()) {
    const Column* column = table.Find(time);
    layout.mutable_time()->set_name(time);
    layout.mutable_time()->set_type(column == nullptr ? v1::COLUMN_TYPE_NUMBER : column->type);
  }
  return layout;
}

void WarnOfUnrepeatedSymbols(const Layout& layout, const Steps& steps, Warnings& warnings) {
  // Less than this is more likely a small example than a mistake.
  constexpr size_t kFewestCharacters = 40;
  for (const v1::ModelSchema& alphabet : layout.alphabets()) {
    size_t characters = 0;
    for (const std::string& symbol : alphabet.classes()) {
      characters += symbol.size();
    }
    if (2 * alphabet.classes_size() > steps.count() && characters >= kFewestCharacters) {
      warnings.push_back(absl::StrFormat(
          "column %s has %d different values in %d rows, so little can be learned from it; if each "
          "is a whole sequence, give each step a row, and if they are measurements, group them",
          Quoted(alphabet.targets(0)), alphabet.classes_size(), steps.count()));
    }
  }
}

absl::StatusOr<v1::ColumnSchema> SymbolsIn(const Column& column) {
  RETURN_IF_ERROR(CheckOneValue(column));
  absl::StatusOr<v1::ColumnSchema> symbols = DescribeTarget(column, true);
  if (!symbols.ok()) {
    return InvalidArgument(
        "column %s has more than %d different values, too many for states or symbols; group the "
        "rare ones, or name the other columns in features",
        Quoted(column.name), kMostClasses);
  }
  if (symbols->levels().empty()) {
    return InvalidArgument("column %s has only gaps; give it values", Quoted(column.name));
  }
  return symbols;
}

absl::StatusOr<v1::ColumnSchema> SymbolsNamed(const std::string& name, const Texts& given,
                                              Index count) {
  if (!given.empty() && given.size() != count) {
    return InvalidArgument("there are %d, and the matrix has %d columns; give a name for each",
                           given.size(), count);
  }
  if (count > kMostClasses) {
    return InvalidArgument("there are %d, and the limit is %d; give fewer", count, kMostClasses);
  }
  v1::ColumnSchema symbols;
  symbols.set_name(name);
  bool numeric = true;
  absl::flat_hash_set<std::string> seen;
  for (int i = 0; i < count; ++i) {
    const std::string symbol = given.empty() ? std::to_string(i) : given[i];
    if (symbol.empty() || !seen.insert(symbol).second) {
      return InvalidArgument("%s is empty or repeated; give each its own name", Quoted(symbol));
    }
    const std::optional<double> number = PlainNumber(symbol, '.');
    numeric = numeric && number && NumberText(*number) == symbol;
    symbols.add_levels(symbol);
  }
  symbols.set_type(numeric ? v1::COLUMN_TYPE_NUMBER : v1::COLUMN_TYPE_TEXT);
  return symbols;
}

absl::StatusOr<v1::ColumnSchema> SymbolsCovering(const Column& column, const Texts& given,
                                                 Index count) {
  RETURN_IF_ERROR(CheckOneValue(column));
  ASSIGN_OR_RETURN(v1::ColumnSchema symbols, SymbolsNamed(column.name, given, count));
  ASSIGN_OR_RETURN(const v1::ModelSchema alphabet, SchemaOf({}, symbols));
  if (const auto unknown = Unknown(column, LabelsOf(column, alphabet), count); !unknown.empty()) {
    return InvalidArgument("column %s also holds %s; list every value", Quoted(column.name),
                           QuotedList(unknown));
  }
  return symbols;
}

}  // namespace leadline::markov
