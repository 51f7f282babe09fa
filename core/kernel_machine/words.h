// Free text as word counts. A word is a run of letters and digits, with A to Z in lower case.
// Every character beyond ASCII counts as a letter.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "core/data/table.h"
#include "core/kernel_machine/state.pb.h"
#include "core/numeric/matrix.h"

namespace leadline::kernel_machine {

// Whether a column's texts are mostly different, and of several words each.
bool ReadsAsSentences(const Column& column);

// The `most` words that are in the most rows. Its scale gives the counts a mean square of 1.
state::Vocabulary FitVocabulary(const Column& column, int most, bool normalized);

class WordCounter {
 public:
  explicit WordCounter(const state::Vocabulary& vocabulary);

  [[nodiscard]] Index width() const { return width_; }
  // A row of scaled counts for each row from `begin` on. Unknown words are ignored.
  void Fill(const Column& column, Index begin, MatrixView out) const;
  // Of one row's scaled counts.
  [[nodiscard]] double SquaredLength(const Column& column, Index row) const;

 private:
  // Each known word's index and scaled count.
  [[nodiscard]] std::vector<std::pair<Index, double>> Count(const Column& column, Index row) const;

  absl::flat_hash_map<std::string, Index> indexes_;
  Index width_;
  bool normalized_;
  double scale_;
};

}  // namespace leadline::kernel_machine
