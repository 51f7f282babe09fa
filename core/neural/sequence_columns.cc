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

absl::Status CheckSameSequence(const state::SequenceCoder& stored, const std::string& named) {
  // Plain numeric columns are kept as a row, and not as a sequence.
  return named.empty() || stored.columns().empty() || stored.columns(0).name() == named
             ? absl::OkStatus()
             : InvalidArgument("option column: start_from reads %s; leave it out, or fit afresh",
                               Quoted(stored.columns(0).name()));
}

absl::Status CheckTokens(const std::string& tokens, const std::vector<std::string>& cut) {
  // Numbers in a text are its words.
  const bool used = std::ranges::count(cut, tokens) > 0 ||
                    (tokens == "numbers" && std::ranges::count(cut, "words") > 0);
  return used || tokens.empty() || tokens == "auto"
             ? absl::OkStatus()
             : InvalidArgument(
                   "option tokens: these sequences are not cut into %s, because of their type or "
                   "of start_from; leave it out",
                   tokens);
}

}  // namespace leadline::neural
