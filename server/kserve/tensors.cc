#include "server/kserve/tensors.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/data/file_text.h"

namespace leadline::server {
namespace {

static_assert(std::endian::native == std::endian::little, "raw contents are copied as they lie");

template <typename Number>
bool ReadRaw(std::string_view raw, v1::Column& column) {
  column.mutable_numbers()->Resize(raw.size() / sizeof(Number), 0);
  for (double& value : *column.mutable_numbers()) {
    std::array<char, sizeof(Number)> bytes{};
    raw.remove_prefix(raw.copy(bytes.data(), bytes.size()));
    value = static_cast<double>(std::bit_cast<Number>(bytes));
  }
  return raw.empty();
}

bool ReadRawTexts(std::string_view raw, v1::Column& column) {
  for (uint32_t size = 0; raw.size() >= sizeof(size); raw.remove_prefix(size)) {
    raw.remove_prefix(raw.copy(reinterpret_cast<char*>(&size), sizeof(size)));
    if (size > raw.size()) {
      return false;
    }
    column.add_texts(std::string(raw.substr(0, size)));
  }
  return raw.empty();
}

void ReadContents(const inference::InferTensorContents& given, v1::Column& column) {
  const auto add = [&](const auto&... lists) {
    (column.mutable_numbers()->Add(lists.begin(), lists.end()), ...);
  };
  add(given.bool_contents(), given.int_contents(), given.int64_contents(), given.uint_contents(),
      given.uint64_contents(), given.fp32_contents(), given.fp64_contents());
  *column.mutable_texts() = given.bytes_contents();
}

// `raw` is null if the tensor has its own contents.
absl::StatusOr<v1::Column> ColumnOf(const inference::InferTensor& tensor, const std::string* raw) {
  static const std::map<std::string, bool (*)(std::string_view, v1::Column&)> readers = {
      {"BOOL", ReadRaw<uint8_t>},     {"UINT8", ReadRaw<uint8_t>},   {"UINT16", ReadRaw<uint16_t>},
      {"UINT32", ReadRaw<uint32_t>},  {"UINT64", ReadRaw<uint64_t>}, {"INT8", ReadRaw<int8_t>},
      {"INT16", ReadRaw<int16_t>},    {"INT32", ReadRaw<int32_t>},   {"INT64", ReadRaw<int64_t>},
      {"FP16", ReadRaw<Eigen::half>}, {"FP32", ReadRaw<float>},      {"FP64", ReadRaw<double>},
      {"BYTES", ReadRawTexts}};
  const auto reader = readers.find(tensor.datatype());
  if (reader == readers.end()) {
    return InvalidArgument("datatype %s is not known; use FP64 or BYTES",
                           Quoted(tensor.datatype()));
  }
  v1::Column column;
  column.set_name(tensor.name());
  if (raw == nullptr) {
    ReadContents(tensor.contents(), column);
  }
  const bool whole = raw == nullptr || reader->second(*raw, column);
  const auto& shape = tensor.shape();
  const int count = column.numbers_size() + column.texts_size();
  const auto sized = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (!whole || !std::ranges::all_of(shape, sized) ||
      std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) != count) {
    return InvalidArgument("its %d values of %s do not fill the shape [%s]; send as many as it has",
                           count, tensor.datatype(), absl::StrJoin(shape, ", "));
  }
  if (!std::ranges::all_of(column.texts(), IsUtf8)) {
    return InvalidArgument("it holds bytes that are not text; encode them as UTF-8");
  }
  if (!shape.empty() && count != shape[0]) {
    column.mutable_shape()->Add(shape.begin() + 1, shape.end());
  }
  return column;
}

// Deals each row's numbers to the model's inputs.
absl::StatusOr<v1::Table> Spread(const v1::Column& rows, const v1::ModelSchema& schema) {
  const auto width_of = [](const auto& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  };
  int64_t width = 0;
  for (const v1::ColumnSchema& input : schema.inputs()) {
    width += width_of(input.shape());
  }
  if (width_of(rows.shape()) != width || !rows.texts().empty()) {
    return InvalidArgument(
        "input %s is not one of the model's; name an input for each of those, or give numbers of "
        "shape [rows, %d]",
        Quoted(rows.name()), width);
  }
  v1::Table table;
  for (int64_t first = 0; const v1::ColumnSchema& input : schema.inputs()) {
    v1::Column& column = *table.add_columns();
    column.set_name(input.name());
    column.set_dates(input.type() == v1::COLUMN_TYPE_DATE);
    *column.mutable_shape() = input.shape();
    const int64_t own = width_of(input.shape());
    column.mutable_numbers()->Reserve(rows.numbers_size() / width * own);
    for (int64_t at = std::exchange(first, first + own); at < rows.numbers_size(); at += width) {
      column.mutable_numbers()->Add(rows.numbers().begin() + at, rows.numbers().begin() + at + own);
    }
  }
  return table;
}

}  // namespace

absl::StatusOr<v1::Table> TableOfInputs(const inference::ModelInferRequest& request,
                                        const v1::ModelSchema& schema) {
  const auto& raws = request.raw_input_contents();
  if (!raws.empty() && raws.size() != request.inputs_size()) {
    return InvalidArgument("raw_input_contents: there are %d for %d inputs; give one for each",
                           raws.size(), request.inputs_size());
  }
  const auto& inputs = schema.inputs();
  v1::Table table;
  for (int i = 0; i < request.inputs_size(); ++i) {
    const inference::InferTensor& tensor = request.inputs(i);
    absl::StatusOr<v1::Column> column = ColumnOf(tensor, raws.empty() ? nullptr : &raws[i]);
    RETURN_IF_ERROR(Within("input " + Quoted(tensor.name()), column.status()));
    const auto known = std::ranges::find(inputs, tensor.name(), &v1::ColumnSchema::name);
    if (known == inputs.end() && request.inputs_size() == 1) {
      return Spread(*column, schema);
    }
    column->set_dates(known != inputs.end() && known->type() == v1::COLUMN_TYPE_DATE &&
                      column->texts().empty());
    *table.add_columns() = *std::move(column);
  }
  return table;
}

void AddOutputTensor(const v1::Column& column, inference::ModelInferResponse& response) {
  inference::InferTensor& tensor = *response.add_outputs();
  std::string& raw = *response.add_raw_output_contents();
  tensor.set_name(column.name());
  if (column.texts().empty() && column.codes().empty()) {
    const auto& shape = column.shape();
    tensor.set_datatype("FP64");
    tensor.add_shape(column.numbers_size() /
                     std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()));
    tensor.mutable_shape()->Add(shape.begin(), shape.end());
    raw.assign(reinterpret_cast<const char*>(column.numbers().data()),
               column.numbers_size() * sizeof(double));
    return;
  }
  tensor.set_datatype("BYTES");
  tensor.add_shape(column.codes().empty() ? column.texts_size() : column.codes_size());
  for (int row = 0; row < tensor.shape(0); ++row) {
    const int code = column.codes().empty() ? row : column.codes(row);
    const std::string_view text = code < 0 ? std::string_view() : column.texts(code);
    const auto size = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(text.size()));
    raw.append(size.data(), size.size()).append(text);
  }
}

}  // namespace leadline::server
