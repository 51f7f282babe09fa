#include "core/data/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline {
namespace {

bool AllGaps(const Column& column) {
  return column.levels.empty() && std::all_of(column.numbers.begin(), column.numbers.end(),
                                              [](double value) { return std::isnan(value); });
}

// The first piece that holds a value, which decides the type.
const Column& Leader(const std::vector<Column>& pieces) {
  const auto found = std::find_if_not(pieces.begin(), pieces.end(), AllGaps);
  return found == pieces.end() ? pieces.front() : *found;
}

// One column from its pieces in order, which agree in shape, and in type unless they are all gaps.
Column JoinPieces(std::vector<Column> pieces) {
  if (pieces.size() == 1) {
    return std::move(pieces[0]);
  }
  const Column& leader = Leader(pieces);
  if (leader.is_text()) {
    TextColumnBuilder builder;
    for (Column& piece : pieces) {
      piece.codes.resize(piece.rows(), Column::kGap);
      builder.AddCoded(piece.levels, piece.codes);
    }
    return std::move(builder).Build(leader.name);
  }
  Column joined{.name = leader.name, .type = leader.type, .shape = leader.shape};
  size_t size = 0;
  for (const Column& piece : pieces) {
    size += piece.numbers.size() + piece.codes.size();
  }
  ReserveHugePages(joined.numbers, size);
  for (const Column& piece : pieces) {
    joined.numbers.insert(joined.numbers.end(), piece.numbers.begin(), piece.numbers.end());
    joined.numbers.insert(joined.numbers.end(), piece.codes.size(), NAN);
  }
  return joined;
}

template <typename T>
uint64_t Hash(const T* data, size_t count, uint64_t hash) {
  return XXH3_64bits_withSeed(data, count * sizeof(T), hash);
}

// Every NaN hashes alike, as do 0 and -0.
uint64_t HashNumbers(const std::vector<double>& numbers, uint64_t hash) {
  std::array<double, 1024> run{};
  for (size_t begin = 0; begin < numbers.size(); begin += run.size()) {
    const size_t count = std::min(run.size(), numbers.size() - begin);
    std::transform(&numbers[begin], &numbers[begin] + count, run.begin(),
                   [](double value) { return std::isnan(value) ? NAN : value + 0.0; });
    hash = Hash(run.data(), count, hash);
  }
  return hash;
}

uint64_t HashColumn(const Column& column) {
  uint64_t hash = Hash(column.name.data(), column.name.size(), 0);
  if (AllGaps(column)) {
    return hash;
  }
  hash = Hash(column.shape.data(), column.shape.size(), hash);
  hash = HashNumbers(column.numbers, hash);
  hash = Hash(column.codes.data(), column.codes.size(), hash);
  for (const std::string& level : column.levels) {
    hash = Hash(level.data(), level.size(), hash);
  }
  return hash;
}

}  // namespace

int64_t Column::width() const {
  int64_t width = 1;
  for (const int32_t size : shape) {
    width *= size;
  }
  return width;
}

int64_t Column::rows() const { return is_text() ? codes.size() : numbers.size() / width(); }

int64_t Column::gaps() const {
  int64_t count = std::count(codes.begin(), codes.end(), kGap);
  const auto is_gap = [](double value) { return std::isnan(value); };
  const int64_t step = width();
  if (step == 1) {
    return count + std::ranges::count_if(numbers, is_gap);
  }
  for (auto row = numbers.begin(); row != numbers.end(); row += step) {
    count += std::any_of(row, row + step, is_gap) ? 1 : 0;
  }
  return count;
}

Column Column::Take(std::span<const int64_t> rows) const {
  if (is_text()) {
    std::vector<int32_t> chosen(rows.size());
    std::ranges::transform(rows, chosen.begin(), [&](int64_t row) { return codes[row]; });
    TextColumnBuilder builder;
    builder.AddCoded(levels, chosen);
    return std::move(builder).Build(name);
  }
  const int64_t step = width();
  Column taken{name, type, std::vector<double>(rows.size() * step), shape};
  if (step == 1) {
    std::ranges::transform(rows, taken.numbers.begin(), [&](int64_t row) { return numbers[row]; });
    return taken;
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    for (int64_t k = 0; k < step; ++k) {
      taken.numbers[i * step + k] = numbers[rows[i] * step + k];
    }
  }
  return taken;
}

size_t TextColumnBuilder::Hash::operator()(std::string_view text) const {
  // Seeded by an address, which differs between runs, so that no file can be made to collide.
  return XXH3_64bits_withSeed(text.data(), text.size(), reinterpret_cast<uintptr_t>(&Column::kGap));
}

int32_t TextColumnBuilder::CodeOf(std::string_view text) {
  if (text.empty()) {
    return Column::kGap;
  }
  const auto known = codes_.find(text);
  return (known != codes_.end() ? known : codes_.emplace(text, codes_.size()).first)->second;
}

Column TextColumnBuilder::Build(std::string name) && {
  column_.name = std::move(name);
  column_.type = v1::COLUMN_TYPE_TEXT;
  column_.levels.resize(codes_.size());
  for (const auto& [text, code] : codes_) {
    column_.levels[code] = text;
  }
  return std::move(column_);
}

std::string LooseName(std::string_view name) {
  std::string loose;
  for (const char c : name) {
    if (c != '_' && !absl::ascii_isspace(c)) {
      loose += absl::ascii_tolower(c);
    }
  }
  return loose;
}

absl::StatusOr<Table> Table::Of(std::vector<Column> columns) {
  if (columns.size() > kMostColumns) {
    return InvalidArgument("the table has %d columns, and the limit is %d", columns.size(),
                           kMostColumns);
  }
  Table table;
  table.by_name_.reserve(columns.size());
  for (int i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    if (column.name.empty()) {
      return InvalidArgument("column %d has no name; give it one", i + 1);
    }
    if (!table.by_name_.emplace(column.name, i).second) {
      return InvalidArgument("two columns are named %s; rename one", Quoted(column.name));
    }
    if (column.rows() != columns[0].rows()) {
      return InvalidArgument("column %s has %d rows, but %s has %d; fill the shorter with gaps",
                             Quoted(column.name), column.rows(), Quoted(columns[0].name),
                             columns[0].rows());
    }
  }
  table.columns_ = std::move(columns);
  return table;
}

absl::StatusOr<Table> Table::Concatenate(std::vector<Table> chunks) {
  std::erase_if(chunks, [](const Table& chunk) { return chunk.columns_.empty(); });
  if (chunks.empty()) {
    return Table();
  }
  std::vector<std::vector<Column>> pieces(chunks[0].columns_.size());
  for (size_t i = 0; i < chunks.size(); ++i) {
    for (Column& column : chunks[i].columns_) {
      const auto place = chunks[0].by_name_.find(column.name);
      if (place == chunks[0].by_name_.end() || chunks[i].columns_.size() != pieces.size()) {
        return InvalidArgument("chunk %d has other columns than the first; send the same in each",
                               i + 1);
      }
      pieces[place->second].push_back(std::move(column));
    }
  }
  std::vector<Column> columns;
  for (std::vector<Column>& parts : pieces) {
    const Column& leader = Leader(parts);
    for (const Column& part : parts) {
      if (part.shape != leader.shape || (part.is_text() != leader.is_text() && !AllGaps(part))) {
        return InvalidArgument(
            "column %s changes its type or shape between chunks; send it the same way in each",
            Quoted(leader.name));
      }
    }
    columns.push_back(JoinPieces(std::move(parts)));
  }
  return Of(std::move(columns));
}

const Column* Table::Find(std::string_view name) const {
  if (const auto exact = by_name_.find(std::string(name)); exact != by_name_.end()) {
    return &columns_[exact->second];
  }
  auto& index = derived_->by_loose_name;
  std::call_once(derived_->indexed, [&] {
    for (int i = 0; i < columns_.size(); ++i) {
      if (const auto [entry, fresh] = index.emplace(LooseName(columns_[i].name), i); !fresh) {
        entry->second = -1;
      }
    }
  });
  const auto loose = index.find(LooseName(name));
  return loose == index.end() || loose->second < 0 ? nullptr : &columns_[loose->second];
}

absl::StatusOr<const Column*> Table::Get(std::string_view name) const {
  if (const Column* column = Find(name)) {
    return column;
  }
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) {
    names.push_back(column.name);
  }
  return InvalidArgument("the data has no column %s%s", Quoted(name), DidYouMean(name, names));
}

Table Table::Slice(int64_t begin, int64_t count) const {
  begin = std::clamp<int64_t>(begin, 0, rows());
  count = std::clamp<int64_t>(count, 0, rows() - begin);
  std::vector<Column> slices;
  for (const Column& column : columns_) {
    if (column.is_text()) {
      TextColumnBuilder builder;
      builder.AddCoded(column.levels, std::span(column.codes).subspan(begin, count));
      slices.push_back(std::move(builder).Build(column.name));
    } else {
      const auto first = column.numbers.begin() + begin * column.width();
      slices.push_back(
          {column.name, column.type, {first, first + count * column.width()}, column.shape});
    }
  }
  return *Of(std::move(slices));
}

Table Table::Take(std::span<const int64_t> rows) const {
  std::vector<Column> taken(columns_.size());
  ParallelBlocks(columns_.size(), ColumnsPerTask(rows.size()), [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      taken[i] = columns_[i].Take(rows);
    }
  });
  return *Of(std::move(taken));
}

std::string Table::Fingerprint() const {
  std::call_once(derived_->fingerprinted, [&] {
    std::vector<uint64_t> hashes(columns_.size());
    ParallelBlocks(columns_.size(), ColumnsPerTask(rows()), [&](int64_t first, int64_t count) {
      std::transform(&columns_[first], &columns_[first] + count, &hashes[first], HashColumn);
    });
    derived_->fingerprint = absl::StrFormat("%016x", Hash(hashes.data(), hashes.size(), rows()));
  });
  return derived_->fingerprint;
}

std::vector<v1::ColumnSchema> Table::Schema() const {
  std::vector<v1::ColumnSchema> schemas;
  for (const Column& column : columns_) {
    v1::ColumnSchema& schema = schemas.emplace_back();
    schema.set_name(column.name);
    schema.set_type(column.type);
    schema.mutable_shape()->Add(column.shape.begin(), column.shape.end());
    schema.set_gaps(column.gaps());
  }
  return schemas;
}

int64_t Table::bytes() const {
  int64_t total = 0;
  for (const Column& column : columns_) {
    total += sizeof(Column) + column.name.size() + column.numbers.size() * sizeof(double) +
             column.codes.size() * sizeof(int32_t);
    for (const std::string& level : column.levels) {
      total += sizeof(std::string) + level.size();
    }
  }
  return total;
}

}  // namespace leadline
