#include "core/data/saved_table.h"

#include <algorithm>
#include <bit>

#include "core/base/huge_pages.h"
#include "core/data/state.pb.h"

namespace leadline {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
std::string_view BytesOf(const T* values, size_t count) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// Moves `count` values off the front of `bytes`, if there are that many. The count is a double so
// that a damaged shape cannot overflow it.
template <typename T>
bool Take(std::string_view& bytes, double count, std::vector<T>& values) {
  if (count < 0 || count * sizeof(T) > bytes.size()) {
    return false;
  }
  ReserveHugePages(values, count);
  values.resize(count);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), count * sizeof(T)));
  return true;
}

bool TakeValues(std::string_view& bytes, int64_t rows, Column& column) {
  if (column.is_text()) {
    return Take(bytes, rows, column.codes) && std::ranges::all_of(column.codes, [&](int32_t code) {
             return code >= Column::kGap && code < std::ssize(column.levels);
           });
  }
  double count = rows;
  for (const int32_t size : column.shape) {
    if (size < 1) {
      return false;
    }
    count *= size;
  }
  return Take(bytes, count, column.numbers);
}

}  // namespace

std::vector<std::string_view> SaveTable(const Table& table, std::string& storage) {
  state::TableHeader header;
  header.set_rows(table.rows());
  std::vector<std::string_view> parts(1);
  for (const Column& column : table.columns()) {
    v1::ColumnSchema& schema = *header.add_columns();
    schema.set_name(column.name);
    schema.set_type(column.type);
    schema.mutable_shape()->Add(column.shape.begin(), column.shape.end());
    schema.mutable_levels()->Add(column.levels.begin(), column.levels.end());
    parts.push_back(column.is_text() ? BytesOf(column.codes.data(), column.codes.size())
                                     : BytesOf(column.numbers.data(), column.numbers.size()));
  }
  const uint64_t size = header.ByteSizeLong();
  storage = BytesOf(&size, 1);
  header.AppendToString(&storage);
  parts[0] = storage;
  return parts;
}

absl::StatusOr<Table> LoadTable(std::string_view bytes) {
  absl::Status damaged = absl::DataLossError("the stored table is damaged; upload it again");
  std::vector<uint64_t> size;
  state::TableHeader header;
  if (!Take(bytes, 1, size) || size[0] > bytes.size() ||
      !header.ParseFromArray(bytes.data(), size[0])) {
    return damaged;
  }
  bytes.remove_prefix(size[0]);
  std::vector<Column> columns;
  for (const v1::ColumnSchema& schema : header.columns()) {
    columns.push_back({.name = schema.name(),
                       .type = schema.type(),
                       .shape = {schema.shape().begin(), schema.shape().end()},
                       .levels = {schema.levels().begin(), schema.levels().end()}});
    if (!TakeValues(bytes, header.rows(), columns.back())) {
      return damaged;
    }
  }
  return bytes.empty() ? Table::Of(std::move(columns)) : damaged;
}

}  // namespace leadline
