#pragma once

#include <optional>
#include <vector>

#include "core/analysis/subject.h"

namespace leadline::analysis {

// A model's inputs in a table, to be predicted again with some of them changed. That is done a
// block of rows at a time, so the table is never copied whole.
class Variations {
 public:
  // The column that stands in for an input in some rows of a variant, or nothing to leave it.
  using Change = absl::FunctionRef<std::optional<Column>(int variant, int input, int64_t begin,
                                                         int64_t count)>;
  using Use = absl::FunctionRef<absl::Status(int variant, const Table& block, int64_t begin)>;

  // The table must outlive it.
  static absl::StatusOr<Variations> Of(const v1::ModelSchema& schema, const Table& table);

  // In the order of the model's inputs.
  [[nodiscard]] const std::vector<const Column*>& columns() const { return columns_; }

  // Gives `use` each block in turn, in each of its variants, which share one copy of it.
  absl::Status Visit(int variants, Change change, const Context& context, Use use) const;

  // How many rows of so many numbers make a block.
  static int64_t BlockRows(int64_t width);

 private:
  std::vector<const Column*> columns_;
  int64_t rows_ = 0;
  int64_t width_ = 0;
};

// How many values the model's inputs have in a row.
int64_t InputWidth(const v1::ModelSchema& schema);

// Refuses a reply that would hold too many numbers to send, and otherwise gives its bytes.
absl::StatusOr<int64_t> ReplyBytes(int64_t rows, int64_t width);

}  // namespace leadline::analysis
