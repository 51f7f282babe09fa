// A transformer with what comes before it: a start token, each step's vector, and its position.
#pragma once

#include "absl/status/status.h"
#include "core/autodiff/transformer.h"
#include "core/network/layout.h"
#include "leadline/v1/network.pb.h"

namespace leadline::network {

using Sequences = autodiff::Sequences<float>;

// Fills in the defaults that are worked out, and checks the options, which may be untrusted.
absl::Status ResolveAttention(v1::AttentionOptions& options, int blocks);

autodiff::TransformerShape ShapeOf(const v1::AttentionOptions& options, double dropout);

// The most that an encoder with those options, which are untrusted, holds beside its weights.
int64_t PositionBytes(const v1::AttentionOptions& options);

class SequenceEncoder {
 public:
  SequenceEncoder() = default;
  // Positions are sinusoids, unless they are `learned`.
  SequenceEncoder(autodiff::Parameters& parameters, const SequenceLayout& layout,
                  const autodiff::TransformerShape& shape, bool learned = false);

  // A vector for each step.
  Tensor Embed(Tape& tape, const SequenceRows& rows) const;
  // The transformer's output for the start token, and then each step, of each run of `steps`. If
  // `with` has a memory that holds earlier tokens, they go on from there, with no start token.
  Sequences operator()(Tape& tape, const Tensor& steps, const std::vector<Run>& runs,
                       const autodiff::TransformerInputs<float>& with = {}) const;

 private:
  SequenceLayout layout_;
  autodiff::Parameter vocabulary_;
  autodiff::DenseLayer projection_;
  autodiff::Parameter start_;
  autodiff::Parameter positions_;
  std::vector<float> sinusoids_;
  autodiff::Transformer transformer_;
};

}  // namespace leadline::network
