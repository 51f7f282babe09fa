// Dense layers down to a short code, and their mirror image back to the row.
#pragma once

#include "core/autodiff/layers.h"
#include "core/network/footprint.h"
#include "core/network/state.pb.h"

namespace leadline::network {

struct HourglassShape {
  // Of a row, and of a code.
  Index width = 0;
  Index components = 0;
  // How many numbers the encoder gives for each component.
  Index per_component = 1;
  // How many more inputs each half takes, after its own.
  Index conditions = 0;
};

struct Hourglass {
  autodiff::Parameters parameters;
  autodiff::DenseStack narrowing{};
  autodiff::DenseLayer coder{};
  autodiff::DenseStack widening{};
  autodiff::DenseLayer rebuilder{};
  // Of both halves.
  Footprint footprint{};

  // Checks `dense` and the components, which may be untrusted.
  static absl::StatusOr<Hourglass> Of(v1::DenseOptions dense, const HourglassShape& shape,
                                      autodiff::Start start = {});

  Tensor Encode(Tape& tape, const Tensor& rows) const { return coder(tape, narrowing(tape, rows)); }
  Tensor Decode(Tape& tape, const Tensor& codes) const {
    return rebuilder(tape, widening(tape, codes));
  }
};

// Those layers, as CheckSameLayers and DescribeNetwork take them.
state::Backbone LayersOf(const v1::DenseOptions& dense);

// Refuses to go on from a stored hourglass if another is asked for. 0 components ask for nothing.
absl::Status CheckSameHourglass(const v1::DenseOptions& stored, int32_t stored_components,
                                const v1::DenseOptions& given, int32_t given_components);

}  // namespace leadline::network
