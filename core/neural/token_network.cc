#include "core/neural/token_network.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/network/inputs.h"

namespace leadline::neural {

using network::SequenceRows;
using network::Tape;

absl::StatusOr<TokenNetwork> TokenNetwork::Of(const state::TokenWriter& state,
                                              autodiff::Start start) {
  TokenNetwork net = {autodiff::Parameters(start)};
  ASSIGN_OR_RETURN(net.output, network::SequenceCoder::Load(state.output()));
  v1::AttentionOptions attention = state.attention();
  RETURN_IF_ERROR(network::ResolveAttention(attention, 1));
  network::SequenceLayout written = net.output.layout();
  const bool sound = written.vocabulary > 0 && state.context() >= 2 &&
                     state.context() <= network::kMostSteps && state.dropout() >= 0 &&
                     state.dropout() < 1;
  if (!sound) {
    return absl::DataLossError("its description of the tokens is damaged");
  }
  net.context = written.most_steps = state.context();
  autodiff::TransformerShape shape = network::ShapeOf(attention, state.dropout());
  network::Layout read;
  if (state.has_source()) {
    ASSIGN_OR_RETURN(net.source, network::SequenceCoder::Load(state.source()));
    read.sequence = net.source->layout();
    net.encoder = {net.parameters, read.sequence, shape};
  }
  shape.causal = true;
  shape.crosses = state.has_source();
  net.decoder = {net.parameters, written, shape};
  net.head = {net.parameters, shape.width, written.vocabulary};

  const auto measure = [&](double source_steps, double steps) {
    return network::Footprint::Of(net.parameters.size(), 1, [&](Tape& tape) {
      const auto blank = [&](double length, Index most) {
        return BlankBatch(tape, read, std::min<Index>(std::lround(length), most)).sequences;
      };
      net.Scores(tape, blank(source_steps, read.sequence.most_steps),
                 blank(steps + 1, net.context + 1));
    });
  };
  ASSIGN_OR_RETURN(net.footprint, measure(state.source().longest(), state.output().longest()));
  ASSIGN_OR_RETURN(const network::Footprint usual,
                   measure(state.source().mean_length(), state.output().mean_length()));
  net.footprint.row.multiplications = usual.row.multiplications;
  return net;
}

Pieces TokenNetwork::Cut(const SequenceRows& rows) const {
  Pieces pieces;
  std::vector<int32_t>& labels = pieces.labels.tokens;
  for (size_t row = 0; row < rows.runs.size(); ++row) {
    const auto [begin, size] = rows.runs[row];
    const Index first = labels.size();
    labels.insert(labels.end(), rows.tokens.begin() + begin, rows.tokens.begin() + begin + size);
    labels.push_back(network::kEndToken);
    for (Index at = 0; at <= size; at += context + 1) {
      pieces.labels.runs.push_back({first + at, std::min(context + 1, size + 1 - at)});
      pieces.rows.push_back(row);
    }
  }
  return pieces;
}

network::Sequences TokenNetwork::Encode(Tape& tape, const SequenceRows& sources) const {
  return source ? encoder(tape, encoder.Embed(tape, sources), sources.runs) : network::Sequences();
}

network::Tensor TokenNetwork::Scores(Tape& tape, const SequenceRows& sources,
                                     const SequenceRows& labels) const {
  const network::Sequences encoded = Encode(tape, sources);
  // The start token takes the first place, so the last label is not read.
  std::vector<network::Run> read = labels.runs;
  for (network::Run& run : read) {
    --run.size;
  }
  return head(tape, decoder(tape, decoder.Embed(tape, labels), read, {.other = &encoded}).tokens);
}

}  // namespace leadline::neural
