#include "clients/cli/output.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "core/base/status.h"
#include "core/data/csv_writer.h"
#include "core/data/json.h"
#include "core/data/table_proto.h"

namespace leadline::cli {
namespace {

std::string Plain(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  absl::StripTrailingAsciiWhitespace(&text);
  return text;
}

// In characters, of which UTF-8 has one for each byte that does not continue another.
size_t Width(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

void Print(const std::string& line) { std::cout << Plain(line) << '\n'; }

void Remark(const std::string& line) {
  if (!line.empty()) {
    std::cerr << Plain(line) << '\n';
  }
}

void PrintAligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - Width(row[i]) + 2, ' ');
    }
    Print(line);
  }
}

absl::Status PrintJson(const google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, /*indented=*/true));
  std::cout << json;
  return absl::OkStatus();
}

v1::Column& ColumnNamed(v1::Table& table, const std::string& name) {
  for (v1::Column& column : *table.mutable_columns()) {
    if (column.name() == name) {
      return column;
    }
  }
  v1::Column& added = *table.add_columns();
  added.set_name(name);
  return added;
}

absl::Status PrintCsv(const std::vector<const v1::Table*>& runs) {
  std::vector<Table> chunks;
  for (const v1::Table* run : runs) {
    ASSIGN_OR_RETURN(chunks.emplace_back(), TableFromProto(*run));
  }
  ASSIGN_OR_RETURN(const Table table, Table::Concatenate(std::move(chunks)));
  std::cout << WriteCsv(table);
  return absl::OkStatus();
}

std::string TimeText(double seconds) {
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(seconds);
  return seconds == 0 ? "" : absl::FormatTime("%Y-%m-%d %H:%M", time, absl::LocalTimeZone());
}

}  // namespace leadline::cli
