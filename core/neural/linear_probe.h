#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/autodiff/tape.h"
#include "core/base/context.h"

namespace leadline::neural {

// Softmax regression on frozen features, with a standard normal prior on the weights of features
// that are centred and have a mean square of 1. Returns a row of weights for each feature as it was
// given, and then the biases.
absl::StatusOr<std::vector<float>> FitProbe(autodiff::RowMatrix<float> features,
                                            std::span<const int32_t> labels, int classes,
                                            const Context& context);

}  // namespace leadline::neural
