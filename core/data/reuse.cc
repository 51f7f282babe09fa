#include "core/data/reuse.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace leadline {

Table TakeInto(const Table& table, std::span<const int64_t> rows, Table spent) {
  std::vector<Column> taken = std::move(spent).Release();
  taken.resize(table.columns().size());
  ParallelBlocks(taken.size(), ColumnsPerTask(rows.size()), [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      const Column& column = table.columns()[i];
      if (column.is_text() || !column.shape.empty()) {
        taken[i] = column.Take(rows);
        continue;
      }
      std::vector<double> numbers = std::move(taken[i].numbers);
      numbers.reserve(rows.size());
      numbers.resize(rows.size());
      std::ranges::transform(rows, numbers.begin(),
                             [from = column.numbers.data()](int64_t row) { return from[row]; });
      taken[i] = {column.name, column.type, std::move(numbers)};
    }
  });
  return *Table::Of(std::move(taken));
}

}  // namespace leadline
