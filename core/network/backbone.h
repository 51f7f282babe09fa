// The part of a network that turns a row into features: convolutions or attention over its signal
// or its sequence, and then dense layers over what they found and the row's other inputs.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/network/sequence_encoder.h"
#include "core/network/state.pb.h"
#include "leadline/v1/model.pb.h"

namespace leadline::network {

// Fills in the hidden layers if none are given, drops those of width 0, and checks the options.
absl::Status ResolveDense(v1::DenseOptions& options, const std::vector<int32_t>& usual);
// The hidden layers' widths.
std::vector<int32_t> WidthsOf(const v1::DenseOptions& options);
// As ResolveDense, for the channels and the window.
absl::Status ResolveConvolution(v1::ConvolutionOptions& options, const RowLayout& layout);

// Refuses to go on from a stored network if the options that were `given` ask for other layers.
absl::Status CheckSameLayers(const state::Backbone& stored, const state::Backbone& given);

// Says in the report's details how the inputs were read, and what the layers are.
void DescribeNetwork(const Layout& layout, const state::Backbone& layers, v1::Report& report);

class Backbone {
 public:
  // Checks `state`, which is untrusted.
  static absl::StatusOr<Backbone> Of(autodiff::Parameters& parameters, state::Backbone state,
                                     const Layout& layout);

  // `attention`, if given, gets each row's attention from its class token: to itself, and then to
  // each patch.
  Tensor operator()(Tape& tape, const Batch& batch, std::vector<float>* attention = nullptr) const;

  [[nodiscard]] Index features() const { return dense_.outputs; }
  [[nodiscard]] Extent patches() const { return patches_; }

 private:
  enum class Pooling { kNone, kMax, kMean };

  Index AddConvolutions(autodiff::Parameters& parameters, const state::Backbone& state);
  absl::Status AddAttention(autodiff::Parameters& parameters, const state::Backbone& state);
  Tensor Convolved(Tape& tape, Images images) const;
  Tensor Attended(Tape& tape, const Batch& batch, std::vector<float>* attention) const;
  Images SignalOf(Tape& tape, const Batch& batch) const;

  Layout layout_;
  std::vector<autodiff::ConvolutionLayer> convolutions_;
  Pooling pooling_ = Pooling::kNone;
  bool attends_ = false;
  bool class_token_ = false;
  autodiff::ConvolutionLayer patcher_;
  Extent patches_;
  SequenceEncoder encoder_;
  autodiff::DenseStack dense_;
};

}  // namespace leadline::network
