#include "core/data/decoding.h"

namespace leadline {

std::vector<Column> ColumnsOfInputs(const InputSchemas& inputs, const ConstMatrixView& values) {
  std::vector<Column> columns;
  Index first = 0;
  for (const v1::ColumnSchema& input : inputs) {
    Column column{input.name(), input.type(), {}, {input.shape().begin(), input.shape().end()}};
    const auto own = values.middleCols(first, column.width());
    first += own.cols();
    if (column.is_text()) {
      const Eigen::ArrayXi codes = own.col(0).cast<int>();
      TextColumnBuilder builder;
      builder.AddCoded(input.levels(),
                       (codes < input.levels_size()).select(codes, Column::kGap).eval());
      column = std::move(builder).Build(input.name());
    } else {
      column.numbers.resize(own.size());
      Matrix::Map(column.numbers.data(), own.cols(), own.rows()) = own.transpose();
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace leadline
