// The gradient of a mean loss over a batch, on several threads.
//
// The batch is dealt to lanes by its size and cost alone. Each lane runs forward and back over a
// shard at a time, small enough to stay in the cache, and adds to a gradient of its own. Those are
// added in order, so the number of threads never changes the result.
#pragma once

#include <span>
#include <vector>

#include "core/autodiff/tape.h"
#include "core/base/context.h"

namespace leadline::autodiff {

struct Shard {
  std::span<const int32_t> rows;
  // For noise and augmentation. In validation it gives the same draws every time.
  Random& random;
  bool training = true;
  // How much of the training is done, from 0 to 1.
  double progress = 1;
};

// What a network is trained to lower. Several threads call it at once.
template <typename T>
class Criterion {
 public:
  virtual ~Criterion() = default;

  // The sum of the rows' losses. If the rows are coupled, it is instead their outputs, with equally
  // many rows for each.
  virtual Tensor<T> Loss(Tape<T>& tape, const Shard& shard) const = 0;

  // A row's loss depends on the rest of its batch.
  [[nodiscard]] virtual bool couples_rows() const { return false; }
  // The sum of such losses, from the whole batch's outputs.
  virtual Tensor<T> CoupledLoss(Tape<T>& /*tape*/, const Tensor<T>& outputs) const {
    return outputs;
  }

  // What that row's forward pass takes, without computing it.
  [[nodiscard]] Cost CostOf(int32_t row) const;
};

struct BatchShape {
  Index parameters = 0;
  // The most rows in a batch, and the cost of the dearest row.
  Index rows = 0;
  Cost row;
  bool coupled = false;

  [[nodiscard]] Index lanes() const;
  [[nodiscard]] Index shard_rows() const;
  // The most that a BatchGradient holds, for numbers of that size.
  [[nodiscard]] double Bytes(size_t number_size) const;
};

template <typename T>
class BatchGradient {
 public:
  // The first two must outlive it. Once the context is cancelled, results mean nothing.
  BatchGradient(const Criterion<T>& criterion, const Context& context, const BatchShape& shape);

  // Returns the mean loss, and leaves its gradient in gradient().
  double Compute(const T* weights, std::span<const int32_t> rows, double progress = 1);
  [[nodiscard]] std::span<T> gradient() { return lanes_[0].gradient; }
  [[nodiscard]] double gradient_length() const { return length_; }

  // The mean loss of any number of rows, with dropout off.
  double Evaluate(const T* weights, std::span<const int32_t> rows);

 private:
  struct alignas(64) Lane {
    Random random;
    Tape<T> tape{};
    std::vector<T> gradient{};
    double loss = 0;
    Tensor<T> outputs{};
  };

  double Pass(const T* weights, std::span<const int32_t> rows, bool training, double progress);
  double Couple(bool training, T scale);
  void AddUpLanes();

  const Criterion<T>& criterion_;
  const Context& context_;
  BatchShape shape_;
  std::vector<Lane> lanes_;
  Tape<T> joint_;
  std::vector<double> squares_;
  double length_ = 0;
};

// Work on a network's weights is cut into pieces of this many.
inline constexpr Index kWeightsPerTask = 16384;

}  // namespace leadline::autodiff
