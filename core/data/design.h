#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/encoder.h"
#include "core/data/state.pb.h"

namespace leadline {

struct DesignColumn {
  // "temp", "spectrum[3]", "ligand=XPhos", or "ligand=" for a gap.
  std::string name;
  // Which of the encoder's inputs it comes from.
  Index input = 0;
  // It is 1 for one category and 0 for the others.
  bool indicator = false;
  // An indicator's share of the training rows.
  double share = 0;
};

// An Encoder for models that need numbers alone: each category gets a column of zeros and ones, as
// does a gap if training had any. A category that training never saw takes each one's share of the
// training rows, just as a numeric gap takes the mean. Rows are made a block at a time, so that a
// large table is never copied.
class Design {
 public:
  // How many columns Fit would make. It is quick. Past `most` it fails, naming the widest feature.
  static absl::StatusOr<Index> Width(const std::vector<const Column*>& features, Index most);

  static absl::StatusOr<Design> Fit(const std::vector<const Column*>& features, Scaling scaling,
                                    std::vector<std::string>& warnings);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Design> Load(const state::Design& state);
  [[nodiscard]] state::Design Save() const;

  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  [[nodiscard]] const std::vector<DesignColumn>& columns() const { return columns_; }
  [[nodiscard]] Index width() const { return columns_.size(); }

  // Gaps and unseen categories are reported in `warnings`.
  absl::StatusOr<MatchedInputs> Match(const Table& table,
                                      std::vector<std::string>& warnings) const {
    return encoder_.Match(table, warnings);
  }
  // Fills `out`, which has width() columns, with rows from `begin` on.
  void Fill(const MatchedInputs& rows, Index begin, MatrixView out) const;
  // All the rows, in parallel.
  [[nodiscard]] Matrix Whole(const MatchedInputs& rows) const;

  // The reverse: a column for each input, in the user's units. A category is the index of its
  // largest indicator.
  [[nodiscard]] Matrix Decode(const ConstMatrixView& rows) const;

 private:
  Encoder encoder_;
  std::vector<DesignColumn> columns_;
  // Input i has the columns from starts_[i] up to starts_[i + 1].
  std::vector<Index> starts_;
};

}  // namespace leadline
