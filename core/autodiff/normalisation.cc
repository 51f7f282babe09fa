#include "core/autodiff/normalisation.h"

#include <cmath>

#include "core/autodiff/dense.h"
#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

constexpr double kVarianceFloor = 1e-5;

template <typename T>
struct Moments {
  T mean;
  T inverse_deviation;
};

// Each pass goes over all the rows, so that the processor overlaps their chains of sums.
template <typename T>
[[gnu::flatten]] void FindMoments(const T* values, Index rows, Index width, Moments<T>* moments) {
  const T share = T{1} / width;
  for (Index i = 0; i < rows; ++i) {
    Lanes<T> sum = {};
    ForLanes<T>(width, [&](Index at, auto lanes) { sum += lanes.Load(values + i * width + at); });
    moments[i].mean = SumOfLanes(sum) * share;
  }
  for (Index i = 0; i < rows; ++i) {
    Lanes<T> squares = {};
    ForLanes<T>(width, [&](Index at, auto lanes) {
      const Lanes<T> centred = lanes.Keep(lanes.Load(values + i * width + at) - moments[i].mean);
      squares += centred * centred;
    });
    moments[i].inverse_deviation =
        1 / std::sqrt(SumOfLanes(squares) * share + static_cast<T>(kVarianceFloor));
  }
}

template <typename T>
[[gnu::flatten]] void PassRowBack(const T* x, Index width, Moments<T> moments, const T* gain,
                                  const T* dy, T* dgain, T* dx) {
  const auto standard = [&](Index at, auto lanes) {
    return (lanes.Load(x + at) - moments.mean) * moments.inverse_deviation;
  };
  Lanes<T> sum = {};
  Lanes<T> along = {};
  ForLanes<T>(width, [&](Index at, auto lanes) {
    const Lanes<T> slope = lanes.Load(dy + at);
    const Lanes<T> product = slope * standard(at, lanes);
    lanes.Store(lanes.Load(dgain + at) + product, dgain + at);
    sum += slope * lanes.Load(gain + at);
    along += product * lanes.Load(gain + at);
  });
  const T mean = SumOfLanes(sum) / width;
  const T mean_along = SumOfLanes(along) / width;
  ForLanes<T>(width, [&](Index at, auto lanes) {
    const Lanes<T> slope =
        lanes.Load(dy + at) * lanes.Load(gain + at) - mean - mean_along * standard(at, lanes);
    lanes.Store(lanes.Load(dx + at) + slope * moments.inverse_deviation, dx + at);
  });
}

}  // namespace

template <typename T>
Tensor<T> LayerNorm(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& gain,
                    const Tensor<T>& bias) {
  const Tensor<T> y = tape.Result(x.rows, x.columns, {x, gain, bias});
  auto* moments = tape.template Scratch<Moments<T>>(x.rows);
  if (tape.measuring()) {
    return y;
  }
  FindMoments(x.values(), x.rows, x.columns, moments);
  for (Index i = 0; i < x.rows; ++i) {
    ForLanes<T>(x.columns, [from = x.row(i), to = y.row(i), own = moments[i], gains = gain.values(),
                            biases = bias.values()](Index at, auto lanes) {
      const Lanes<T> standard = (lanes.Load(from + at) - own.mean) * own.inverse_deviation;
      lanes.Store(standard * lanes.Load(gains + at) + lanes.Load(biases + at), to + at);
    });
  }
  // A gradient that reaches an untracked tensor goes no further, and does no harm.
  tape.Record(y, [&tape, x, gain, bias, moments](T* dy) {
    AddRows(dy, x.rows, x.columns, tape.Gradient(bias));
    T* dgain = tape.Gradient(gain);
    T* dx = tape.Gradient(x);
    for (Index i = 0; i < x.rows; ++i) {
      PassRowBack(x.row(i), x.columns, moments[i], gain.values(), dy + i * x.columns, dgain,
                  dx + i * x.columns);
    }
  });
  return y;
}

template Tensor<float> LayerNorm(Tape<float>&, const Tensor<float>&, const Tensor<float>&,
                                 const Tensor<float>&);
template Tensor<double> LayerNorm(Tape<double>&, const Tensor<double>&, const Tensor<double>&,
                                  const Tensor<double>&);

}  // namespace leadline::autodiff
