#include "core/autodiff/dense.h"

#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

// `bias` is null or one row.
template <typename T>
Tensor<T> Affine(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& weights,
                 const Tensor<T>* bias) {
  const Tensor<T> shift = bias == nullptr ? Tensor<T>() : *bias;
  const Tensor<T> y = tape.Result(x.rows, weights.columns, {x, weights, bias ? shift : x},
                                  static_cast<double>(x.rows) * weights.size());
  if (tape.measuring()) {
    return y;
  }
  Product<T>({x.rows, y.columns, x.columns}, x.strided(), weights.strided(),
             {y.values(), y.columns, bias == nullptr ? nullptr : shift.values()});
  tape.Record(y, [&tape, x, weights, shift](T* dy) {
    const Strided<T> slope = {dy, weights.columns};
    if (shift.node != nullptr && shift.tracked()) {
      AddRows(dy, x.rows, weights.columns, tape.Gradient(shift));
    }
    if (weights.tracked()) {
      Product<T>({weights.rows, weights.columns, x.rows}, x.strided().Transposed(), slope,
                 tape.GradientToWrite(weights));
    }
    if (x.tracked()) {
      Product<T>({x.rows, x.columns, weights.columns}, slope, weights.strided().Transposed(),
                 tape.GradientToWrite(x));
    }
  });
  return y;
}

}  // namespace

template <typename T>
void AddRows(const T* values, Index rows, Index columns, T* sum) {
  // A few rows at a time, so that the sum is seldom stored and the rows are still read in order.
  constexpr Index kTogether = 8;
  for (Index first = 0; first < rows; first += kTogether) {
    const Index count = std::min(kTogether, rows - first);
    ForLanes<T>(columns, [&](Index at, auto lanes) {
      Lanes<T> total = {};
      for (Index row = first; row < first + count; ++row) {
        total += lanes.Load(values + row * columns + at);
      }
      lanes.Store(total + lanes.Load(sum + at), sum + at);
    });
  }
}

template <typename T>
Tensor<T> Dense(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& weights, const Tensor<T>& bias,
                Activation activation) {
  return Activated(tape, Affine(tape, x, weights, &bias), activation);
}

template <typename T>
Tensor<T> MatrixProduct(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& weights) {
  return Affine<T>(tape, x, weights, nullptr);
}

#define INSTANTIATE(T)                                                                     \
  template void AddRows(const T*, Index, Index, std::add_pointer_t<T>);                    \
  template Tensor<T> Dense(Tape<T>&, const Tensor<T>&, const Tensor<T>&, const Tensor<T>&, \
                           Activation);                                                    \
  template Tensor<T> MatrixProduct(Tape<T>&, const Tensor<T>&, const Tensor<T>&)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
