// A causal transformer that scores each next token, perhaps attending to an encoded source.
#pragma once

#include <optional>

#include "core/network/footprint.h"
#include "core/network/sequence_coder.h"
#include "core/network/sequence_encoder.h"
#include "core/neural/state.pb.h"

namespace leadline::neural {

// What is to be predicted: each row's tokens and then its end, cut where they outrun the context.
struct Pieces {
  network::SequenceRows labels;
  // The row that each piece is from.
  std::vector<int32_t> rows;
};

struct TokenNetwork {
  autodiff::Parameters parameters;
  std::optional<network::SequenceCoder> source{};
  network::SequenceCoder output{};
  // The most tokens that it reads after a start token.
  Index context = 0;
  network::SequenceEncoder encoder{};
  network::SequenceEncoder decoder{};
  autodiff::DenseLayer head{};
  network::Footprint footprint{};

  // From all of the state but its weights. It is untrusted.
  static absl::StatusOr<TokenNetwork> Of(const state::TokenWriter& state,
                                         autodiff::Start start = {});

  [[nodiscard]] Pieces Cut(const network::SequenceRows& rows) const;

  // Empty if there is no source.
  network::Sequences Encode(network::Tape& tape, const network::SequenceRows& sources) const;
  // A row of scores for each of the labels, given those before it.
  network::Tensor Scores(network::Tape& tape, const network::SequenceRows& sources,
                         const network::SequenceRows& labels) const;
};

}  // namespace leadline::neural
