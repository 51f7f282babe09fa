#include "core/data/inputs.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/column_types.h"

namespace leadline {
namespace {

// Returns whether it warned.
bool WarnOfValuesHeldAsText(const Column& column, std::vector<std::string>& warnings) {
  // Fewer than this are plausibly labels.
  constexpr int kMany = 10;
  const auto warn = [&](const char* kind, auto is_one) {
    const auto count = std::ranges::count_if(column.levels, is_one);
    const bool most = count >= kMany && 2 * count > column.levels.size();
    if (most) {
      warnings.push_back(absl::StrFormat(
          "column %s was given as text, so its %d different %s count as unrelated categories",
          Quoted(column.name), count, kind));
    }
    return most;
  };
  return warn("numbers", IsPlainNumber) ||
         warn("dates", [](const std::string& level) { return DateReading::Of(level).is_date(); });
}

void WarnOfIdentifiers(const Column& column, std::vector<std::string>& warnings) {
  // A small experiment may well try each category once.
  constexpr int64_t kFewest = 20;
  const int64_t distinct = std::ssize(column.levels);
  const int64_t present = column.rows() - column.gaps();
  if (distinct >= kFewest && 10 * distinct > 9 * present) {
    warnings.push_back(absl::StrFormat(
        "column %s has %d different texts in %d rows, like an ID, so it says nothing of new rows; "
        "name the other columns in features",
        Quoted(column.name), distinct, present));
  }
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

// Labels such as "2" and "True" may come back as numbers. They take the known label's spelling.
Column AsLabels(const Column& column, const v1::ColumnSchema& schema) {
  absl::flat_hash_map<double, int32_t> codes;
  Column labels{.name = column.name, .type = v1::COLUMN_TYPE_TEXT};
  for (const std::string& level : schema.levels()) {
    const std::optional<double> number =
        IsPlainNumber(level) ? PlainNumber(level, '.') : TruthValue(level);
    if (number && codes.emplace(*number, labels.levels.size()).second) {
      labels.levels.push_back(level);
    }
  }
  labels.codes.reserve(column.numbers.size());
  for (const double number : column.numbers) {
    if (std::isnan(number)) {
      labels.codes.push_back(Column::kGap);
      continue;
    }
    const auto [entry, fresh] = codes.emplace(number, labels.levels.size());
    if (fresh) {
      labels.levels.push_back(NumberText(number));
    }
    labels.codes.push_back(entry->second);
  }
  return labels;
}

Index SchemaWidth(const v1::ColumnSchema& schema) {
  Index width = 1;
  for (const int32_t size : schema.shape()) {
    width *= size;
  }
  return width;
}

// How many numbers are gaps or are over `largest`. The compiler vectorises it.
int64_t CountUnusual(const std::vector<double>& numbers, double largest) {
  int64_t count = 0;
  for (const double number : numbers) {
    count += std::abs(number) <= largest ? 0 : 1;
  }
  return count;
}

// What matching one column found.
struct Finding {
  absl::Status status;
  InputValues values;
  std::vector<std::string> unseen;
};

// Points `finding` at the column's values, which go in `converted` if they are of another type.
absl::Status MatchColumn(const Column& column, const v1::ColumnSchema& schema, double largest,
                         Column& converted, Finding& finding) {
  const v1::ColumnType wanted = schema.type();
  if (column.width() != SchemaWidth(schema)) {
    return InvalidArgument("column %s has %d values in each row, but the model needs %d",
                           Quoted(column.name), column.width(), SchemaWidth(schema));
  }
  if (column.type == v1::COLUMN_TYPE_DATE && wanted != v1::COLUMN_TYPE_DATE) {
    return InvalidArgument("column %s holds dates, but the model was fitted on %s there",
                           Quoted(column.name),
                           wanted == v1::COLUMN_TYPE_TEXT ? "text" : "numbers");
  }
  if (wanted == v1::COLUMN_TYPE_TEXT) {
    converted.codes = CategoriesOf(column, schema, finding.unseen);
    finding.values.categories = converted.codes.data();
    finding.values.gaps = std::ranges::count(converted.codes, schema.levels_size());
    return absl::OkStatus();
  }
  const Column* numbers = &converted;
  if (wanted == v1::COLUMN_TYPE_DATE && column.type != wanted) {
    ASSIGN_OR_RETURN(converted, AsDates(column));
  } else if (!column.levels.empty()) {
    const auto word = std::ranges::find_if_not(column.levels, IsPlainNumber);
    return InvalidArgument("column %s holds text such as %s, but the model needs numbers there",
                           Quoted(column.name),
                           Quoted(word == column.levels.end() ? column.levels[0] : *word));
  } else if (column.is_text()) {
    converted.numbers.assign(column.rows(), NAN);
  } else {
    numbers = &column;
  }
  finding.values.numbers = numbers->numbers.data();
  if (CountUnusual(numbers->numbers, largest) > 0) {
    RETURN_IF_ERROR(CheckMagnitudes(*numbers, largest));
    finding.values.gaps = numbers->gaps();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckMagnitudes(const Column& column, double largest) {
  const auto wild =
      std::ranges::find_if(column.numbers, [&](double value) { return std::abs(value) > largest; });
  if (wild == column.numbers.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "column %s, row %d: %s is too large; give a finite number within ±%g, or a gap",
      Quoted(column.name), (wild - column.numbers.begin()) / column.width() + 1, NumberText(*wild),
      largest);
}

InputSchemas DescribeInputs(const std::vector<const Column*>& features,
                            std::vector<std::string>& warnings) {
  InputSchemas schemas;
  for (const Column* column : features) {
    v1::ColumnSchema& schema = *schemas.Add();
    schema.set_name(column->name);
    schema.set_type(column->type);
    schema.mutable_shape()->Add(column->shape.begin(), column->shape.end());
    if (column->is_text()) {
      schema.mutable_levels()->Add(column->levels.begin(), column->levels.end());
      std::sort(schema.mutable_levels()->begin(), schema.mutable_levels()->end());
      schema.set_gaps(column->gaps());
      if (!WarnOfValuesHeldAsText(*column, warnings)) {
        WarnOfIdentifiers(*column, warnings);
      }
    }
  }
  return schemas;
}

absl::StatusOr<Index> CountInputs(const InputSchemas& schemas) {
  constexpr double kMostInputs = 1e8;
  double count = 0;
  absl::flat_hash_set<std::string> names;
  for (const v1::ColumnSchema& schema : schemas) {
    double width = 1;
    for (const int32_t size : schema.shape()) {
      width *= schema.type() == v1::COLUMN_TYPE_TEXT ? 0 : std::max(size, 0);
    }
    count += width;
    const bool sized = width >= 1 && count <= kMostInputs;
    if (!sized || !names.insert(schema.name()).second ||
        !std::is_sorted(schema.levels().begin(), schema.levels().end())) {
      return absl::DataLossError("its description of the inputs is damaged");
    }
  }
  return static_cast<Index>(count);
}

std::vector<int32_t> CategoriesOf(const Column& column, const v1::ColumnSchema& schema,
                                  std::vector<std::string>& unseen) {
  if (!column.is_text()) {
    return CategoriesOf(AsLabels(column, schema), schema, unseen);
  }
  const auto& known = schema.levels();
  const int32_t gap = known.size();
  std::vector<int32_t> indexes;
  for (const std::string& level : column.levels) {
    const auto found = std::lower_bound(known.begin(), known.end(), level);
    if (found != known.end() && *found == level) {
      indexes.push_back(found - known.begin());
    } else if (IsGapAmongLabels(level)) {
      indexes.push_back(gap);
    } else {
      unseen.push_back(level);
      indexes.push_back(gap + unseen.size());
    }
  }
  std::vector<int32_t> categories(column.codes.size());
  std::ranges::transform(column.codes, categories.begin(),
                         [&](int32_t code) { return code == Column::kGap ? gap : indexes[code]; });
  return categories;
}

absl::StatusOr<MatchedInputs> MatchedInputs::Of(const InputSchemas& schemas, const Table& table,
                                                double largest,
                                                std::vector<std::string>& warnings) {
  std::vector<const Column*> columns;
  columns.reserve(schemas.size());
  std::vector<bool> taken(table.columns().size());
  for (const v1::ColumnSchema& schema : schemas) {
    ASSIGN_OR_RETURN(const Column* column, table.Get(schema.name()));
    const size_t place = column - table.columns().data();
    if (taken[place]) {
      return InvalidArgument("column %s could be either of two inputs; give both their exact names",
                             Quoted(column->name));
    }
    taken[place] = true;
    columns.push_back(column);
  }
  MatchedInputs matched;
  matched.inputs_.reserve(columns.size());
  matched.rows_ = table.rows();
  matched.converted_.resize(columns.size());
  std::vector<Finding> findings(columns.size());
  if (table.rows() > 0) {
    ParallelBlocks(columns.size(), ColumnsPerTask(table.rows()), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        findings[i].status =
            MatchColumn(*columns[i], schemas[i], largest, matched.converted_[i], findings[i]);
      }
    });
  }
  for (int i = 0; i < schemas.size(); ++i) {
    Finding& finding = findings[i];
    RETURN_IF_ERROR(finding.status);
    if (!finding.unseen.empty()) {
      warnings.push_back(absl::StrFormat(
          "column %s has categories that the model was not fitted on, which count as new ones: %s",
          Quoted(columns[i]->name), QuotedList(finding.unseen)));
    }
    finding.values.schema = &schemas[i];
    finding.values.stride = SchemaWidth(schemas[i]);
    for (Index k = 0; k < finding.values.stride; ++k) {
      InputValues& values = matched.inputs_.emplace_back(finding.values);
      values.numbers += values.numbers == nullptr ? 0 : k;
    }
  }
  return matched;
}

}  // namespace leadline
