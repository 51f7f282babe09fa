#include "core/data/body.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/scanner.h"

namespace leadline {
namespace {

// Large enough that a piece's fixed cost per column is small beside its cells.
constexpr size_t kPieceBytes = 1 << 20;
constexpr size_t kPieceBytesPerColumn = 4096;
// Gaps that short lines may leave unwritten, beyond one for each byte of text read.
constexpr int64_t kSpareGaps = 1 << 20;

// The records that start between two places in the text.
struct Piece {
  const char* begin = nullptr;
  const char* limit = nullptr;

  // Where the last of them ended.
  const char* end = nullptr;
  // Lines are counted from 0 at `begin`. After an error, `line_count` is the line at fault.
  int64_t line_count = 0;
  int64_t short_line = -1;
  std::vector<int64_t> lines{};
  std::vector<Column> columns{};
  // The columns that were tried as numbers, and turned out to hold something else.
  std::vector<bool> has_words{};
  std::string error{};
};

class PieceReader {
 public:
  PieceReader(const Layout& layout, const std::vector<bool>& as_text,
              const absl::flat_hash_set<std::string>& gap_words, Piece& piece)
      : layout_(layout),
        as_text_(as_text.begin(), as_text.end()),
        gap_words_(gap_words),
        piece_(piece),
        scanner_({piece.begin, layout.body.data() + layout.body.size()}, layout.separator),
        decimal_mark_(layout.decimal_mark == ',' ? ',' : '.'),
        texts_(as_text.size()) {
    piece_ = {.begin = piece.begin,
              .limit = piece.limit,
              .columns = std::vector<Column>(as_text.size()),
              .has_words = std::vector<bool>(as_text.size())};
  }

  void Read() {
    while (scanner_.position() < piece_.limit) {
      piece_.line_count = scanner_.lines();
      if (!scanner_.TakeEmptyRecord()) {
        ReadRecord();
      }
      if (!piece_.error.empty()) {
        return;
      }
    }
    piece_.end = scanner_.position();
    piece_.line_count = scanner_.lines();
    for (size_t i = 0; i < texts_.size(); ++i) {
      if (as_text_[i] != 0) {
        piece_.columns[i] = std::move(texts_[i]).Build("");
      }
    }
  }

 private:
  void ReadRecord() {
    piece_.lines.push_back(piece_.line_count);
    const size_t width = as_text_.size();
    size_t i = 0;
    do {
      double number = 0;
      if (as_text_[i] == 0 && gap_words_.empty() && scanner_.TakeNumber(decimal_mark_, number)) {
        piece_.columns[i].numbers.push_back(number);
      } else {
        Add(i, scanner_.Field());
      }
    } while (++i < width && !scanner_.record_ended());
    for (; i < width; ++i, ++padding_) {
      if (piece_.short_line < 0 && !layout_.names[i].empty()) {
        piece_.short_line = piece_.line_count;
      }
      Add(i, "");
    }
    while (!scanner_.record_ended() && piece_.error.empty() && !scanner_.unclosed_quote()) {
      if (const std::string_view extra = scanner_.Field(); !extra.empty()) {
        piece_.error = absl::StrFormat(
            "has the value %s beyond the last of its %d columns; name that column, or put quotes "
            "around a value that holds the separator",
            Quoted(extra), width);
      }
    }
    if (scanner_.unclosed_quote()) {
      piece_.error = "opens a quote that is never closed";
    } else if (padding_ > kSpareGaps + (scanner_.position() - piece_.begin)) {
      piece_.error =
          absl::StrFormat("is one of many with far fewer than %d fields; fill them out", width);
    }
  }

  void Add(size_t i, std::string_view field) {
    if (!gap_words_.empty() && gap_words_.contains(absl::string_view(field.data(), field.size()))) {
      field = "";
    }
    if (as_text_[i] != 0) {
      texts_[i].Add(field);
      return;
    }
    const std::optional<double> number = PlainNumber(field, decimal_mark_);
    if (!number && !IsGapAmongLabels(field)) {
      piece_.has_words[i] = true;
    }
    piece_.columns[i].numbers.push_back(number.value_or(NAN));
  }

  const Layout& layout_;
  const std::vector<char> as_text_;
  const absl::flat_hash_set<std::string>& gap_words_;
  Piece& piece_;
  Scanner scanner_;
  const char decimal_mark_;
  std::vector<TextColumnBuilder> texts_;
  int64_t padding_ = 0;
};

// Cuts at line ends, on the guess that they are not inside quotes.
std::vector<Piece> Cut(const Layout& layout) {
  const size_t size = std::max(kPieceBytes, kPieceBytesPerColumn * layout.names.size());
  std::vector<Piece> pieces;
  std::string_view rest = layout.body;
  do {
    const size_t line_end = rest.find('\n', size);
    const size_t length = line_end == std::string_view::npos ? rest.size() : line_end + 1;
    const char* const begin = rest.data();
    pieces.push_back({.begin = begin, .limit = begin + length});
    rest.remove_prefix(length);
  } while (!rest.empty());
  return pieces;
}

absl::StatusOr<std::vector<Piece>> ReadPieces(const Layout& layout,
                                              const std::vector<bool>& as_text,
                                              const absl::flat_hash_set<std::string>& gap_words) {
  std::vector<Piece> pieces = Cut(layout);
  const auto read = [&](ptrdiff_t i) { PieceReader(layout, as_text, gap_words, pieces[i]).Read(); };
  ParallelFor(pieces.size(), read);
  int64_t line = layout.first_line;
  for (size_t i = 0; i < pieces.size(); ++i) {
    // Where the guess was wrong, the piece is read again from the true start of a record.
    if (i > 0 && pieces[i].begin != pieces[i - 1].end) {
      pieces[i].begin = pieces[i - 1].end;
      read(i);
    }
    line += pieces[i].line_count;
    if (!pieces[i].error.empty()) {
      return InvalidArgument("line %d %s", line, pieces[i].error);
    }
  }
  return pieces;
}

}  // namespace

absl::StatusOr<Body> ReadBody(const Layout& layout, std::vector<bool> as_text,
                              const absl::flat_hash_set<std::string>& gap_words) {
  ASSIGN_OR_RETURN(std::vector<Piece> pieces, ReadPieces(layout, as_text, gap_words));
  bool again = false;
  for (const Piece& piece : pieces) {
    for (size_t i = 0; i < as_text.size(); ++i) {
      if (piece.has_words[i]) {
        as_text[i] = again = true;
      }
    }
  }
  if (again) {
    pieces.clear();
    ASSIGN_OR_RETURN(pieces, ReadPieces(layout, as_text, gap_words));
  }
  Body body;
  int64_t first_line = layout.first_line;
  body.lines.reserve(
      std::accumulate(pieces.begin(), pieces.end(), size_t{0},
                      [](size_t rows, const Piece& piece) { return rows + piece.lines.size(); }));
  for (const Piece& piece : pieces) {
    for (const int64_t line : piece.lines) {
      body.lines.push_back(first_line + line);
    }
    if (body.short_line == 0 && piece.short_line >= 0) {
      body.short_line = first_line + piece.short_line;
    }
    first_line += piece.line_count;
  }
  body.columns.resize(as_text.size());
  ParallelFor(as_text.size(), [&](ptrdiff_t i) {
    std::vector<Column> parts;
    parts.reserve(pieces.size());
    for (Piece& piece : pieces) {
      parts.push_back(std::move(piece.columns[i]));
    }
    body.columns[i] = JoinPieces(std::move(parts));
  });
  return body;
}

}  // namespace leadline
