// What a network reads of each row, and a batch of such rows.
#pragma once

#include <vector>

#include "core/autodiff/arrangement.h"
#include "core/autodiff/grid.h"
#include "core/numeric/matrix.h"

namespace leadline::network {

using Tape = autodiff::Tape<float>;
using Tensor = autodiff::Tensor<float>;
using Images = autodiff::Images<float>;
using autodiff::Cost;
using autodiff::Extent;
using autodiff::Run;

// A row's values are its signal, an image or a spectrum with its channels last, and then any other
// inputs.
struct RowLayout {
  Extent extent = {0, 0};
  Index channels = 0;
  Index others = 0;

  [[nodiscard]] Index signal() const { return extent.pixels() * channels; }
  [[nodiscard]] Index width() const { return signal() + others; }
  [[nodiscard]] bool is_image() const { return extent.height > 1; }
};

inline constexpr Index kMostSteps = 2048;

// A sequence's steps are tokens, or vectors of measurements.
struct SequenceLayout {
  Index vocabulary = 0;
  Index channels = 0;
  // The most steps that the network takes at once.
  Index most_steps = 0;

  [[nodiscard]] bool present() const { return vocabulary + channels > 0; }
};

struct Layout {
  RowLayout row;
  SequenceLayout sequence{};
};

// Sequences of different lengths, one after another.
struct SequenceRows {
  std::vector<Run> runs{};
  std::vector<int32_t> tokens{};
  std::vector<float> measurements{};
};

struct Batch {
  // A row for each example.
  Tensor values;
  SequenceRows sequences{};
};

}  // namespace leadline::network
