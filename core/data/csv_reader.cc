#include "core/data/csv_reader.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/body.h"
#include "core/data/file_text.h"
#include "core/data/layout.h"

namespace leadline {
namespace {

absl::Status CheckFormat(const v1::FileFormat& format) {
  if (const std::string& mark = format.decimal_mark();
      !mark.empty() && mark != "." && mark != ",") {
    return InvalidArgument("decimal_mark is %s; give \".\" or \",\"", Quoted(mark));
  }
  if (const std::string& order = format.date_order();
      !order.empty() && order != "dmy" && order != "mdy") {
    return InvalidArgument("date_order is %s; give \"dmy\" or \"mdy\"", Quoted(order));
  }
  return absl::OkStatus();
}

// A table of no rows, so that the header's names are checked and matched as any table's are.
absl::StatusOr<Table> Header(const Layout& layout) {
  const absl::flat_hash_set<std::string> taken(layout.names.begin(), layout.names.end());
  std::vector<Column> columns;
  for (std::string name : layout.names) {
    if (name.empty()) {
      name = absl::StrFormat("x%d", columns.size());
      while (taken.contains(name)) {
        name += '\'';
      }
    }
    columns.push_back({.name = std::move(name)});
  }
  return Table::Of(std::move(columns));
}

absl::StatusOr<std::vector<v1::ColumnType>> WantedTypes(const Table& header,
                                                        const v1::FileFormat& format,
                                                        const CsvOptions& options) {
  std::vector<v1::ColumnType> types(header.columns().size(), options.other_columns);
  for (const v1::ColumnSchema& schema : options.expected) {
    if (const Column* column = header.Find(schema.name())) {
      types[column - header.columns().data()] = schema.type();
    }
  }
  for (const auto& [name, type] : format.types()) {
    const absl::StatusOr<const Column*> column = header.Get(name);
    RETURN_IF_ERROR(Within("types", column.status()));
    if (!v1::ColumnType_IsValid(type)) {
      return InvalidArgument("types: column %s has the type %d; give number, text or date",
                             Quoted(name), static_cast<int>(type));
    }
    types[*column - header.columns().data()] = type;
  }
  return types;
}

// A last row labelled "Total" would otherwise pass for one more observation.
absl::Status CheckForTotals(const Body& body) {
  const Column& column = body.columns[0];
  if (body.lines.size() < 2 || !column.is_text()) {
    return absl::OkStatus();
  }
  const std::string_view last = column.text(column.rows() - 1);
  const std::string label = LooseName(last.substr(0, last.find(':')));
  if ((label == "total" || label == "totals" || label == "grandtotal" || label == "sum") &&
      std::count(column.codes.begin(), column.codes.end(), column.codes.back()) == 1) {
    return InvalidArgument(
        "line %d, labelled %s, looks like a row of totals; delete it, or "
        "change the label if it is an observation",
        body.lines.back(), Quoted(last));
  }
  return absl::OkStatus();
}

// Gives the columns their names and types, and drops those with neither a name nor a value.
absl::Status Finish(Body body, const Layout& layout, const Table& header,
                    const std::vector<v1::ColumnType>& types, CsvFile& file) {
  std::vector<absl::StatusOr<Column>> results(types.size());
  std::vector<std::vector<std::string>> notes(types.size());
  ParallelFor(types.size(), [&](ptrdiff_t i) {
    Column& column = body.columns[i];
    column.name = header.columns()[i].name;
    results[i] = column.is_text()
                     ? ReadAs(types[i], std::move(column), file.spelling, body.lines, notes[i])
                     : std::move(column);
    if (types[i] == v1::COLUMN_TYPE_UNSPECIFIED && results[i].ok() &&
        ReadDigitsAsDates(*results[i])) {
      notes[i].push_back(absl::StrFormat(
          "column %s was read as dates, such as 20240131; if it is not, set its type to number",
          Quoted(results[i]->name)));
    }
  });
  const bool has_names = std::any_of(layout.names.begin(), layout.names.end(),
                                     [](const std::string& name) { return !name.empty(); });
  std::vector<Column> columns;
  for (size_t i = 0; i < types.size(); ++i) {
    RETURN_IF_ERROR(results[i].status());
    Column& column = *results[i];
    if (layout.names[i].empty() && column.gaps() == column.rows()) {
      continue;
    }
    if (layout.names[i].empty() && has_names) {
      notes[i].push_back(
          absl::StrFormat("column %d has no name, and is called %s", i + 1, Quoted(column.name)));
    }
    constexpr size_t kMostNotes = 100;
    if (file.notes.size() < kMostNotes) {
      file.notes.insert(file.notes.end(), notes[i].begin(), notes[i].end());
    }
    columns.push_back(std::move(column));
  }
  file.lines = std::move(body.lines);
  ASSIGN_OR_RETURN(file.table, Table::Of(std::move(columns)));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CsvFile> ReadCsv(std::string_view content, const v1::FileFormat& format,
                                const CsvOptions& options) {
  RETURN_IF_ERROR(CheckFormat(format));
  std::string storage;
  ASSIGN_OR_RETURN(const std::string_view text, FileText(content, options.most_bytes, storage));
  CsvFile file;
  ASSIGN_OR_RETURN(const Layout layout, FindLayout(text, format, file.notes));
  file.spelling = {layout.separator, layout.decimal_mark, !format.decimal_mark().empty(),
                   format.date_order()};
  ASSIGN_OR_RETURN(const Table header, Header(layout));
  ASSIGN_OR_RETURN(const std::vector<v1::ColumnType> types, WantedTypes(header, format, options));

  std::vector<bool> as_text = layout.has_words;
  for (size_t i = 0; i < types.size(); ++i) {
    as_text[i] = as_text[i] || types[i] == v1::COLUMN_TYPE_TEXT || types[i] == v1::COLUMN_TYPE_DATE;
  }
  ASSIGN_OR_RETURN(Body body, ReadBody(layout, std::move(as_text),
                                       {format.gap_words().begin(), format.gap_words().end()}));
  RETURN_IF_ERROR(CheckForTotals(body));
  if (body.short_line > 0) {
    file.notes.push_back(
        absl::StrFormat("line %d is the first with fewer fields than the header; the missing ones "
                        "were read as gaps",
                        body.short_line));
  }
  RETURN_IF_ERROR(Finish(std::move(body), layout, header, types, file));
  return file;
}

}  // namespace leadline
