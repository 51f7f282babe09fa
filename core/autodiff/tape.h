// Reverse-mode differentiation. Each operation computes its result at once and records how to pass
// a gradient back; Backward replays those records in reverse.
//
// Every tensor is a matrix stored row after row. A batch of images has a row for each pixel and a
// column for each channel; a batch of sequences has a row for each token, with no padding.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <utility>
#include <vector>

#include "core/autodiff/arena.h"
#include "core/numeric/product.h"

namespace leadline::autodiff {

using Index = std::ptrdiff_t;

template <typename T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A matrix within a network's one array of weights.
struct Parameter {
  Index offset = 0;
  Index rows = 0;
  Index columns = 0;
};

// A handle that is valid until its tape is reset.
template <typename T>
struct Tensor {
  struct Node {
    T* values;
    // Null until some gradient has reached it.
    T* gradient;
    // It depends on a parameter or a variable.
    bool tracked;
    bool is_parameter = false;
  };

  Node* node = nullptr;
  Index rows = 0;
  Index columns = 0;

  [[nodiscard]] T* values() const { return node->values; }
  [[nodiscard]] T* row(Index i) const { return node->values + i * columns; }
  [[nodiscard]] Index size() const { return rows * columns; }
  [[nodiscard]] bool tracked() const { return node->tracked; }
  [[nodiscard]] Strided<T> strided() const { return {node->values, columns}; }
  [[nodiscard]] auto matrix() const { return RowMatrix<T>::Map(node->values, rows, columns); }
  // The same values and gradient, in rows of another length.
  [[nodiscard]] Tensor Reshaped(Index length) const { return {node, size() / length, length}; }
};

// What a forward pass takes.
struct Cost {
  double bytes = 0;
  double multiplications = 0;
};

// One thread's record of one pass. It keeps its memory from pass to pass.
template <typename T>
class Tape {
 public:
  // Starts a pass. With `gradient`, which is as long as `weights`, Backward adds to it.
  void Reset(const T* weights, T* gradient = nullptr);
  // Says that the gradient, of that size, holds nothing yet. Backward then writes all of it, which
  // saves clearing it first. Parameters must not overlap.
  void ReplaceGradient(Index size) { replaced_ = size; }
  // Starts a pass that only adds up its cost. No operation's result has values.
  void ResetToMeasure();
  [[nodiscard]] const Cost& cost() const { return cost_; }

  // Dropout does nothing until this is called, after each Reset. The seed decides its masks.
  void EnableDropout(uint64_t seed) { dropout_seed_ = seed | 1U; }
  // 0 if dropout is off.
  uint32_t NextDropoutKey();

  Tensor<T> Use(const Parameter& parameter);
  // Room for the caller to fill. A variable also gets a gradient, and a constant does not.
  Tensor<T> Constant(Index rows, Index columns);
  Tensor<T> Variable(Index rows, Index columns);
  // A constant whose values lie elsewhere. No operation writes to its inputs.
  Tensor<T> Borrowed(const T* values, Index rows, Index columns) {
    return Wrap(const_cast<T*>(values), rows, columns, false);
  }
  // The same values, but no gradient passes through.
  Tensor<T> Detached(const Tensor<T>& x) { return Borrowed(x.values(), x.rows, x.columns); }

  // Passes back from a loss of one number, whose own gradient is `scale`.
  void Backward(const Tensor<T>& loss, T scale = 1);
  // Passes back whatever gradients have been put in place.
  void Backward();

  // What follows is for writing operations. One takes its Result and Scratch, returns if
  // measuring(), computes its values, and calls Record.
  Tensor<T> Result(Index rows, Index columns, std::initializer_list<Tensor<T>> inputs,
                   double multiplications = 0);
  template <typename Value = T>
  Value* Scratch(Index count) {
    cost_.bytes += static_cast<double>(count) * sizeof(Value);
    return measuring_ ? nullptr : static_cast<Value*>(arena_.Take(count * sizeof(Value)));
  }
  [[nodiscard]] bool measuring() const { return measuring_; }

  // `backward` is given the gradient of `y`, which it may overwrite.
  template <typename Backward>
  void Record(const Tensor<T>& y, Backward backward) {
    if (y.tracked()) {
      records_.emplace_back(y, std::move(backward));
    }
  }
  // The gradient of a tracked `x` so far, to add to.
  T* Gradient(const Tensor<T>& x);
  // The same for a product, or a loop, that writes all of it. `start` is null if it holds nothing.
  ProductResult<T> GradientToWrite(const Tensor<T>& x);
  // Adds all of `gradient`, if `x` is tracked.
  void AddGradient(const Tensor<T>& x, const T* gradient);

 private:
  Tensor<T> Wrap(T* values, Index rows, Index columns, bool tracked);

  Arena arena_;
  const T* weights_ = nullptr;
  T* gradient_ = nullptr;
  Index replaced_ = 0;
  // The offsets and sizes of the parameters whose gradients have been replaced.
  std::vector<std::pair<Index, Index>> written_;
  bool measuring_ = false;
  Cost cost_;
  uint64_t dropout_seed_ = 0;
  std::vector<std::pair<Tensor<T>, std::function<void(T*)>>> records_;
  // Gradients that have been passed on, with their sizes. They are still in the cache.
  std::vector<std::pair<Index, T*>> spare_;
};

// While it lives, this thread takes numbers too small to be normal as 0. Decaying averages and
// saturated units make many, and some processors take a hundred times as long over each.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  unsigned before_ = 0;
};

}  // namespace leadline::autodiff
