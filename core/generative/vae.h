// The variational autoencoder (Kingma and Welling, 2014). A row comes from a short random code:
// the decoder gives its numbers' means and its categories' scores. The noise about those means is
// learned too, which sets the balance between rebuilding a row and keeping its code normal.
#pragma once

#include <memory>
#include <span>

#include "core/generative/generator.h"
#include "core/network/hourglass.h"

namespace leadline::generative {

struct VaeNetwork {
  network::Hourglass hourglass;
  network::RowLayout layout{};
  Index components = 0;
  int32_t classes = 0;
  autodiff::Parameter noises{};

  // Checks `state`, which is untrusted, but for its population and weights.
  static absl::StatusOr<VaeNetwork> Of(const state::Vae& state, const network::RowLayout& layout,
                                       int32_t classes, autodiff::Start start = {});

  // For each row, the means of its code's components, and then the logs of their variances.
  Tensor Encode(Tape& tape, const Tensor& rows, std::span<const int32_t> of_rows) const;
  // A code from each row of those `normals`, given a standard normal draw for each component.
  Tensor Draw(Tape& tape, const Tensor& normals, const Tensor& draws) const;
  Tensor Decode(Tape& tape, const Tensor& codes, std::span<const int32_t> of_rows) const;

  // A row for each noise. There is one for each channel of the signal, and each other value.
  Tensor LogVariances(Tape& tape) const;
  [[nodiscard]] Index NoiseOf(Index value) const {
    return value < layout.signal() ? value % layout.channels
                                   : layout.channels + value - layout.signal();
  }
};

// Which of a category's indicators is on, in a row with gaps. It is -1 for a gap.
int32_t CategoryIn(const float* values, Run category);

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> VaeModelOf(state::Vae state);

}  // namespace leadline::generative
