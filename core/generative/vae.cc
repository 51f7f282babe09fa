#include "core/generative/vae.h"

#include <algorithm>
#include <cmath>

namespace leadline::generative {
namespace {

// Adds an indicator for each class. A row with no class has none on.
Tensor Labelled(Tape& tape, const Tensor& rows, std::span<const int32_t> of_rows, int32_t classes) {
  if (classes == 0) {
    return rows;
  }
  // Large enough to be heeded from the start, beside all the other inputs.
  constexpr float kOn = 3;
  const Tensor indicators = tape.Constant(rows.rows, classes);
  std::fill_n(indicators.values(), indicators.size(), 0);
  for (Index row = 0; row < rows.rows; ++row) {
    if (of_rows[row] < classes) {
      indicators.row(row)[of_rows[row]] = kOn;
    }
  }
  return JoinColumns(tape, rows, indicators);
}

}  // namespace

absl::StatusOr<VaeNetwork> VaeNetwork::Of(const state::Vae& state, const network::RowLayout& layout,
                                          int32_t classes, autodiff::Start start) {
  // How many rows, and codes, training holds beside the hourglass's own.
  constexpr double kCopies = 8;
  const Index components = state.components();
  ASSIGN_OR_RETURN(
      network::Hourglass hourglass,
      network::Hourglass::Of(state.dense(), {layout.width(), components, 2, classes}, start));
  const autodiff::Parameter noises = hourglass.parameters.Add(layout.channels + layout.others, 1);
  hourglass.footprint.parameters = hourglass.parameters.size();
  hourglass.footprint.row.bytes +=
      kCopies * (layout.width() + components + classes) * sizeof(float);
  return VaeNetwork{std::move(hourglass), layout, components, classes, noises};
}

Tensor VaeNetwork::Encode(Tape& tape, const Tensor& rows, std::span<const int32_t> of_rows) const {
  return hourglass.Encode(tape, Labelled(tape, rows, of_rows, classes));
}

Tensor VaeNetwork::Draw(Tape& tape, const Tensor& normals, const Tensor& draws) const {
  const Tensor logs = Scale(tape, TakeColumns(tape, normals, components, components), 0.5);
  const Tensor offsets = Multiply(tape, Activate(tape, logs, autodiff::Activation::kExp), draws);
  return Add(tape, TakeColumns(tape, normals, 0, components), offsets);
}

Tensor VaeNetwork::Decode(Tape& tape, const Tensor& codes, std::span<const int32_t> of_rows) const {
  return hourglass.Decode(tape, Labelled(tape, codes, of_rows, classes));
}

Tensor VaeNetwork::LogVariances(Tape& tape) const {
  // No noise is under 1% of its value's deviation, or one that the code fixes exactly would be all
  // that training attends to.
  constexpr double kFurthest = 9.2;
  return Scale(tape, Activate(tape, tape.Use(noises), autodiff::Activation::kTanh), kFurthest);
}

int32_t CategoryIn(const float* values, Run category) {
  const float* first = values + category.begin;
  return std::isnan(*first) ? -1 : std::max_element(first, first + category.size) - first;
}

}  // namespace leadline::generative
