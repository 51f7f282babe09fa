#include "core/autodiff/activation.h"

#include <algorithm>
#include <array>

#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

template <typename T>
struct ValueAndSlope {
  Lanes<T> value;
  Lanes<T> slope;
};

template <typename T, Activation Kind>
[[gnu::always_inline]] inline ValueAndSlope<T> Curve(Lanes<T> x) {
  if constexpr (Kind == Activation::kGelu) {
    constexpr T kLinear = 1.5957691216057308;  // 2 sqrt(2 / pi)
    constexpr T kCubic = 0.044715 * kLinear;
    const Lanes<T> gate = Sigmoid<T>(x * (kLinear + kCubic * x * x));
    return {x * gate, gate + x * gate * (1 - gate) * (kLinear + 3 * kCubic * x * x)};
  } else if constexpr (Kind == Activation::kSilu) {
    const Lanes<T> gate = Sigmoid<T>(x);
    return {x * gate, gate + x * gate * (1 - gate)};
  } else if constexpr (Kind == Activation::kTanh) {
    const Lanes<T> y = Tanh<T>(x);
    return {y, 1 - y * y};
  } else if constexpr (Kind == Activation::kSigmoid) {
    const Lanes<T> y = Sigmoid<T>(x);
    return {y, y * (1 - y)};
  } else {
    const Lanes<T> y = Exp<T>(x);
    return {y, y};
  }
}

template <typename T, Activation Kind>
[[gnu::flatten]] void Apply(T* values, T* slopes, Index size) {
  ForLanes<T>(size, [&](Index at, auto lanes) {
    const auto [value, slope] = Curve<T, Kind>(lanes.Load(values + at));
    lanes.Store(value, values + at);
    if (slopes != nullptr) {
      lanes.Store(slope, slopes + at);
    }
  });
}

template <typename T>
void Rectify(Tape<T>& tape, const Tensor<T>& before, const Tensor<T>& y) {
  std::for_each_n(y.values(), y.size(), [](T& value) { value = value < 0 ? 0 : value; });
  tape.Record(y, [before, y](T* dy) {
    std::transform(dy, dy + y.size(), y.values(), dy,
                   [](T gradient, T value) { return value > 0 ? gradient : 0; });
    before.node->gradient = std::exchange(y.node->gradient, nullptr);
  });
}

}  // namespace

Activation ActivationNamed(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {"",     "relu", "gelu",
                                                      "silu", "tanh", "sigmoid"};
  const auto* found = std::ranges::find(kNames, name);
  return static_cast<Activation>(found == kNames.end() ? 0 : found - kNames.begin());
}

template <typename T>
Tensor<T> Activated(Tape<T>& tape, const Tensor<T>& y, Activation activation) {
  using enum Activation;
  if (activation == kNone) {
    return y;
  }
  const bool needs_slopes = activation != kRelu && (y.tracked() || tape.measuring());
  T* slopes = needs_slopes ? tape.Scratch(y.size()) : nullptr;
  if (tape.measuring()) {
    return y;
  }
  const Tensor<T> activated = tape.Detached(y);
  activated.node->tracked = y.tracked();
  if (activation == kRelu) {
    Rectify(tape, y, activated);
    return activated;
  }
  const std::array curves = {Apply<T, kGelu>, Apply<T, kSilu>, Apply<T, kTanh>, Apply<T, kSigmoid>,
                             Apply<T, kExp>};
  curves[static_cast<int>(activation) - static_cast<int>(kGelu)](y.values(), slopes, y.size());
  tape.Record(activated, [y, activated, slopes](T* dy) {
    std::transform(dy, dy + y.size(), slopes, dy, std::multiplies());
    y.node->gradient = std::exchange(activated.node->gradient, nullptr);
  });
  return activated;
}

template <typename T>
Tensor<T> Activate(Tape<T>& tape, const Tensor<T>& x, Activation activation) {
  const Tensor<T> copy = tape.Result(x.rows, x.columns, {x});
  if (!tape.measuring()) {
    std::copy_n(x.values(), x.size(), copy.values());
    tape.Record(copy, [&tape, x](T* dy) { tape.AddGradient(x, dy); });
  }
  return Activated(tape, copy, activation);
}

#define INSTANTIATE(T)                                                  \
  template Tensor<T> Activated(Tape<T>&, const Tensor<T>&, Activation); \
  template Tensor<T> Activate(Tape<T>&, const Tensor<T>&, Activation)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
