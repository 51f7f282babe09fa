#include "core/data/table_proto.h"

#include <climits>
#include <cmath>

#include "core/base/status.h"

namespace leadline {
namespace {

absl::StatusOr<Column> Numbers(const v1::Column& message) {
  double width = 1;
  for (const int32_t size : message.shape()) {
    width *= size;
    if (size < 1 || width > INT_MAX) {
      return InvalidArgument(
          "its shape has the size %d; each must be at least 1, and their "
          "product at most %d",
          size, INT_MAX);
    }
  }
  if (message.numbers_size() % static_cast<int>(width) != 0) {
    return InvalidArgument("its %d numbers are not whole rows of %.0f, as its shape says",
                           message.numbers_size(), width);
  }
  return Column{.name = message.name(),
                .numbers = {message.numbers().begin(), message.numbers().end()},
                .shape = {message.shape().begin(), message.shape().end()}};
}

absl::StatusOr<Column> Texts(const v1::Column& message) {
  if (!message.numbers().empty() || !message.shape().empty()) {
    return InvalidArgument("it has texts as well as numbers or a shape; give only one kind");
  }
  for (const int32_t code : message.codes()) {
    if (code < Column::kGap || code >= message.texts_size()) {
      return InvalidArgument("the code %d is neither -1, for a gap, nor an index into its %d texts",
                             code, message.texts_size());
    }
  }
  TextColumnBuilder builder;
  if (message.codes().empty()) {
    for (const std::string& text : message.texts()) {
      builder.Add(text);
    }
  } else {
    builder.AddCoded(message.texts(), message.codes());
  }
  return std::move(builder).Build(message.name());
}

absl::StatusOr<Column> FromCells(const v1::Table& table, int index) {
  const v1::Column& header = table.columns(index);
  if (header.numbers_size() + header.texts_size() + header.codes_size() + header.shape_size() > 0) {
    return InvalidArgument("it has values, and the table has rows too; give only one or the other");
  }
  Column numbers{.name = header.name()};
  TextColumnBuilder texts;
  int number_row = -1;
  int text_row = -1;
  for (int row = 0; row < table.rows_size(); ++row) {
    const v1::Cell& cell = table.rows(row).cells(index);
    numbers.numbers.push_back(cell.has_number() ? cell.number() : NAN);
    texts.Add(cell.text());
    number_row = std::isnan(numbers.numbers.back()) ? number_row : row;
    text_row = cell.text().empty() ? text_row : row;
    if (number_row >= 0 && text_row >= 0) {
      return InvalidArgument(
          "row %d has the text %s, but row %d has a number; give only numbers or only texts",
          text_row + 1, Quoted(table.rows(text_row).cells(index).text()), number_row + 1);
    }
  }
  return text_row >= 0 ? std::move(texts).Build(header.name()) : std::move(numbers);
}

absl::StatusOr<std::vector<Column>> Columns(const v1::Table& message) {
  for (int row = 0; row < message.rows_size(); ++row) {
    if (message.rows(row).cells_size() != message.columns_size()) {
      return InvalidArgument("row %d has %d cells, but %d columns are named; give a cell for each",
                             row + 1, message.rows(row).cells_size(), message.columns_size());
    }
  }
  std::vector<Column> columns;
  columns.reserve(message.columns_size());
  for (int i = 0; i < message.columns_size(); ++i) {
    const v1::Column& source = message.columns(i);
    absl::StatusOr<Column> column = !message.rows().empty() ? FromCells(message, i)
                                    : source.texts_size() + source.codes_size() > 0
                                        ? Texts(source)
                                        : Numbers(source);
    if (!column.ok()) {
      return Within("column " + Quoted(source.name()), column.status());
    }
    if (source.dates() && column->is_text()) {
      return InvalidArgument(
          "column %s is marked as dates, but holds texts; give seconds since 1970",
          Quoted(source.name()));
    }
    column->type = source.dates() ? v1::COLUMN_TYPE_DATE : column->type;
    columns.push_back(*std::move(column));
  }
  return columns;
}

}  // namespace

absl::StatusOr<Table> TableFromProto(const v1::Table& message) {
  ASSIGN_OR_RETURN(std::vector<Column> columns, Columns(message));
  return Table::Of(std::move(columns));
}

v1::Table TableToProto(const Table& table) {
  v1::Table message;
  for (const Column& column : table.columns()) {
    v1::Column& out = *message.add_columns();
    out.set_name(column.name);
    out.set_dates(column.type == v1::COLUMN_TYPE_DATE);
    out.mutable_numbers()->Add(column.numbers.begin(), column.numbers.end());
    out.mutable_shape()->Add(column.shape.begin(), column.shape.end());
    out.mutable_texts()->Add(column.levels.begin(), column.levels.end());
    out.mutable_codes()->Add(column.codes.begin(), column.codes.end());
  }
  return message;
}

}  // namespace leadline
