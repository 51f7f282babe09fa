#pragma once

#include "core/autodiff/activation.h"
#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// activation(x weights + bias). `weights` has a row for each input, and `bias` is one row.
template <typename T>
Tensor<T> Dense(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& weights, const Tensor<T>& bias,
                Activation activation = Activation::kNone);

// The same with no bias.
template <typename T>
Tensor<T> MatrixProduct(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& weights);

// Adds up `rows` rows of `columns` values, onto `sum`.
template <typename T>
void AddRows(const T* values, Index rows, Index columns, T* sum);

}  // namespace leadline::autodiff
