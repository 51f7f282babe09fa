// Operations that treat each value alike.
#pragma once

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// x + scale * y, for tensors of one shape.
template <typename T>
Tensor<T> Add(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y, double scale = 1);

// Adds each row of `y` to its share of the rows of `x`: a vector to every pixel of its image.
template <typename T>
Tensor<T> AddToGroups(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y);

// Value by value.
template <typename T>
Tensor<T> Multiply(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y);

template <typename T>
Tensor<T> Scale(Tape<T>& tape, const Tensor<T>& x, double factor);

// Zeroes each value with chance `rate`, and scales up the rest (Srivastava et al., 2014).
template <typename T>
Tensor<T> Dropout(Tape<T>& tape, const Tensor<T>& x, double rate);

}  // namespace leadline::autodiff
