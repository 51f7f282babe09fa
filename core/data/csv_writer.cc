#include "core/data/csv_writer.h"

#include <algorithm>
#include <cmath>

#include "absl/time/time.h"
#include "core/base/status.h"
#include "core/data/cell.h"

namespace leadline {

CsvWriter::CsvWriter(CsvStyle style)
    : style_(style), text_(style.byte_order_mark ? "\xEF\xBB\xBF" : "") {}

void CsvWriter::Text(std::string_view text) {
  StartCell();
  // Any separator is quoted, since the spreadsheet may expect another than ours.
  const bool quoted = text.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  text_ += quoted ? "\"" : "";
  text_ += LooksLikeFormula(text) && !IsPlainNumber(text) ? "'" : "";
  for (const char c : text) {
    text_.append(c == '"' ? 2 : 1, c);
  }
  text_ += quoted ? "\"" : "";
}

void CsvWriter::Number(double number) {
  StartCell();
  if (!std::isnan(number)) {
    std::string text = NumberText(number);
    std::replace(text.begin(), text.end(), '.', style_.decimal_comma ? ',' : '.');
    text_ += text;
  }
}

void CsvWriter::EndRow() {
  text_ += '\n';
  row_started_ = false;
}

void CsvWriter::StartCell() {
  if (row_started_) {
    text_ += style_.decimal_comma ? ';' : ',';
  }
  row_started_ = true;
}

std::string WriteCsv(const Table& table, CsvStyle style) {
  CsvWriter writer(style);
  for (const Column& column : table.columns()) {
    for (int64_t k = 0; k < column.width(); ++k) {
      writer.Text(column.shape.empty() ? column.name : absl::StrFormat("%s[%d]", column.name, k));
    }
  }
  writer.EndRow();
  for (int64_t row = 0; row < table.rows(); ++row) {
    for (const Column& column : table.columns()) {
      if (column.is_text()) {
        writer.Text(column.text(row));
      } else if (column.type == v1::COLUMN_TYPE_DATE && !std::isnan(column.numbers[row])) {
        const absl::Time time = absl::FromUnixMicros(std::llround(column.numbers[row] * 1e6));
        writer.Text(absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone()));
      } else {
        for (int64_t k = 0, width = column.width(); k < width; ++k) {
          writer.Number(column.numbers[row * width + k]);
        }
      }
    }
    writer.EndRow();
  }
  return std::move(writer).Finish();
}

}  // namespace leadline
