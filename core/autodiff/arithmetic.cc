#include "core/autodiff/arithmetic.h"

#include <algorithm>

#include "core/autodiff/dense.h"
#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

template <typename T>
auto Flat(T* values, Index size) {
  return Eigen::Array<T, Eigen::Dynamic, 1>::Map(values, size);
}

// The mask is a hash of each value's place, so the backward pass needs no copy of it.
template <typename T>
void Mask(const T* from, T* to, Index size, double rate, uint32_t key) {
  const auto threshold = static_cast<int32_t>(rate * 0x1p31);
  const auto scale = static_cast<T>(1 / (1 - rate));
  for (Index i = 0; i < size; ++i) {
    uint32_t hash = static_cast<uint32_t>(i) * 0x9e3779b1U + key;
    hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
    to[i] = from[i] * (static_cast<int32_t>(hash >> 1U) < threshold ? 0 : scale);
  }
}

}  // namespace

template <typename T>
Tensor<T> Add(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y, double scale) {
  const Tensor<T> sum = tape.Result(x.rows, x.columns, {x, y});
  if (tape.measuring()) {
    return sum;
  }
  const auto factor = static_cast<T>(scale);
  ForLanes<T>(x.size(),
              [factor, a = x.values(), b = y.values(), c = sum.values()](Index at, auto lanes) {
                lanes.Store(lanes.Load(a + at) + factor * lanes.Load(b + at), c + at);
              });
  tape.Record(sum, [&tape, x, y, factor](T* gradient) {
    tape.AddGradient(x, gradient);
    if (factor != 1) {
      Flat(gradient, y.size()) *= factor;
    }
    tape.AddGradient(y, gradient);
  });
  return sum;
}

template <typename T>
Tensor<T> AddToGroups(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y) {
  const Tensor<T> sum = tape.Result(x.rows, x.columns, {x, y});
  if (tape.measuring()) {
    return sum;
  }
  const Index group = x.rows / y.rows;
  for (Index i = 0; i < y.rows; ++i) {
    const T* shift = y.row(i);
    for (Index row = i * group; row < (i + 1) * group; ++row) {
      ForLanes<T>(x.columns, [shift, from = x.row(row), to = sum.row(row)](Index at, auto lanes) {
        lanes.Store(lanes.Load(from + at) + lanes.Load(shift + at), to + at);
      });
    }
  }
  tape.Record(sum, [&tape, x, y, group](T* gradient) {
    tape.AddGradient(x, gradient);
    for (Index i = 0; i < y.rows && y.tracked(); ++i) {
      AddRows(gradient + i * group * x.columns, group, x.columns, tape.Gradient(y) + i * x.columns);
    }
  });
  return sum;
}

template <typename T>
Tensor<T> Multiply(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& y) {
  const Tensor<T> product = tape.Result(x.rows, x.columns, {x, y});
  if (tape.measuring()) {
    return product;
  }
  std::transform(x.values(), x.values() + x.size(), y.values(), product.values(),
                 std::multiplies());
  tape.Record(product, [&tape, x, y](T* gradient) {
    for (const auto& [one, other] : {std::pair(x, y), std::pair(y, x)}) {
      if (one.tracked()) {
        Flat(tape.Gradient(one), x.size()) +=
            Flat(gradient, x.size()) * Flat(other.values(), x.size());
      }
    }
  });
  return product;
}

template <typename T>
Tensor<T> Scale(Tape<T>& tape, const Tensor<T>& x, double factor) {
  const Tensor<T> y = tape.Result(x.rows, x.columns, {x});
  if (tape.measuring()) {
    return y;
  }
  Flat(y.values(), y.size()) = Flat(x.values(), x.size()) * static_cast<T>(factor);
  tape.Record(y, [&tape, x, factor](T* dy) {
    Flat(dy, x.size()) *= static_cast<T>(factor);
    tape.AddGradient(x, dy);
  });
  return y;
}

template <typename T>
Tensor<T> Dropout(Tape<T>& tape, const Tensor<T>& x, double rate) {
  const uint32_t key = rate > 0 ? tape.NextDropoutKey() : 0;
  if (key == 0) {
    return x;
  }
  const Tensor<T> y = tape.Result(x.rows, x.columns, {x});
  if (tape.measuring()) {
    return y;
  }
  Mask(x.values(), y.values(), x.size(), rate, key);
  tape.Record(y, [&tape, x, rate, key](T* dy) {
    Mask(dy, dy, x.size(), rate, key);
    tape.AddGradient(x, dy);
  });
  return y;
}

#define INSTANTIATE(T)                                                          \
  template Tensor<T> Add(Tape<T>&, const Tensor<T>&, const Tensor<T>&, double); \
  template Tensor<T> AddToGroups(Tape<T>&, const Tensor<T>&, const Tensor<T>&); \
  template Tensor<T> Multiply(Tape<T>&, const Tensor<T>&, const Tensor<T>&);    \
  template Tensor<T> Scale(Tape<T>&, const Tensor<T>&, double);                 \
  template Tensor<T> Dropout(Tape<T>&, const Tensor<T>&, double)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
