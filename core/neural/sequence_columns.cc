#include "core/neural/sequence_columns.h"

#include <algorithm>

#include "core/base/status.h"

namespace leadline::neural {

absl::StatusOr<std::vector<const Column*>> SequenceColumns(const TrainingData& data,
                                                           const std::string& named) {
  // A text column with more values than this is not a category.
  constexpr size_t kManyTexts = 32;
  if (!named.empty()) {
    const absl::StatusOr<const Column*> column = data.table->Get(named);
    RETURN_IF_ERROR(Within("option column", column.status()));
    if (std::ranges::count(data.features, *column) == 0) {
      return InvalidArgument("option column: %s is not an input; name it in features",
                             Quoted(named));
    }
    return std::vector{*column};
  }
  const Column* widest = *std::ranges::max_element(data.features, {}, &Column::width);
  if (widest->width() > 1) {
    return std::vector{widest};
  }
  std::vector<const Column*> numeric = data.features;
  std::erase_if(numeric, [](const Column* column) { return column->is_text(); });
  const Column* wordiest = *std::ranges::max_element(data.features, {}, [](const Column* column) {
    return std::pair(column->is_text(), column->levels.size());
  });
  const bool free_text = wordiest->levels.size() > kManyTexts;
  // Beside a whole row of numbers, such a text is more likely an ID.
  constexpr size_t kManyNumbers = 16;
  return numeric.empty() || (free_text && numeric.size() < kManyNumbers) ? std::vector{wordiest}
                                                                         : numeric;
}

}  // namespace leadline::neural
