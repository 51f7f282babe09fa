#include "core/network/sequence_encoder.h"

#include "core/base/status.h"
#include "core/model/options.h"

namespace leadline::network {
namespace {

// Large enough from the start to tell tokens and places apart, beside sinusoids of size 0.7.
constexpr double kTokenDeviation = 0.7;
constexpr double kPositionDeviation = 0.5;

}  // namespace

absl::Status ResolveAttention(v1::AttentionOptions& options, int blocks) {
  RETURN_IF_ERROR(ResolveOptions(options));
  if (options.width() % options.heads() != 0) {
    return InvalidArgument("option width: %d is not a multiple of heads, which is %d; change one",
                           options.width(), options.heads());
  }
  options.set_blocks(options.has_blocks() ? options.blocks() : blocks);
  options.set_feed_forward(options.has_feed_forward() ? options.feed_forward()
                                                      : 2 * options.width());
  return absl::OkStatus();
}

autodiff::TransformerShape ShapeOf(const v1::AttentionOptions& options, double dropout) {
  return {options.width(), options.heads(), options.blocks(), options.feed_forward(), dropout};
}

int64_t PositionBytes(const v1::AttentionOptions& options) {
  return (kMostSteps + 1) * std::max(options.width(), 0) * sizeof(float);
}

SequenceEncoder::SequenceEncoder(autodiff::Parameters& parameters, const SequenceLayout& layout,
                                 const autodiff::TransformerShape& shape, bool learned)
    : layout_(layout) {
  if (layout.vocabulary > 0) {
    vocabulary_ = parameters.Add(layout.vocabulary, shape.width, 0, kTokenDeviation);
  } else if (layout.channels > 0) {
    // Whatever the number of channels, a step starts about as large as its position.
    const double gain = std::sqrt((layout.channels + shape.width) / (4.0 * layout.channels));
    projection_ = {parameters, layout.channels, shape.width, autodiff::Activation::kNone, gain};
  }
  start_ = parameters.Add(1, shape.width, 0, kTokenDeviation);
  if (learned) {
    positions_ = parameters.Add(layout.most_steps + 1, shape.width, 0, kPositionDeviation);
  } else {
    sinusoids_ = autodiff::SinusoidTable<float>(layout.most_steps + 1, shape.width);
  }
  transformer_ = {parameters, shape};
}

Tensor SequenceEncoder::Embed(Tape& tape, const SequenceRows& rows) const {
  if (layout_.vocabulary > 0) {
    return TakeRows(tape, tape.Use(vocabulary_), rows.tokens);
  }
  const Index steps = rows.runs.back().begin + rows.runs.back().size;
  const Tensor measurements = tape.Constant(steps, layout_.channels);
  std::ranges::copy(rows.measurements, measurements.values());
  return projection_(tape, measurements);
}

Sequences SequenceEncoder::operator()(Tape& tape, const Tensor& steps, const std::vector<Run>& runs,
                                      const autodiff::TransformerInputs<float>& with) const {
  const bool continues = with.memory != nullptr && !with.memory->lengths.empty();
  Sequences sequences;
  std::vector<int32_t> sources;
  std::vector<int32_t> places;
  for (size_t i = 0; i < runs.size(); ++i) {
    sequences.runs.push_back({std::ssize(sources), runs[i].size + (continues ? 0 : 1)});
    for (Index step = continues ? 0 : -1; step < runs[i].size; ++step) {
      sources.push_back(step < 0 ? steps.rows : runs[i].begin + step);
      places.push_back(step + (continues ? with.memory->lengths[i] : 1));
    }
  }
  const Tensor positions =
      sinusoids_.empty() ? tape.Use(positions_)
                         : tape.Borrowed(sinusoids_.data(), layout_.most_steps + 1, steps.columns);
  const Tensor tokens = TakeRows(tape, JoinRows(tape, steps, tape.Use(start_)), std::move(sources));
  sequences.tokens = Add(tape, tokens, TakeRows(tape, positions, std::move(places)));
  sequences.tokens = transformer_(tape, sequences, with);
  return sequences;
}

}  // namespace leadline::network
