#pragma once

#include <string_view>

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// GELU is the approximation by tanh (Hendrycks and Gimpel, 2016).
enum class Activation { kNone, kRelu, kGelu, kSilu, kTanh, kSigmoid, kExp };

// "relu", "gelu", "silu", "tanh" or "sigmoid". Anything else is kNone.
Activation ActivationNamed(std::string_view name);

template <typename T>
Tensor<T> Activate(Tape<T>& tape, const Tensor<T>& x, Activation activation);

// The same in place, on the result of the operation that was just recorded.
template <typename T>
Tensor<T> Activated(Tape<T>& tape, const Tensor<T>& y, Activation activation);

}  // namespace leadline::autodiff
