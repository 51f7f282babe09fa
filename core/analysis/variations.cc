#include "core/analysis/variations.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"
#include "core/data/inputs.h"

namespace leadline::analysis {
namespace {

Column RowsOf(const Column& column, int64_t begin, int64_t count) {
  if (column.is_text()) {
    std::vector<int64_t> rows(count);
    std::iota(rows.begin(), rows.end(), begin);
    return column.Take(rows);
  }
  const auto first = column.numbers.begin() + begin * column.width();
  return {column.name, column.type, {first, first + count * column.width()}, column.shape};
}

}  // namespace

absl::StatusOr<Variations> Variations::Of(const v1::ModelSchema& schema, const Table& table) {
  Variations variations;
  for (const v1::ColumnSchema& input : schema.inputs()) {
    ASSIGN_OR_RETURN(variations.columns_.emplace_back(), table.Get(input.name()));
  }
  variations.rows_ = table.rows();
  variations.width_ = InputWidth(schema);
  return variations;
}

int64_t Variations::BlockRows(int64_t width) {
  // Half a megabyte stays in the cache. Fewer rows than the least would not repay a call.
  constexpr int64_t kNumbers = 65536;
  return std::clamp<int64_t>(kNumbers / std::max<int64_t>(width, 1), 64, 8192);
}

absl::Status Variations::Visit(int variants, Change change, const Context& context, Use use) const {
  std::vector<Column> columns(columns_.size());
  std::vector<std::optional<Column>> aside(columns_.size());
  const auto swap_changed = [&] {
    for (size_t input = 0; input < columns.size(); ++input) {
      if (aside[input]) {
        std::swap(columns[input], *aside[input]);
      }
    }
  };
  for (int64_t begin = 0; begin < rows_; begin += BlockRows(width_)) {
    const int64_t count = std::min(BlockRows(width_), rows_ - begin);
    for (size_t input = 0; input < columns.size(); ++input) {
      columns[input] = RowsOf(*columns_[input], begin, count);
    }
    for (int variant = 0; variant < variants; ++variant) {
      RETURN_IF_ERROR(context.Check());
      for (int input = 0; input < columns.size(); ++input) {
        aside[input] = change(variant, input, begin, count);
      }
      swap_changed();
      ASSIGN_OR_RETURN(Table block, Table::Of(std::move(columns)));
      RETURN_IF_ERROR(use(variant, block, begin));
      columns = std::move(block).Release();
      swap_changed();
    }
  }
  return absl::OkStatus();
}

int64_t InputWidth(const v1::ModelSchema& schema) {
  return CountInputs(schema.inputs()).value_or(0);
}

absl::StatusOr<int64_t> ReplyBytes(int64_t rows, int64_t width) {
  constexpr int64_t kMostNumbers = 25'000'000;
  if (rows * width > kMostNumbers) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the reply would hold %d numbers, and the limit is %d; give at most %d rows at a time",
        rows * width, kMostNumbers, kMostNumbers / width));
  }
  return rows * width * sizeof(double);
}

}  // namespace leadline::analysis
