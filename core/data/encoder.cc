#include "core/data/encoder.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/column_types.h"

namespace leadline {
namespace {

// Squares, and the reciprocals of squares, of numbers in this range are far from overflow.
constexpr double kLargest = 1e100;
constexpr double kSmallest = 1e-100;
// Numbers that differ by less than this share of their size differ only by rounding.
constexpr double kRounding = 1e-15;

// A column for each row of the table.
Eigen::Map<const Matrix> Tensors(const Column& column) {
  return {column.numbers.data(), column.width(), column.rows()};
}

void WarnOfValuesHeldAsText(const Column& column, std::vector<std::string>& warnings) {
  // Fewer than this are plausibly labels.
  constexpr int kMany = 10;
  const auto warn = [&](const char* kind, auto is_one) {
    const auto count = std::ranges::count_if(column.levels, is_one);
    if (count >= kMany && 2 * count > column.levels.size()) {
      warnings.push_back(absl::StrFormat(
          "column %s was given as text, so its %d different %s count as unrelated categories",
          Quoted(column.name), count, kind));
    }
  };
  warn("numbers", IsPlainNumber);
  warn("dates", [](const std::string& level) { return DateReading::Of(level).is_date(); });
}

// Dates may come back as text, in any spelling that has only one meaning, or as digits.
absl::StatusOr<Column> AsDates(Column column) {
  if (!column.is_text()) {
    if (!ReadDigitsAsDates(column) && column.gaps() < column.rows()) {
      return InvalidArgument("column %s holds numbers, but needs dates; write 2024-01-31",
                             Quoted(column.name));
    }
    return column;
  }
  std::vector<double> seconds;
  for (const std::string& level : column.levels) {
    const DateReading date = DateReading::Of(level);
    const double value = date.day_first.value_or(date.month_first.value_or(NAN));
    if (date.month_first.value_or(value) != value && !IsGapAmongNumbers(level)) {
      return InvalidArgument("column %s needs dates, and %s is not clearly one; write 2024-01-31",
                             Quoted(column.name), Quoted(level));
    }
    seconds.push_back(value);
  }
  Column dates{.name = column.name, .type = v1::COLUMN_TYPE_DATE};
  for (const int32_t code : column.codes) {
    dates.numbers.push_back(code == Column::kGap ? NAN : seconds[code]);
  }
  return dates;
}

// Labels such as "1" and "2" may come back as numbers. They take the known label's spelling.
Column AsLabels(const Column& column, const v1::ColumnSchema& schema) {
  absl::flat_hash_map<double, std::string> spellings;
  for (const std::string& level : schema.levels()) {
    if (const std::optional<double> number = PlainNumber(level, '.')) {
      spellings.emplace(*number, level);
    }
  }
  TextColumnBuilder builder;
  for (const double number : column.numbers) {
    builder.Add(
        std::isnan(number) ? "" : spellings.try_emplace(number, NumberText(number)).first->second);
  }
  return std::move(builder).Build(column.name);
}

void EncodeCategories(const Column& column, const v1::ColumnSchema& schema, MatrixView out,
                      std::vector<std::string>& warnings) {
  const auto& known = schema.levels();
  const int gap = known.size();
  bool has_gaps = column.gaps() > 0;
  std::vector<std::string> unseen;
  std::vector<double> indexes;
  for (const std::string& level : column.levels) {
    const auto found = std::lower_bound(known.begin(), known.end(), level);
    if (found != known.end() && *found == level) {
      indexes.push_back(found - known.begin());
    } else if (IsGapAmongLabels(level)) {
      has_gaps = true;
      indexes.push_back(gap);
    } else {
      unseen.push_back(level);
      indexes.push_back(gap + unseen.size());
    }
  }
  for (Index row = 0; row < out.rows(); ++row) {
    out(row, 0) = column.codes[row] == Column::kGap ? gap : indexes[column.codes[row]];
  }
  if (has_gaps) {
    warnings.push_back(absl::StrFormat("column %s has gaps, which count as a category of their own",
                                       Quoted(column.name)));
  }
  if (!unseen.empty()) {
    warnings.push_back(absl::StrFormat(
        "column %s has categories that the model was not fitted on, which count as new ones: %s",
        Quoted(column.name), QuotedList(unseen)));
  }
}

absl::Status EncodeNumbers(const Column& column, const EncodedInput* inputs, MatrixView out,
                           std::vector<std::string>& warnings) {
  if (!column.levels.empty()) {
    const auto word = std::find_if_not(column.levels.begin(), column.levels.end(), IsPlainNumber);
    return InvalidArgument("column %s holds text such as %s, but the model needs numbers there",
                           Quoted(column.name),
                           Quoted(word == column.levels.end() ? column.levels[0] : *word));
  }
  RETURN_IF_ERROR(CheckMagnitudes(column));
  for (Index k = 0; k < out.cols(); ++k) {
    for (Index row = 0; row < out.rows(); ++row) {
      const double value = column.is_text() ? NAN : column.numbers[row * out.cols() + k];
      out(row, k) = std::isnan(value) ? 0 : (value - inputs[k].centre) / inputs[k].scale;
    }
  }
  if (const int64_t gaps = column.gaps(); gaps > 0) {
    warnings.push_back(
        absl::StrFormat("column %s has gaps in %d of %d rows; its training mean stands in",
                        Quoted(column.name), gaps, column.rows()));
  }
  return absl::OkStatus();
}

}  // namespace

Spread Spread::Of(const Eigen::Ref<const Vector, 0, Eigen::InnerStride<>>& numbers) {
  // Welford's updates, which lose nothing to a large offset.
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const double value : numbers) {
    if (!std::isnan(value)) {
      const double before = value - mean;
      mean += before / ++count;
      squares += before * (value - mean);
    }
  }
  const double deviation = std::sqrt(squares / std::max(count, 1.0));
  if (deviation > std::max(kRounding * std::abs(mean), kSmallest)) {
    return {mean, deviation, false};
  }
  return {mean, std::abs(mean) > kSmallest ? std::abs(mean) : 1, true};
}

absl::Status CheckMagnitudes(const Column& column) {
  const auto wild = std::find_if(column.numbers.begin(), column.numbers.end(),
                                 [](double value) { return std::abs(value) > kLargest; });
  if (wild == column.numbers.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "column %s, row %d: %s is too large; give a finite number within ±%g, or a gap",
      Quoted(column.name), (wild - column.numbers.begin()) / column.width() + 1, NumberText(*wild),
      kLargest);
}

absl::StatusOr<Encoder> Encoder::Fit(const std::vector<const Column*>& features,
                                     std::vector<std::string>& warnings) {
  state::Encoder state;
  for (const Column* column : features) {
    RETURN_IF_ERROR(CheckMagnitudes(*column));
    v1::ColumnSchema& schema = *state.add_inputs();
    schema.set_name(column->name);
    schema.set_type(column->type);
    schema.mutable_shape()->Add(column->shape.begin(), column->shape.end());
    schema.mutable_levels()->Add(column->levels.begin(), column->levels.end());
    std::sort(schema.mutable_levels()->begin(), schema.mutable_levels()->end());
    WarnOfValuesHeldAsText(*column, warnings);
    bool constant = column->levels.size() <= 1;
    for (Index k = 0; k < column->width(); ++k) {
      const Spread spread =
          column->is_text() ? Spread() : Spread::Of(Tensors(*column).row(k).transpose());
      state.add_centres(spread.centre);
      state.add_scales(spread.scale);
      constant = constant && spread.constant;
    }
    if (constant && column->rows() > 1) {
      warnings.push_back(absl::StrFormat("column %s is constant, so its effect cannot be learned",
                                         Quoted(column->name)));
    }
  }
  return Load(std::move(state));
}

absl::StatusOr<Encoder> Encoder::Load(state::Encoder state) {
  absl::Status damaged = absl::DataLossError("its description of the inputs is damaged");
  Encoder encoder;
  for (const v1::ColumnSchema& schema : state.inputs()) {
    const bool categorical = schema.type() == v1::COLUMN_TYPE_TEXT;
    double width = 1;
    for (const int32_t size : schema.shape()) {
      width *= categorical ? 0 : std::max(size, 0);
    }
    if (!(width >= 1) ||
        encoder.inputs_.size() + width > std::min(state.centres_size(), state.scales_size()) ||
        !std::is_sorted(schema.levels().begin(), schema.levels().end())) {
      return damaged;
    }
    for (int k = 0; k < width; ++k) {
      const double centre = state.centres(encoder.inputs_.size());
      const double scale = state.scales(encoder.inputs_.size());
      if (!std::isfinite(centre) || !std::isfinite(scale) || scale <= 0) {
        return damaged;
      }
      encoder.inputs_.push_back({schema.name(), categorical, centre, scale});
    }
  }
  encoder.state_ = std::move(state);
  return encoder;
}

absl::StatusOr<Matrix> Encoder::Encode(const Table& table,
                                       std::vector<std::string>& warnings) const {
  std::vector<const Column*> columns;
  absl::flat_hash_set<const Column*> taken;
  for (const v1::ColumnSchema& schema : state_.inputs()) {
    ASSIGN_OR_RETURN(const Column* column, table.Get(schema.name()));
    if (!taken.insert(column).second) {
      return InvalidArgument("column %s could be either of two inputs; give both their exact names",
                             Quoted(column->name));
    }
    const Column expected{.shape = {schema.shape().begin(), schema.shape().end()}};
    if (column->width() != expected.width() && table.rows() > 0) {
      return InvalidArgument("column %s has %d values in each row, but the model needs %d",
                             Quoted(column->name), column->width(), expected.width());
    }
    columns.push_back(column);
  }
  Matrix encoded(table.rows(), inputs_.size());
  Index first = 0;
  for (int i = 0; i < columns.size() && table.rows() > 0; ++i) {
    const Column& column = *columns[i];
    const auto out = encoded.middleCols(first, column.width());
    const v1::ColumnType wanted = state_.inputs(i).type();
    if (column.type == v1::COLUMN_TYPE_DATE && wanted != v1::COLUMN_TYPE_DATE) {
      return InvalidArgument("column %s holds dates, but the model was fitted on %s there",
                             Quoted(column.name), inputs_[first].categorical ? "text" : "numbers");
    }
    if (column.type != wanted && wanted == v1::COLUMN_TYPE_DATE) {
      ASSIGN_OR_RETURN(const Column dates, AsDates(column));
      RETURN_IF_ERROR(EncodeNumbers(dates, &inputs_[first], out, warnings));
    } else if (!inputs_[first].categorical) {
      RETURN_IF_ERROR(EncodeNumbers(column, &inputs_[first], out, warnings));
    } else if (column.is_text()) {
      EncodeCategories(column, state_.inputs(i), out, warnings);
    } else {
      EncodeCategories(AsLabels(column, state_.inputs(i)), state_.inputs(i), out, warnings);
    }
    first += column.width();
  }
  return encoded;
}

}  // namespace leadline
