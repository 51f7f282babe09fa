#include "core/autodiff/parameters.h"

#include <cmath>

namespace leadline::autodiff {

Parameter Parameters::Add(Index rows, Index columns, double mean, double deviation) {
  const Parameter parameter = {size_, rows, columns};
  entries_.push_back({parameter, mean, deviation});
  size_ += rows * columns;
  return parameter;
}

Parameter Parameters::AddWeights(Index inputs, Index outputs, Activation next, double gain) {
  using enum Activation;
  const bool halves = next == kRelu || next == kGelu || next == kSilu;
  const bool he = start_ == Start::kHe || (start_ == Start::kByActivation && halves);
  return Add(inputs, outputs, 0, gain * std::sqrt(2.0 / (he ? inputs : inputs + outputs)));
}

}  // namespace leadline::autodiff
