// Operations that change an image's resolution.
#pragma once

#include "core/autodiff/grid.h"

namespace leadline::autodiff {

// Each takes blocks of that size, side by side. Pixels beyond the last whole block are left out.
template <typename T>
Images<T> MaxPool(Tape<T>& tape, const Images<T>& x, Extent block);
template <typename T>
Images<T> MeanPool(Tape<T>& tape, const Images<T>& x, Extent block);

// To any size, by the nearest pixel.
template <typename T>
Images<T> Upsample(Tape<T>& tape, const Images<T>& x, Extent extent);

// The block that halves an image, along each side that can be halved.
inline Extent Halving(Extent image) { return {image.height > 1 ? 2 : 1, image.width > 1 ? 2 : 1}; }
inline Extent Pooled(Extent image, Extent block) {
  return {image.height / block.height, image.width / block.width};
}

}  // namespace leadline::autodiff
