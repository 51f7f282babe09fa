#include "core/generative/population.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/data/decoding.h"

namespace leadline::generative {

absl::StatusOr<Population> Population::Load(const state::Population& state) {
  if (state.inputs().has_sequence()) {
    return absl::DataLossError("its description of the inputs is damaged");
  }
  Population all;
  ASSIGN_OR_RETURN(all.inputs_, network::Inputs::Load(state.inputs()));
  ASSIGN_OR_RETURN(all.classes_, Classes::Load(state.classes()));
  const std::vector<EncodedInput>& inputs = all.inputs_.rows().design().encoder().inputs();
  const int count = inputs.size();
  if (count == 0 || state.lows_size() != count || state.whole_size() != count ||
      !std::ranges::equal(state.lows(), state.highs(), std::less_equal())) {
    return absl::DataLossError("its ranges do not fit its inputs");
  }
  all.ranges_.reserve(count);
  for (int i = 0; i < count; ++i) {
    all.ranges_.push_back({state.lows(i), state.highs(i), state.whole(i)});
  }
  const Index width = all.layout().width();
  all.lows_.assign(width, 0);
  all.highs_.assign(width, 1);
  all.means_.assign(width, 0);
  for (Index value = 0; value < width; ++value) {
    const DesignColumn& column = all.ColumnOf(value);
    if (!column.indicator) {
      const EncodedInput& input = inputs[column.input];
      all.lows_[value] = (all.ranges_[column.input].low - input.centre) / input.scale;
      all.highs_[value] = (all.ranges_[column.input].high - input.centre) / input.scale;
      continue;
    }
    all.means_[value] = column.share;
    if (value == 0 || all.ColumnOf(value - 1).input != column.input) {
      all.categories_.push_back({value, 0});
    }
    ++all.categories_.back().size;
  }
  return all;
}

int64_t Population::Bytes(const state::Population& state) {
  // A range, a value's bounds and mean, and its place among the noises or the categories.
  constexpr int64_t kPerValue = 64;
  return network::Inputs::Bytes(state.inputs()) + 4 * state.classes().SpaceUsedLong() +
         kPerValue * state.inputs().rows().order_size();
}

const DesignColumn& Population::ColumnOf(Index value) const {
  return inputs_.rows().design().columns()[inputs_.rows().state().order(value)];
}

double Population::scale(Index value) const {
  const DesignColumn& column = ColumnOf(value);
  return column.indicator ? 0 : inputs_.rows().design().encoder().inputs()[column.input].scale;
}

Tensor Population::Take(Tape& tape, const network::MatchedRows& rows, Index begin,
                        Index count) const {
  const Tensor values = inputs_.Take(tape, rows, begin, count).values;
  MarkGaps(*rows.columns, begin, count, values.values());
  return values;
}

void Population::MarkGaps(const MatchedInputs& rows, Index begin, Index count,
                          float* values) const {
  const Index width = layout().width();
  for (Index value = 0; value < width; ++value) {
    const InputValues& input = rows.inputs()[ColumnOf(value).input];
    for (Index row = 0; row < count && input.gaps > 0 && !input.categorical(); ++row) {
      if (std::isnan(input.number(begin + row))) {
        values[row * width + value] = NAN;
      }
    }
  }
  for (const Run& category : categories_) {
    const InputValues& input = rows.inputs()[ColumnOf(category.begin).input];
    for (Index row = 0; row < count; ++row) {
      if (input.categories[begin + row] >= category.size) {
        std::fill_n(values + row * width + category.begin, category.size, NAN);
      }
    }
  }
}

Tensor Population::Filled(Tape& tape, const Tensor& values) const {
  const Tensor filled = tape.Constant(values.rows, values.columns);
  for (Index row = 0; row < values.rows; ++row) {
    std::transform(means_.begin(), means_.end(), values.row(row), filled.row(row),
                   [](float mean, float value) { return std::isnan(value) ? mean : value; });
  }
  return filled;
}

void Population::Confine(float* values) const {
  for (size_t i = 0; i < lows_.size(); ++i) {
    values[i] = std::min(std::max(values[i], lows_[i]), highs_[i]);
  }
}

Matrix Population::Decode(const Tensor& values) const {
  Matrix rows = inputs_.rows().Decode(values.values(), values.rows);
  for (Index i = 0; i < rows.cols(); ++i) {
    if (inputs_.rows().design().encoder().inputs()[i].categorical) {
      continue;
    }
    const Range& range = ranges_[i];
    for (double& number : rows.col(i)) {
      // Adding 0 turns -0 into 0.
      number =
          std::clamp(range.whole ? std::nearbyint(number) : number, range.low, range.high) + 0.0;
    }
  }
  return rows;
}

absl::StatusOr<std::vector<Column>> Population::Make(
    const Table& given, Index count, bool fills_classes, const network::Footprint& footprint,
    const Context& context, absl::FunctionRef<Tensor(Tape&, const Order&)> make) const {
  const int32_t none = classes_.count();
  std::vector<int32_t> asked(std::max<Index>(given.rows(), 1), none);
  if (const Column* labels = none > 0 && given.rows() > 0 ? given.Find(classes_.name()) : nullptr) {
    ASSIGN_OR_RETURN(asked, classes_.Read(*labels));
  }
  std::vector<int32_t> classes(asked.size() * count);
  Random of_classes = context.Stream("classes");
  for (size_t row = 0; row < classes.size(); ++row) {
    const int32_t own = asked[row / count];
    classes[row] = own == none && none > 0 && fills_classes ? classes_.Draw(of_classes) : own;
  }
  Matrix rows(classes.size(), ranges_.size());
  RETURN_IF_ERROR(
      footprint.ForShards(rows.rows(), context, [&](Tape& tape, Index begin, Index size) {
        Random random = context.Stream("rows", begin);
        rows.middleRows(begin, size) =
            Decode(make(tape, {begin, std::span(classes).subspan(begin, size), random}));
      }));
  std::vector<Column> columns = ColumnsOfInputs(inputs_.rows().inputs(), rows);
  if (std::ranges::count(classes, none) == 0) {
    columns.push_back(classes_.Write(classes));
  }
  return columns;
}

double Population::Numbers(const Table& given, Index count) const {
  return (ranges_.size() + 1.0) * count * std::max<int64_t>(given.rows(), 1);
}

double MeanSquaredError(const float* values, const float* estimates, Index width) {
  double sum = 0;
  Index known = 0;
  for (Index i = 0; i < width; ++i) {
    if (!std::isnan(values[i])) {
      const double error = static_cast<double>(values[i]) - estimates[i];
      sum += error * error;
      ++known;
    }
  }
  return sum / std::max<Index>(known, 1);
}

}  // namespace leadline::generative
