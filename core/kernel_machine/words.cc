#include "core/kernel_machine/words.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace leadline::kernel_machine {
namespace {

std::vector<std::string> WordsOf(std::string_view text) {
  constexpr unsigned char kFirstBeyondAscii = 0x80;
  std::vector<std::string> words(1);
  for (const unsigned char letter : text) {
    if (letter >= kFirstBeyondAscii || absl::ascii_isalnum(letter)) {
      words.back() += absl::ascii_tolower(letter);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) {
    words.pop_back();
  }
  return words;
}

// A short text such as "911" may come back as a number.
std::vector<std::string> SortedWordsIn(const Column& column, Index row) {
  std::vector<std::string> words;
  if (column.is_text()) {
    words = WordsOf(column.text(row));
  } else if (!std::isnan(column.numbers[row])) {
    words = WordsOf(NumberText(column.numbers[row]));
  }
  std::ranges::sort(words);
  return words;
}

}  // namespace

bool ReadsAsSentences(const Column& column) {
  // Fewer texts than this are plausibly labels, such as "tri tert butyl phosphine".
  constexpr int64_t kFewestTexts = 20;
  constexpr int64_t kFewestSpaces = 2;
  const int64_t texts = std::ssize(column.levels);
  int64_t spaces = 0;
  for (const std::string& text : column.levels) {
    spaces += std::ranges::count(text, ' ');
  }
  return texts >= kFewestTexts && 2 * texts > column.rows() - column.gaps() &&
         spaces >= kFewestSpaces * texts;
}

state::Vocabulary FitVocabulary(const Column& column, int most, bool normalized) {
  absl::flat_hash_map<std::string, int64_t> rows_with;
  for (Index row = 0; row < column.rows(); ++row) {
    std::vector<std::string> words = SortedWordsIn(column, row);
    std::for_each(words.begin(), std::unique(words.begin(), words.end()),
                  [&](const std::string& word) { ++rows_with[word]; });
  }
  std::vector<std::pair<std::string, int64_t>> ranked(rows_with.begin(), rows_with.end());
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    return std::tie(b.second, a.first) < std::tie(a.second, b.first);
  });
  ranked.resize(std::min<size_t>(ranked.size(), most));
  std::ranges::sort(ranked);

  state::Vocabulary vocabulary;
  vocabulary.set_column(column.name);
  vocabulary.set_normalized(normalized);
  vocabulary.set_scale(1);
  for (const auto& entry : ranked) {
    vocabulary.add_words(entry.first);
  }
  const WordCounter counter(vocabulary);
  double squares = 0;
  for (Index row = 0; row < column.rows(); ++row) {
    squares += counter.SquaredLength(column, row);
  }
  vocabulary.set_scale(squares > 0 ? std::sqrt(squares / column.rows() / counter.width()) : 1);
  return vocabulary;
}

WordCounter::WordCounter(const state::Vocabulary& vocabulary)
    : width_(vocabulary.words_size()),
      normalized_(vocabulary.normalized()),
      scale_(vocabulary.scale()) {
  for (int i = 0; i < vocabulary.words_size(); ++i) {
    indexes_[vocabulary.words(i)] = i;
  }
}

std::vector<std::pair<Index, double>> WordCounter::Count(const Column& column, Index row) const {
  std::vector<std::pair<Index, double>> counts;
  for (const std::string& word : SortedWordsIn(column, row)) {
    if (const auto known = indexes_.find(word); known != indexes_.end()) {
      if (counts.empty() || counts.back().first != known->second) {
        counts.emplace_back(known->second, 0);
      }
      counts.back().second += 1;
    }
  }
  double squares = 0;
  for (const auto& entry : counts) {
    squares += entry.second * entry.second;
  }
  for (auto& entry : counts) {
    entry.second /= scale_ * (normalized_ ? std::sqrt(squares) : 1);
  }
  return counts;
}

void WordCounter::Fill(const Column& column, Index begin, MatrixView out) const {
  out.setZero();
  for (Index row = 0; row < out.rows(); ++row) {
    for (const auto& [word, count] : Count(column, begin + row)) {
      out(row, word) = count;
    }
  }
}

double WordCounter::SquaredLength(const Column& column, Index row) const {
  double squares = 0;
  for (const auto& entry : Count(column, row)) {
    squares += entry.second * entry.second;
  }
  return squares;
}

}  // namespace leadline::kernel_machine
