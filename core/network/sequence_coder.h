// Turns a table's rows into sequences of tokens or of measurements, and tokens back into a column.
//
// A sequence is a text, a tensor of shape [steps] or [steps, channels], or a row of numeric
// columns. Numeric ones end at their last value, so gaps pad the shorter ones.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/data/inputs.h"
#include "core/network/layout.h"
#include "core/network/state.pb.h"

namespace leadline::network {

// These come before the vocabulary.
enum SpecialToken : int32_t { kStartToken, kEndToken, kUnknownToken, kFirstWord };

class SequenceCoder {
 public:
  // `tokens` is the option of that name. With `discrete`, whole numbers are tokens by default.
  static absl::StatusOr<SequenceCoder> Fit(const Table& table,
                                           const std::vector<const Column*>& columns,
                                           const std::string& tokens, bool discrete);
  // Checks `state`, which is untrusted.
  static absl::StatusOr<SequenceCoder> Load(state::SequenceCoder state);

  [[nodiscard]] const state::SequenceCoder& state() const { return state_; }
  [[nodiscard]] SequenceLayout layout() const;

  // Of any length.
  absl::StatusOr<SequenceRows> Read(const Table& table, std::vector<std::string>& warnings) const;
  // Fails, naming the row, on a sequence that is longer than the layout allows.
  [[nodiscard]] absl::Status CheckLengths(const SequenceRows& rows) const;

  // How many numbers every sequence has, if they are numbers and all have the same; otherwise 0.
  [[nodiscard]] int32_t fixed_length() const;
  [[nodiscard]] std::string_view Word(int32_t token) const;
  // A tensor if there is a fixed length, and otherwise texts.
  [[nodiscard]] Column Write(std::string name, std::span<const std::vector<int32_t>> rows) const;

 private:
  state::SequenceCoder state_;
  absl::flat_hash_map<std::string, int32_t> tokens_;
};

}  // namespace leadline::network
