#pragma once

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// Gives each row mean 0 and variance 1, and then each column its gain and bias (Ba, Kiros and
// Hinton, 2016).
template <typename T>
Tensor<T> LayerNorm(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& gain,
                    const Tensor<T>& bias);

}  // namespace leadline::autodiff
