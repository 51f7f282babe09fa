#include "core/markov/hmm_plan.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace leadline::markov {
namespace {

using Options = v1::HmmOptions;

// Such as flips given as 0 and 1, on which Gaussian states would collapse.
bool RepeatsFewWholeNumbers(const Column& column) {
  constexpr size_t kMostValues = 10;
  constexpr size_t kLeastRepeats = 3;
  std::vector<double> values;
  for (const double number : column.numbers) {
    if (!std::isnan(number) && std::ranges::count(values, number) == 0) {
      values.push_back(number);
      if (number != std::floor(number) || values.size() > kMostValues) {
        return false;
      }
    }
  }
  return column.numbers.size() >= kLeastRepeats * values.size();
}

bool IsCategorical(const Column& column, const Options& options) {
  if (column.gaps() == column.rows()) {
    return false;
  }
  if (column.is_text() || options.numbers() != "auto") {
    return column.is_text() || options.numbers() == "categorical";
  }
  const bool gaussians = !options.means().empty() || !options.variances().empty();
  const bool symbols = !options.emissions().empty() || !options.symbols().empty();
  if (column.width() != 1 || (gaussians && !symbols)) {
    return false;
  }
  return RepeatsFewWholeNumbers(column);
}

absl::StatusOr<Index> CountStates(const Options& options) {
  Index states = options.states();
  if (!options.transitions().empty()) {
    ASSIGN_OR_RETURN(states, StatesOf(options.transitions(), kMostHiddenStates));
    if (options.has_states() && options.states() != states) {
      return InvalidArgument("option states: it is %d, but transitions has %d rows; leave it out",
                             options.states(), states);
    }
  }
  const bool gives_rows = options.initial_size() + options.emissions_size() + options.means_size() +
                              options.variances_size() >
                          0;
  if (states == 0 && gives_rows) {
    return InvalidArgument("option states: give it, or transitions, with the other parameters");
  }
  return states;
}

// How many columns a given matrix has.
absl::StatusOr<Index> ColumnsOf(const char* option, const NumberList& list, Index states) {
  if (list.size() % std::max<Index>(states, 1) != 0) {
    return InvalidArgument(
        "option %s: there are %d numbers; give as many for each of the %d states", option,
        list.size(), states);
  }
  return list.size() / std::max<Index>(states, 1);
}

absl::Status NameReadings(const Options& options, Index states, state::SequenceLayout& layout) {
  ASSIGN_OR_RETURN(const Index symbols, ColumnsOf("emissions", options.emissions(), states));
  ASSIGN_OR_RETURN(const Index width, ColumnsOf("means", options.means(), states));
  if (options.transitions().empty() || symbols + width == 0 ||
      (width > 0 && options.variances().empty())) {
    return InvalidArgument(
        "there is no data; give some, or give transitions with emissions, or with means and "
        "variances");
  }
  const Index readings = std::min<Index>(symbols, 1) + width;
  if (width > kMostGaussians) {
    return InvalidArgument("option means: it has %d columns; give up to %d", width, kMostGaussians);
  }
  if (!options.columns().empty() && options.columns_size() != readings) {
    return InvalidArgument("option columns: there are %d names; give one for each of %d readings",
                           options.columns_size(), readings);
  }
  for (int i = 0; i < readings; ++i) {
    v1::ColumnSchema& reading = *layout.add_readings();
    reading.set_name(options.columns().empty() ? absl::StrFormat("x%d", i) : options.columns(i));
    reading.set_type(v1::COLUMN_TYPE_NUMBER);
  }
  if (symbols > 0 || !options.symbols().empty()) {
    const auto named = SymbolsNamed(layout.readings(0).name(), options.symbols(), symbols);
    RETURN_IF_ERROR(Within("option symbols", named.status()));
    *layout.mutable_readings(0) = *named;
  }
  return absl::OkStatus();
}

// `count` is how many symbols the options speak of, if any.
absl::StatusOr<v1::ColumnSchema> DescribeSymbols(const Column& column, const Options& options,
                                                 Index count) {
  ASSIGN_OR_RETURN(v1::ColumnSchema found, SymbolsIn(column));
  if (options.symbols().empty() && (count == 0 || count == found.levels_size())) {
    return found;
  }
  auto named = SymbolsCovering(column, options.symbols(), count);
  return named.ok() ? std::move(named) : Within("option symbols", named.status());
}

absl::Status FindReadings(const TrainingData& data, const Options& options, Index states,
                          state::SequenceLayout& layout) {
  if (!options.columns().empty()) {
    return InvalidArgument("option columns: it is for a model without data; use features");
  }
  ASSIGN_OR_RETURN(Index symbols, ColumnsOf("emissions", options.emissions(), states));
  symbols = symbols > 0 ? symbols : options.symbols_size();
  const std::vector<const Column*> columns = ReadingsIn(data, options.sequence());
  std::vector<bool> categorical;
  categorical.reserve(columns.size());
  for (const Column* column : columns) {
    if (column->type == v1::COLUMN_TYPE_DATE) {
      return InvalidArgument(
          "column %s holds dates, which are no readings; name it in the option time",
          Quoted(column->name));
    }
    categorical.push_back(IsCategorical(*column, options) || (symbols > 0 && columns.size() == 1));
  }
  if (const auto count = std::count(categorical.begin(), categorical.end(), true);
      symbols > 0 && count != 1) {
    return InvalidArgument("option %s: it is for one categorical reading, and the data has %d",
                           options.emissions().empty() ? "symbols" : "emissions", count);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    v1::ColumnSchema& reading = *layout.add_readings();
    if (categorical[i]) {
      ASSIGN_OR_RETURN(reading, DescribeSymbols(*columns[i], options, symbols));
    } else {
      reading.set_name(columns[i]->name);
      reading.set_type(v1::COLUMN_TYPE_NUMBER);
      reading.mutable_shape()->Add(columns[i]->shape.begin(), columns[i]->shape.end());
    }
  }
  return absl::OkStatus();
}

absl::Status ReadGaussians(const Options& options, Index states, Index width, Hmm& given) {
  const auto read = [&](const std::string& option, const NumberList& list, Index columns,
                        Matrix& matrix) {
    absl::StatusOr<Matrix> found =
        list.empty() ? Matrix(states, 0) : Unlisted(list, states, columns);
    RETURN_IF_ERROR(Within("option " + option, found.status()));
    matrix = *std::move(found);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(read("means", options.means(), width, given.means));
  RETURN_IF_ERROR(
      read("variances", options.variances(), given.full ? width * width : width, given.spreads));
  if (options.variances().empty()) {
    return absl::OkStatus();
  }
  const Hmm trial = {{Vector::Zero(states), {}},
                     Matrix(states, 0),
                     Matrix::Zero(states, width),
                     given.spreads,
                     given.full};
  return Within("option variances", Emissions::Of(trial).status());
}

}  // namespace

absl::StatusOr<HmmPlan> HmmPlan::Of(const TrainingData& data, const Options& options) {
  HmmPlan plan;
  ASSIGN_OR_RETURN(plan.states, CountStates(options));
  const Index states = plan.states;
  state::SequenceLayout columns = StartLayout(*data.table, options.sequence(), options.time());
  RETURN_IF_ERROR(data.features.empty() ? NameReadings(options, states, columns)
                                        : FindReadings(data, options, states, columns));
  absl::StatusOr<Layout> layout = Layout::Of(std::move(columns));
  RETURN_IF_ERROR(Within("option columns", layout.status()));
  plan.layout = *std::move(layout);

  Hmm& given = plan.given;
  given.full = options.covariance() == "full";
  RETURN_IF_ERROR(CheckSize(plan.layout, given.full));
  if (!options.initial().empty()) {
    ASSIGN_OR_RETURN(const Matrix initial, GivenChances("initial", options.initial(), 1, states));
    given.chain.initial = initial.transpose();
  } else if (data.features.empty()) {
    given.chain.initial = Vector::Constant(states, 1.0 / states);
  }
  if (!options.transitions().empty()) {
    ASSIGN_OR_RETURN(given.chain.transitions,
                     GivenChances("transitions", options.transitions(), states, states));
  }
  given.symbols.resize(states, 0);
  if (!options.emissions().empty()) {
    ASSIGN_OR_RETURN(given.symbols, GivenChances("emissions", options.emissions(), states,
                                                 plan.layout.offsets().back()));
  }
  RETURN_IF_ERROR(ReadGaussians(options, states, plan.layout.width(), given));
  return plan;
}

}  // namespace leadline::markov
