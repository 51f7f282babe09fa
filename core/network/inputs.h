// A network's inputs: a table's rows as numbers, perhaps with a sequence for each.
#pragma once

#include <optional>
#include <span>

#include "core/network/row_coder.h"
#include "core/network/sequence_coder.h"
#include "leadline/v1/model.pb.h"

namespace leadline::network {

// A table's rows, matched to the inputs and checked. The table must outlive it.
struct MatchedRows {
  Index count = 0;
  std::optional<MatchedInputs> columns{};
  SequenceRows sequences{};
};

// The rows of a table, held as the network reads them, for training.
struct Examples {
  Layout layout;
  Index count = 0;
  std::vector<float> values{};
  SequenceRows sequences{};

  [[nodiscard]] Batch Take(Tape& tape, std::span<const int32_t> rows) const;
};

class Inputs {
 public:
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Inputs> Load(const state::NetworkInputs& state);
  // About the most memory that Load takes.
  static int64_t Bytes(const state::NetworkInputs& state);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] InputSchemas Schemas() const;
  // Only if the layout has a row.
  [[nodiscard]] const RowCoder& rows() const { return *rows_; }

  absl::StatusOr<MatchedRows> Match(const Table& table, std::vector<std::string>& warnings) const;
  [[nodiscard]] Batch Take(Tape& tape, const MatchedRows& rows, Index begin, Index count) const;

 private:
  std::optional<RowCoder> rows_;
  std::optional<SequenceCoder> sequence_;
  Layout layout_;
};

// Reads the request's table for training. If `state` is not from an earlier fit, and the request
// has features, their scaling is first fitted and put there. Warnings go in the report.
absl::StatusOr<Examples> ReadExamples(const RowRequest& request, state::NetworkInputs& state,
                                      v1::Report& report);

// The most that the Examples of a table take.
int64_t ExampleBytes(const Layout& layout, const Table& table);

// Those rows of `all`, whose measurements have so many channels.
SequenceRows TakeSequences(const SequenceRows& all, Index channels, std::span<const int32_t> rows);

// One row with a sequence of that length, for a tape that is measuring.
Batch BlankBatch(Tape& tape, const Layout& layout, Index steps = 0);

}  // namespace leadline::network
