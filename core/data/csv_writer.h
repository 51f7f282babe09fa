#pragma once

#include <string>
#include <string_view>

#include "core/data/table.h"

namespace leadline {

struct CsvStyle {
  // Writes 1,5 and separates with semicolons, as spreadsheets in much of Europe expect.
  bool decimal_comma = false;
  // Without the mark, Excel takes UTF-8 for the local encoding. Leave it out for a pipe.
  bool byte_order_mark = false;
};

// Writes CSV that is safe to open in a spreadsheet: a text that could run as a formula gets an
// apostrophe before it, which ReadCsv takes off again. Numbers read back exactly.
class CsvWriter {
 public:
  explicit CsvWriter(CsvStyle style = {});

  void Text(std::string_view text);
  // NaN is an empty cell.
  void Number(double number);
  void EndRow();

  [[nodiscard]] std::string Finish() && { return std::move(text_); }

 private:
  void StartCell();

  CsvStyle style_;
  std::string text_;
  bool row_started_ = false;
};

// With a header. A tensor column becomes name[0], name[1], ..., and dates are in ISO 8601.
std::string WriteCsv(const Table& table, CsvStyle style = {});

}  // namespace leadline
