#pragma once

#include "core/autodiff/activation.h"
#include "core/autodiff/grid.h"

namespace leadline::autodiff {

// Multi-channel cross-correlation, as one matrix product whose left factor is read from the images
// where they lie. `weights` has a row for each (down, across, input channel), in that order, and a
// column for each output channel. The images must hold fewer than 2^31 values, padding included.
template <typename T>
Images<T> Convolve(Tape<T>& tape, const Images<T>& x, const Window& window,
                   const Tensor<T>& weights, const Tensor<T>& bias,
                   Activation activation = Activation::kNone);

}  // namespace leadline::autodiff
