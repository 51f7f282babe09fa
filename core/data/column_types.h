// From a column of a file's cells to numbers, dates or labels. Each distinct text is read once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/table.h"

namespace leadline {

// What is known about how one file spells its values.
struct Spelling {
  char separator = ',';
  // 0 if nothing in the file shows it.
  char decimal_mark = 0;
  // If the user gave the mark, a number written with the other one is an error.
  bool decimal_mark_given = false;
  // "dmy", "mdy" or empty.
  std::string date_order;
  // Whether the user has a FileFormat in which to name gap words and types.
  bool has_format = true;
};

// `cells` is a text column, and `lines` gives each row's line for errors. With no `type`, the
// column is numbers or dates if that is what it mostly holds, and any other word in it is an error.
// As COLUMN_TYPE_TEXT it stays exactly as it is.
absl::StatusOr<Column> ReadAs(v1::ColumnType type, Column cells, const Spelling& spelling,
                              const std::vector<int64_t>& lines, std::vector<std::string>& notes);

// If every number in the column is a date such as 20240131, makes it a column of those dates.
bool ReadDigitsAsDates(Column& column);

}  // namespace leadline
