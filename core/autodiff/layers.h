// Operations together with their parameters. A layer holds only places in the array of weights, so
// one network serves every thread and every member of an ensemble.
#pragma once

#include <span>
#include <vector>

#include "core/autodiff/arithmetic.h"
#include "core/autodiff/convolution.h"
#include "core/autodiff/dense.h"
#include "core/autodiff/normalisation.h"
#include "core/autodiff/parameters.h"

namespace leadline::autodiff {

struct DenseLayer {
  Parameter weights;
  Parameter bias;
  Activation activation = Activation::kNone;

  DenseLayer() = default;
  DenseLayer(Parameters& parameters, Index inputs, Index outputs,
             Activation activation = Activation::kNone, double gain = 1)
      : weights(parameters.AddWeights(inputs, outputs, activation, gain)),
        bias(parameters.Add(1, outputs)),
        activation(activation) {}

  template <typename T>
  Tensor<T> operator()(Tape<T>& tape, const Tensor<T>& x) const {
    return Dense(tape, x, tape.Use(weights), tape.Use(bias), activation);
  }
};

// Hidden layers, each followed by dropout. With none, it passes its input on.
struct DenseStack {
  std::vector<DenseLayer> layers;
  double dropout = 0;
  Index outputs = 0;

  DenseStack() = default;
  DenseStack(Parameters& parameters, Index inputs, std::span<const int32_t> widths,
             Activation activation, double dropout = 0)
      : dropout(dropout), outputs(inputs) {
    for (const int32_t width : widths) {
      layers.emplace_back(parameters, std::exchange(outputs, width), width, activation);
    }
  }

  template <typename T>
  Tensor<T> operator()(Tape<T>& tape, Tensor<T> x) const {
    for (const DenseLayer& layer : layers) {
      x = Dropout(tape, layer(tape, x), dropout);
    }
    return x;
  }
};

struct ConvolutionLayer {
  Window window;
  DenseLayer filters;

  ConvolutionLayer() = default;
  ConvolutionLayer(Parameters& parameters, const Window& window, Index inputs, Index outputs,
                   Activation activation = Activation::kNone, double gain = 1)
      : window(window),
        filters(parameters, window.size.pixels() * inputs, outputs, activation, gain) {}

  template <typename T>
  Images<T> operator()(Tape<T>& tape, const Images<T>& x) const {
    return Convolve(tape, x, window, tape.Use(filters.weights), tape.Use(filters.bias),
                    filters.activation);
  }
};

struct NormLayer {
  Parameter gain;
  Parameter bias;

  NormLayer() = default;
  NormLayer(Parameters& parameters, Index width)
      : gain(parameters.Add(1, width, 1)), bias(parameters.Add(1, width)) {}

  template <typename T>
  Tensor<T> operator()(Tape<T>& tape, const Tensor<T>& x) const {
    return LayerNorm(tape, x, tape.Use(gain), tape.Use(bias));
  }
};

}  // namespace leadline::autodiff
