// Each loss is one number: a sum over rows, in which `weights`, unless empty, scales each row.
#pragma once

#include <span>

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// Of the softmax of each row's scores.
template <typename T>
Tensor<T> CrossEntropy(Tape<T>& tape, const Tensor<T>& scores, std::span<const int32_t> labels,
                       std::span<const float> weights = {});

// `targets` is a constant of the same shape. Where it is NaN there is no loss.
template <typename T>
Tensor<T> SquaredError(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& targets,
                       std::span<const float> weights = {});

// Twice the negative log density of constant `errors` under centred normals, less log(2 pi).
template <typename T>
Tensor<T> NormalDeviance(Tape<T>& tape, const Tensor<T>& log_variances, const Tensor<T>& errors,
                         std::span<const float> weights = {});

// The Kullback-Leibler divergence of independent normals from standard ones. Each row holds the
// means, and then the logs of the variances.
template <typename T>
Tensor<T> DivergenceFromStandard(Tape<T>& tape, const Tensor<T>& normals,
                                 std::span<const float> weights = {});

// NT-Xent (Chen et al., 2020). Rows 2i and 2i + 1 are views of one example, and each must pick out
// the other from all the rest by cosine similarity. O(rows^2 x columns).
template <typename T>
Tensor<T> ContrastiveLoss(Tape<T>& tape, const Tensor<T>& views, double temperature);

// Turns `size` scores into probabilities, and returns the log of what their exponentials add up to.
template <typename T>
T SoftmaxInPlace(T* scores, Index size);

}  // namespace leadline::autodiff
