#include "core/data/body.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/huge_pages.h"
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
        texts_(as_text.size()),
        runs_(as_text.size() + 1),
        numbers_(as_text.size()) {
    // A gap word may look like a number, so with any, every field is looked at as text first.
    for (size_t i = as_text.size(); gap_words.empty() && i-- > 0;) {
      runs_[i] = as_text[i] ? 0 : runs_[i + 1] + 1;
    }
    piece_ = {.begin = piece.begin,
              .limit = piece.limit,
              .columns = std::move(piece.columns),
              .has_words = std::vector<bool>(as_text.size())};
    // The columns keep their room from the piece that was read here before.
    piece_.columns.resize(as_text.size());
    for (Column& column : piece_.columns) {
      column.numbers.clear();
    }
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
      const size_t taken =
          runs_[i] > 0 ? scanner_.TakeNumbers(decimal_mark_, {numbers_.data(), runs_[i]}) : 0;
      for (size_t k = 0; k < taken; ++k) {
        piece_.columns[i++].numbers.push_back(numbers_[k]);
      }
      if (taken == 0) {
        Add(i++, scanner_.Field());
      }
    } while (i < width && !scanner_.record_ended());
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
  // From each column on, how many in a row are tried as numbers.
  std::vector<size_t> runs_;
  std::vector<double> numbers_;
  int64_t padding_ = 0;
};

// Reads the text in waves of a few pieces for each thread, so that only the table takes new memory.
class BodyReader {
 public:
  BodyReader(const Layout& layout, const std::vector<bool>& as_text,
             const absl::flat_hash_set<std::string>& gap_words)
      : layout_(layout),
        as_text_(as_text),
        gap_words_(gap_words),
        rest_(layout.body),
        line_(layout.first_line),
        texts_(as_text.size()) {
    body_.columns.resize(as_text.size());
  }

  // Marks in `has_words` the columns that were tried as numbers, and hold something else.
  absl::StatusOr<Body> Read(std::vector<bool>& has_words) && {
    constexpr int kPiecesPerThread = 4;
    std::vector<Piece> room(kPiecesPerThread * AvailableThreads());
    for (bool first = true; !rest_.empty(); first = false) {
      const std::span<Piece> wave = Cut(room);
      RETURN_IF_ERROR(ReadWave(wave));
      ParallelFor(as_text_.size(), [&](ptrdiff_t i) { Append(wave, i, first); });
      for (const Piece& piece : wave) {
        std::transform(has_words.begin(), has_words.end(), piece.has_words.begin(),
                       has_words.begin(), std::logical_or());
      }
    }
    for (size_t i = 0; i < texts_.size(); ++i) {
      if (as_text_[i]) {
        body_.columns[i] = std::move(texts_[i]).Build("");
      }
    }
    return std::move(body_);
  }

 private:
  // Cuts at line ends, on the guess that they are not inside quotes.
  std::span<Piece> Cut(std::vector<Piece>& room) const {
    const size_t size = std::max(kPieceBytes, kPieceBytesPerColumn * as_text_.size());
    size_t count = 0;
    for (std::string_view rest = rest_; !rest.empty() && count < room.size(); ++count) {
      room[count].begin = rest.data();
      rest.remove_prefix(std::min(rest.find('\n', size), rest.size() - 1) + 1);
      room[count].limit = rest.data();
    }
    return {room.data(), count};
  }

  absl::Status ReadWave(std::span<Piece> wave) {
    const auto read = [&](Piece& piece) {
      PieceReader(layout_, as_text_, gap_words_, piece).Read();
    };
    ParallelFor(wave.size(), [&](ptrdiff_t i) { read(wave[i]); });
    for (Piece& piece : wave) {
      // Where the guess was wrong, the piece is read again from the true start of a record.
      if (piece.begin != rest_.data()) {
        piece.begin = rest_.data();
        read(piece);
      }
      if (!piece.error.empty()) {
        return InvalidArgument("line %d %s", line_ + piece.line_count, piece.error);
      }
      for (const int64_t line : piece.lines) {
        body_.lines.push_back(line_ + line);
      }
      if (body_.short_line == 0 && piece.short_line >= 0) {
        body_.short_line = line_ + piece.short_line;
      }
      line_ += piece.line_count;
      rest_.remove_prefix(piece.end - piece.begin);
    }
    return absl::OkStatus();
  }

  void Append(std::span<const Piece> wave, size_t i, bool first) {
    std::vector<double>& numbers = body_.columns[i].numbers;
    if (first && !as_text_[i]) {
      // The rest is likely to have rows of about the same length.
      const double waves_left = 1.1 * rest_.size() / (layout_.body.size() - rest_.size());
      ReserveHugePages(numbers, body_.lines.size() * (1 + waves_left));
    }
    for (const Piece& piece : wave) {
      const Column& part = piece.columns[i];
      texts_[i].AddCoded(part.levels, part.codes);
      numbers.insert(numbers.end(), part.numbers.begin(), part.numbers.end());
    }
  }

  const Layout& layout_;
  const std::vector<bool>& as_text_;
  const absl::flat_hash_set<std::string>& gap_words_;
  // What is still to be read, and the number of its first line.
  std::string_view rest_;
  int64_t line_;
  Body body_;
  std::vector<TextColumnBuilder> texts_;
};

}  // namespace

absl::StatusOr<Body> ReadBody(const Layout& layout, std::vector<bool> as_text,
                              const absl::flat_hash_set<std::string>& gap_words) {
  // A second reading, with those columns as text, finds no more words.
  while (true) {
    std::vector<bool> has_words = as_text;
    absl::StatusOr<Body> body = BodyReader(layout, as_text, gap_words).Read(has_words);
    if (!body.ok() || has_words == as_text) {
      return body;
    }
    as_text = std::move(has_words);
  }
}

}  // namespace leadline
