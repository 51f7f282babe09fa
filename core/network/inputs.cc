#include "core/network/inputs.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline::network {

int64_t ExampleBytes(const Layout& layout, const Table& table) {
  // A character becomes four bytes, in a vector that may be three times its size as it grows.
  constexpr int64_t kGrowth = 12;
  // What describes an input, in the design and in the model.
  constexpr int64_t kPerInput = 1024;
  int64_t sequences = 0;
  for (const Column& column : table.columns()) {
    for (Index row = 0; row < table.rows() && layout.sequence.present(); ++row) {
      sequences += kGrowth * (column.is_text() ? column.text(row).size() + 4 : column.width());
    }
  }
  return sequences + layout.row.width() * (kPerInput + table.rows() * sizeof(float));
}

SequenceRows TakeSequences(const SequenceRows& all, Index channels, std::span<const int32_t> rows) {
  SequenceRows taken;
  Index steps = 0;
  for (size_t i = 0; i < rows.size() && !all.runs.empty(); ++i) {
    const auto [begin, size] = all.runs[rows[i]];
    taken.runs.push_back({std::exchange(steps, steps + size), size});
    if (channels == 0) {
      taken.tokens.insert(taken.tokens.end(), all.tokens.begin() + begin,
                          all.tokens.begin() + begin + size);
    } else {
      taken.measurements.insert(taken.measurements.end(),
                                all.measurements.begin() + begin * channels,
                                all.measurements.begin() + (begin + size) * channels);
    }
  }
  return taken;
}

Batch BlankBatch(Tape& tape, const Layout& layout, Index steps) {
  return {tape.Borrowed(nullptr, 1, layout.row.width()),
          {{{0, steps}}, std::vector<int32_t>(steps)}};
}

Batch Examples::Take(Tape& tape, std::span<const int32_t> rows) const {
  const Index width = layout.row.width();
  Batch batch = {tape.Constant(rows.size(), width),
                 TakeSequences(sequences, layout.sequence.channels, rows)};
  for (size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(values.begin() + rows[i] * width, width, batch.values.row(i));
  }
  return batch;
}

absl::StatusOr<Inputs> Inputs::Load(const state::NetworkInputs& state) {
  Inputs inputs;
  if (state.has_rows() || !state.has_sequence()) {
    ASSIGN_OR_RETURN(inputs.rows_, RowCoder::Load(state.rows()));
    inputs.layout_.row = inputs.rows_->layout();
  }
  if (state.has_sequence()) {
    ASSIGN_OR_RETURN(inputs.sequence_, SequenceCoder::Load(state.sequence()));
    inputs.layout_.sequence = inputs.sequence_->layout();
  }
  return inputs;
}

int64_t Inputs::Bytes(const state::NetworkInputs& state) {
  return RowCoderBytes(state.rows()) + 4 * state.sequence().SpaceUsedLong();
}

InputSchemas Inputs::Schemas() const {
  InputSchemas schemas = sequence_ ? sequence_->state().columns() : InputSchemas();
  if (rows_) {
    schemas.MergeFrom(rows_->inputs());
  }
  return schemas;
}

absl::StatusOr<MatchedRows> Inputs::Match(const Table& table,
                                          std::vector<std::string>& warnings) const {
  MatchedRows matched = {table.rows()};
  if (rows_) {
    ASSIGN_OR_RETURN(matched.columns, rows_->Match(table, warnings));
  }
  if (sequence_) {
    ASSIGN_OR_RETURN(matched.sequences, sequence_->Read(table, warnings));
    RETURN_IF_ERROR(sequence_->CheckLengths(matched.sequences));
  }
  return matched;
}

Batch Inputs::Take(Tape& tape, const MatchedRows& rows, Index begin, Index count) const {
  Batch batch = {tape.Constant(count, layout_.row.width())};
  if (rows_) {
    rows_->Fill(*rows.columns, begin, count, batch.values.values());
  }
  if (sequence_) {
    std::vector<int32_t> chosen(count);
    std::iota(chosen.begin(), chosen.end(), begin);
    batch.sequences = TakeSequences(rows.sequences, layout_.sequence.channels, chosen);
  }
  return batch;
}

absl::StatusOr<Examples> ReadExamples(const RowRequest& request, state::NetworkInputs& state,
                                      v1::Report& report) {
  const Table& table = *request.table;
  std::vector<std::string> warnings;
  if (!state.has_rows() && !request.features.empty()) {
    ASSIGN_OR_RETURN(const RowCoder coder, RowCoder::Fit(request, warnings));
    *state.mutable_rows() = coder.state();
  }
  ASSIGN_OR_RETURN(const Inputs inputs, Inputs::Load(state));
  if (state.has_rows()) {
    RETURN_IF_ERROR(inputs.rows().CheckShape(request.signal));
  }
  ASSIGN_OR_RETURN(MatchedRows matched, inputs.Match(table, warnings));
  report.mutable_warnings()->Add(warnings.begin(), warnings.end());
  const Index width = inputs.layout().row.width();
  Examples examples = {inputs.layout(), table.rows(), std::vector<float>(table.rows() * width),
                       std::move(matched.sequences)};
  if (matched.columns) {
    ParallelBlocks(table.rows(), 32 + (Index{1} << 16U) / width, [&](Index begin, Index count) {
      inputs.rows().Fill(*matched.columns, begin, count, &examples.values[begin * width]);
    });
  }
  return examples;
}

}  // namespace leadline::network
