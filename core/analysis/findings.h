// The tables in which studies report.
#pragma once

#include <string>
#include <vector>

#include "core/data/table.h"
#include "core/model/query.h"

namespace leadline::analysis {

Column TextColumn(std::string name, const std::vector<std::string>& texts);
inline Column NumberColumn(std::string name, std::vector<double> numbers) {
  return {.name = std::move(name), .numbers = std::move(numbers)};
}

// The columns must have one length, and distinct names.
v1::Table Tabulate(std::vector<Column> columns);
// The same with the rows in falling order of one column's numbers, and its gaps last.
v1::Table TabulateByRank(std::vector<Column> columns, int by);

// The mean of some numbers and their deviation about it, over count - 1. Gaps are left out, and
// what too few numbers leave undefined is NaN.
struct Summary {
  double mean;
  double deviation;
  int count;

  static Summary Of(std::span<const double> numbers);
};

// The weighted mean of the numbers' sizes, leaving out gaps; NaN if nothing is left.
double MeanSize(std::span<const double> numbers, std::span<const double> weights);

template <typename Response>
void AddWarnings(const std::vector<std::string>& warnings, Response& response) {
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  LimitWarnings(*response.mutable_warnings());
}

}  // namespace leadline::analysis
