#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "leadline/v1/table.pb.h"

namespace leadline {

// Numbers (dates among them) or texts.
struct Column {
  static constexpr int32_t kGap = -1;

  std::string name{};
  v1::ColumnType type = v1::COLUMN_TYPE_NUMBER;

  // NaN is a gap. With a shape, each row is a tensor, and they lie one after another.
  std::vector<double> numbers{};
  std::vector<int32_t> shape{};

  // Row i holds levels[codes[i]], or is kGap. The levels are distinct, not empty, all used, and in
  // order of first appearance; TextColumnBuilder sees to that.
  std::vector<int32_t> codes{};
  std::vector<std::string> levels{};

  [[nodiscard]] bool is_text() const { return type == v1::COLUMN_TYPE_TEXT; }
  // How many numbers a row holds.
  [[nodiscard]] int64_t width() const;
  [[nodiscard]] int64_t rows() const;
  // How many rows have a gap.
  [[nodiscard]] int64_t gaps() const;
  // Of a text column; empty for a gap.
  [[nodiscard]] std::string_view text(int64_t row) const {
    return codes[row] == kGap ? std::string_view() : levels[codes[row]];
  }
  // A copy of those rows, in that order.
  [[nodiscard]] Column Take(std::span<const int64_t> rows) const;
};

// Makes a text column, a row at a time.
class TextColumnBuilder {
 public:
  // The empty text is a gap.
  void Add(std::string_view text) { column_.codes.push_back(CodeOf(text)); }
  // Rows given as indexes into `texts`, or as kGap. Each text is looked up once.
  template <typename Texts, typename Codes>
  void AddCoded(const Texts& texts, const Codes& codes) {
    std::vector<int32_t> own(texts.size(), Column::kGap);
    size_t row = column_.codes.size();
    column_.codes.resize(row + codes.size());
    for (const int32_t code : codes) {
      if (code != Column::kGap && own[code] == Column::kGap) {
        own[code] = CodeOf(texts[code]);
      }
      column_.codes[row++] = code == Column::kGap ? code : own[code];
    }
  }
  Column Build(std::string name) &&;

 private:
  // On short labels, which are most of a file's text, it is quicker than Abseil's.
  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view text) const;
  };

  int32_t CodeOf(std::string_view text);

  Column column_;
  absl::flat_hash_map<std::string, int32_t, Hash, std::equal_to<>> codes_;
};

// Columns of one length, with distinct names. It never changes, so threads may share it.
class Table {
 public:
  static constexpr int kMostColumns = 100'000;

  Table() = default;
  static absl::StatusOr<Table> Of(std::vector<Column> columns);
  // The chunks' rows in order. Columns are matched by name; one that is all gaps takes either type.
  static absl::StatusOr<Table> Concatenate(std::vector<Table> chunks);

  [[nodiscard]] int64_t rows() const { return columns_.empty() ? 0 : columns_[0].rows(); }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  // The columns, without a copy. The table may then only be destroyed or assigned to.
  [[nodiscard]] std::vector<Column> Release() && { return std::move(columns_); }

  // The column of that name or, failing that, the only one with the same LooseName; else null.
  [[nodiscard]] const Column* Find(std::string_view name) const;
  // As Find, with an error that suggests what was meant.
  [[nodiscard]] absl::StatusOr<const Column*> Get(std::string_view name) const;

  // A copy of up to `count` rows from `begin`.
  [[nodiscard]] Table Slice(int64_t begin, int64_t count) const;
  // A copy of those rows, in that order.
  [[nodiscard]] Table Take(std::span<const int64_t> rows) const;

  // A hash of the names and values, in hexadecimal. It is computed once.
  [[nodiscard]] std::string Fingerprint() const;
  [[nodiscard]] std::vector<v1::ColumnSchema> Schema() const;
  // About how much memory it holds.
  [[nodiscard]] int64_t bytes() const;

 private:
  // Each is worked out when it is first needed.
  struct Derived {
    std::once_flag fingerprinted;
    std::string fingerprint;
    std::once_flag indexed;
    // -1 where several columns share the loose name.
    absl::flat_hash_map<std::string, int> by_loose_name;
  };

  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, int> by_name_;
  std::shared_ptr<Derived> derived_ = std::make_shared<Derived>();
};

// How many columns of that length are worth a parallel task.
inline int64_t ColumnsPerTask(int64_t rows) { return 1 + (int64_t{1} << 15) / (rows + 1); }

// The name without letter case, spaces or underscores, so that "Flow Rate" matches "flow_rate".
std::string LooseName(std::string_view name);

}  // namespace leadline
