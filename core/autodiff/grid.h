#pragma once

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// The size of an image, a window or a step, in pixels. A spectrum is an image of height 1.
struct Extent {
  Index height = 1;
  Index width = 1;

  [[nodiscard]] Index pixels() const { return height * width; }
  bool operator==(const Extent&) const = default;
};

struct Window {
  Extent size;
  Extent stride = {1, 1};
  // Zeros on each side; less than the size.
  Extent padding = {0, 0};

  // The window that keeps an image's size, for an odd `side`.
  static Window Centred(Index side, Extent image) {
    const Index height = image.height == 1 ? 1 : side;
    return {{height, side}, {1, 1}, {height / 2, side / 2}};
  }

  // Where it fits on an image.
  [[nodiscard]] Extent Places(Extent image) const {
    return {(image.height + 2 * padding.height - size.height) / stride.height + 1,
            (image.width + 2 * padding.width - size.width) / stride.width + 1};
  }
};

// A batch of images, with a row for each pixel and a column for each channel.
template <typename T>
struct Images {
  Tensor<T> pixels;
  Extent extent;

  [[nodiscard]] Index count() const { return pixels.rows / extent.pixels(); }
  [[nodiscard]] Index channels() const { return pixels.columns; }
  // A row for each image.
  [[nodiscard]] Tensor<T> Flattened() const {
    return pixels.Reshaped(extent.pixels() * channels());
  }
};

}  // namespace leadline::autodiff
