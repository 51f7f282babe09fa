#include "core/physics/measurements.h"

#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline::physics {

std::vector<std::string> ReadingColumns(const TrainingData& data) {
  const std::vector<const Column*>& columns = data.targets.empty() ? data.features : data.targets;
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  return names;
}

InputSchemas InputsOf(const Domain& domain) {
  InputSchemas inputs;
  for (const std::string& name : domain.names) {
    v1::ColumnSchema& input = *inputs.Add();
    input.set_name(name);
    input.set_type(v1::COLUMN_TYPE_NUMBER);
  }
  return inputs;
}

absl::StatusOr<Matrix> CoordinatesIn(const Table& table, const Domain& domain) {
  const InputSchemas inputs = InputsOf(domain);
  std::vector<std::string> no_categories;
  ASSIGN_OR_RETURN(const MatchedInputs matched,
                   MatchedInputs::Of(inputs, table, kLargestToSquare, no_categories));
  return Matrix::NullaryExpr(matched.rows(), domain.size(),
                             [&](Index row, Index v) { return matched.inputs()[v].number(row); })
      .eval();
}

absl::StatusOr<std::vector<Measured>> ReadMeasurements(const Problem& problem,
                                                       const TrainingData& data,
                                                       std::vector<std::string>& warnings) {
  std::vector<Measured> all;
  if (data.table->columns().empty()) {
    return all;
  }
  ASSIGN_OR_RETURN(const Matrix coordinates, CoordinatesIn(*data.table, problem.domain));
  const std::vector<Index> inside = problem.domain.RowsInside(coordinates);
  if (const Index lost = coordinates.rows() - std::ssize(inside); lost > 0) {
    warnings.push_back(absl::StrFormat(
        "%d of %d rows are outside the domain or lack a variable, and were left out", lost,
        coordinates.rows()));
  }
  bool found = false;
  for (const std::string& name : ReadingColumns(data)) {
    const std::optional<Expr> leaf = problem.FindField(name);
    if (!leaf || Total(leaf->node().orders) > kMostOrder) {
      if (data.targets.empty()) {
        continue;
      }
      return InvalidArgument("targets: column %s is no field of the equations%s", Quoted(name),
                             DidYouMean(name, problem.fields));
    }
    found = true;
    const Column& column = *data.table->Find(name);
    if (column.type != v1::COLUMN_TYPE_NUMBER || column.width() != 1) {
      return InvalidArgument("column %s must hold one number in each row", Quoted(name));
    }
    RETURN_IF_ERROR(CheckMagnitudes(column));
    std::vector<Index> rows = inside;
    std::erase_if(rows, [&](Index row) { return std::isnan(column.numbers[row]); });
    Matrix points = Matrix::Zero(std::ssize(rows), kReading + 1);
    points.leftCols(coordinates.cols()) = coordinates(rows, Eigen::all);
    points.col(kReading) = Vector::Map(column.numbers.data(), coordinates.rows())(rows);
    if (!rows.empty()) {
      all.push_back({name, *leaf, std::move(points)});
    }
  }
  if (!found) {
    return InvalidArgument("data: no column holds a field; name the readings after one of %s",
                           QuotedList(problem.fields));
  }
  return all;
}

}  // namespace leadline::physics
