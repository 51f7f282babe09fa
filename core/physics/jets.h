// A network that carries its derivatives by its inputs forward with its values (Taylor-mode
// differentiation; Griewank and Walther, 2008). Each derivative is one more block of rows in the
// same matrix products, so a residual's gradient takes one pass forward and one back.
//
// It makes its own backward sweep, not a tape's, because Levenberg-Marquardt needs each point's
// gradient apart from the others.
#pragma once

#include <span>
#include <vector>

#include "core/autodiff/parameters.h"
#include "core/numeric/matrix.h"
#include "core/physics/algebra.h"

namespace leadline::physics {

// Where a network's weights lie. Models store them in this order.
struct Network {
  static constexpr int kMostLayers = 16;
  static constexpr int kMostWidth = 512;

  struct Layer {
    autodiff::Parameter weights;
    autodiff::Parameter bias;
  };

  // `steepness` is about that of the first layer's units at the start.
  Network(int variables, std::span<const int32_t> widths, int fields, bool sine,
          double steepness = 1);

  [[nodiscard]] Index size() const { return parameters.size(); }
  // About how much memory a pass with that many derivatives holds.
  [[nodiscard]] int64_t PassBytes(int channels, Index points) const;

  int variables;
  int fields;
  // The activation is sin, and not tanh.
  bool sine;
  autodiff::Parameters parameters;
  // These have a row of weights for each input, and the output has one for each field.
  std::vector<Layer> hidden;
  Layer output;
};

// The derivatives that a pass carries, called its channels, and Leibniz's rule for each.
class Jets {
 public:
  // `times` one channel of a function, times one channel of another.
  struct Product {
    double times;
    int first;
    int second;
  };
  struct Channel {
    Orders orders;
    // Of y, where y' = s z', from s and z.
    std::vector<Product> chained{};
    // Of y squared.
    std::vector<Product> squared{};
    // Of the gradient by z, from s and the gradient by y.
    std::vector<Product> pulled{};
  };

  // Those wanted and all of lower order, lowest first.
  explicit Jets(std::span<const Orders> wanted);

  [[nodiscard]] int size() const { return static_cast<int>(channels_.size()); }
  [[nodiscard]] const Channel& operator[](int channel) const { return channels_[channel]; }
  // size() if it is not carried.
  [[nodiscard]] int Find(const Orders& orders) const;

 private:
  std::vector<Channel> channels_;
};

// One thread's pass over a few points. It keeps its memory from pass to pass.
template <typename T>
class JetPass {
 public:
  // `inputs` has a row for each point. The other three must last until the next Forward.
  void Forward(const Network& network, const Jets& jets, const T* weights,
               const ConstMatrixView& inputs);
  // A value for each point. Before Backward, the caller puts gradients in place of them all.
  T* output(int field, int channel) {
    return &outputs_[(field * jets_->size() + channel) * count_];
  }
  void ClearOutputs();

  // Passes those gradients back and, unless `gradient` is null, adds their sum over the points.
  void Backward(T* gradient);
  // After Backward, adds one point's share alone.
  void AddPointGradient(Index point, T* gradient) const;

 private:
  // Each has a row for each channel and point, and a column for each unit.
  struct Layer {
    // Before the activation, and later the gradient by that.
    std::vector<T> z;
    std::vector<T> y;
    // The activation's slope.
    std::vector<T> s;
  };
  // Every `step`th row from `first`. The first `values` of those belong to channel 0.
  struct Rows {
    Index first;
    Index step;
    Index count;
    Index values;
  };

  void Activate(Index size, Layer& layer) const;
  void AddHiddenGradient(int layer, const Rows& rows, T* gradient) const;
  void AddOutputGradient(const Rows& rows, T* gradient) const;

  const Network* network_ = nullptr;
  const Jets* jets_ = nullptr;
  const T* weights_ = nullptr;
  Index count_ = 0;
  std::vector<T> inputs_;
  std::vector<Layer> layers_;
  std::vector<T> outputs_;
  std::vector<T> passed_;
};

extern template class JetPass<float>;
extern template class JetPass<double>;

}  // namespace leadline::physics
