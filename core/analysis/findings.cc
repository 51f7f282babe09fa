#include "core/analysis/findings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/data/table_proto.h"

namespace leadline::analysis {

Column TextColumn(std::string name, const std::vector<std::string>& texts) {
  TextColumnBuilder builder;
  for (const std::string& text : texts) {
    builder.Add(text);
  }
  return std::move(builder).Build(std::move(name));
}

v1::Table Tabulate(std::vector<Column> columns) {
  return TableToProto(Table::Of(std::move(columns)).value());
}

v1::Table TabulateByRank(std::vector<Column> columns, int by) {
  const std::vector<double>& keys = columns[by].numbers;
  std::vector<int64_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t i) { return std::isnan(keys[i]) ? -INFINITY : keys[i]; });
  for (Column& column : columns) {
    column = column.Take(order);
  }
  return Tabulate(std::move(columns));
}

Summary Summary::Of(std::span<const double> numbers) {
  int count = 0;
  double mean = 0;
  double squares = 0;
  for (const double number : numbers) {
    if (!std::isnan(number)) {
      const double shift = number - mean;
      mean += shift / ++count;
      squares += shift * (number - mean);
    }
  }
  return {count > 0 ? mean : NAN, count > 1 ? std::sqrt(squares / (count - 1)) : NAN, count};
}

double MeanSize(std::span<const double> numbers, std::span<const double> weights) {
  double sum = 0;
  double weight = 0;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isnan(numbers[i])) {
      sum += weights[i] * std::abs(numbers[i]);
      weight += weights[i];
    }
  }
  return weight > 0 ? sum / weight : NAN;
}

}  // namespace leadline::analysis
