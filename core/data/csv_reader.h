// The one reader of delimited text, as people really save it. docs/files.md gives its rules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/column_types.h"
#include "core/data/table.h"
#include "leadline/v1/table.pb.h"

namespace leadline {

struct CsvOptions {
  // The most text, after unzipping.
  int64_t most_bytes = int64_t{1} << 30;
  // Types for the columns that the format does not name; the file need not have them all. Pass a
  // model's inputs here, with `other_columns` as text, to read a file that it is to predict.
  std::vector<v1::ColumnSchema> expected{};
  // The type of the rest; by default it is worked out. As text, every cell survives as it was
  // typed.
  v1::ColumnType other_columns = v1::COLUMN_TYPE_UNSPECIFIED;
};

struct CsvFile {
  // Its Schema gives the types that were found.
  Table table;
  // The line on which each row starts, from 1.
  std::vector<int64_t> lines;
  // What was skipped or assumed, where that is worth a look.
  std::vector<std::string> notes;
  Spelling spelling;

  // One of the table's text columns as numbers, by this file's rules. Errors name line and column.
  absl::StatusOr<Column> Numbers(const Column& text) {
    return ReadAs(v1::COLUMN_TYPE_NUMBER, text, spelling, lines, notes);
  }
};

absl::StatusOr<CsvFile> ReadCsv(std::string_view content, const v1::FileFormat& format = {},
                                const CsvOptions& options = {});

}  // namespace leadline
