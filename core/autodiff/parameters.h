#pragma once

#include <vector>

#include "core/autodiff/activation.h"
#include "core/base/random.h"

namespace leadline::autodiff {

// How a layer's first weights keep the variance of its signals steady.
enum class Start {
  // He's before a ReLU, GELU or SiLU, and otherwise Xavier's.
  kByActivation,
  // Variance 2 / (inputs + outputs) (Glorot and Bengio, 2010).
  kXavier,
  // Variance 2 / inputs (He et al., 2015).
  kHe,
};

// Lays out a network's parameters in one array, in the order in which its layers ask for them. That
// order is part of how models are stored.
class Parameters {
 public:
  explicit Parameters(Start start = Start::kByActivation) : start_(start) {}

  // Each value starts as a draw from a normal distribution.
  Parameter Add(Index rows, Index columns, double mean = 0, double deviation = 0);
  // A row for each input. `gain` scales their first values.
  Parameter AddWeights(Index inputs, Index outputs, Activation next, double gain = 1);

  [[nodiscard]] Index size() const { return size_; }

  template <typename T>
  [[nodiscard]] std::vector<T> Draw(Random& random) const {
    std::vector<T> weights(size_);
    for (const auto& [parameter, mean, deviation] : entries_) {
      for (Index i = 0; i < parameter.rows * parameter.columns; ++i) {
        weights[parameter.offset + i] = mean + (deviation > 0 ? deviation * random.Normal() : 0);
      }
    }
    return weights;
  }

 private:
  struct Entry {
    Parameter parameter;
    double mean;
    double deviation;
  };

  Start start_;
  Index size_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace leadline::autodiff
