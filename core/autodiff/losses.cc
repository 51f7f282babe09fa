#include "core/autodiff/losses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

// `of_row(i, slopes)` returns a row's loss and writes its gradient.
template <typename T, typename OfRow>
Tensor<T> SumOverRows(Tape<T>& tape, const Tensor<T>& x, std::span<const float> weights,
                      OfRow of_row) {
  const Tensor<T> loss = tape.Result(1, 1, {x}, x.size());
  T* slopes = tape.Scratch(x.size());
  if (tape.measuring()) {
    return loss;
  }
  double sum = 0;
  for (Index i = 0; i < x.rows; ++i) {
    T* own = slopes + i * x.columns;
    const T weight = weights.empty() ? 1 : weights[i];
    sum += weight * of_row(i, own);
    if (weight != 1) {
      std::for_each_n(own, x.columns, [weight](T& slope) { slope *= weight; });
    }
  }
  *loss.values() = static_cast<T>(sum);
  tape.Record(loss, [&tape, x, slopes](const T* scale) {
    std::for_each_n(slopes, x.size(), [factor = *scale](T& slope) { slope *= factor; });
    tape.AddGradient(x, slopes);
  });
  return loss;
}

// Cosines between rows, over `temperature`. A row is infinitely unlike itself.
template <typename T>
Tensor<T> Similarities(Tape<T>& tape, const Tensor<T>& x, double temperature) {
  const Index rows = x.rows;
  const Tensor<T> y = tape.Result(rows, rows, {x}, static_cast<double>(rows) * x.size());
  T* units = tape.Scratch(x.size());
  T* inverse_lengths = tape.Scratch(rows);
  if (tape.measuring()) {
    return y;
  }
  // Rows of this length have dot products that are the cosines over the temperature.
  const auto length = static_cast<T>(1 / std::sqrt(temperature));
  constexpr T kShortest = 1e-12;
  auto scaled = RowMatrix<T>::Map(units, rows, x.columns);
  for (Index i = 0; i < rows; ++i) {
    inverse_lengths[i] = length / std::max(x.matrix().row(i).norm(), kShortest);
    scaled.row(i) = x.matrix().row(i) * inverse_lengths[i];
  }
  const Strided<T> factor = {units, x.columns};
  Product<T>({rows, rows, x.columns}, factor, factor.Transposed(), {y.values(), rows});
  y.matrix().diagonal().setConstant(-std::numeric_limits<T>::infinity());
  tape.Record(y, [&tape, x, rows, factor, scaled, inverse_lengths, length](const T* dy) {
    T* sum = tape.Scratch(x.size());
    const Strided<T> slopes = {dy, rows};
    Product<T>({rows, x.columns, rows}, slopes, factor, {sum, x.columns});
    Product<T>({rows, x.columns, rows}, slopes.Transposed(), factor,
               {sum, x.columns, sum, x.columns});
    auto dx = RowMatrix<T>::Map(sum, rows, x.columns);
    for (Index i = 0; i < rows; ++i) {
      const T along = dx.row(i).dot(scaled.row(i)) / (length * length);
      dx.row(i) = (dx.row(i) - along * scaled.row(i)) * inverse_lengths[i];
    }
    tape.AddGradient(x, sum);
  });
  return y;
}

}  // namespace

template <typename T>
T SoftmaxInPlace(T* scores, Index size) {
  const T most = Eigen::Array<T, Eigen::Dynamic, 1>::Map(scores, size).maxCoeff();
  Lanes<T> sums = {};
  ForLanes<T>(size, [&](Index at, auto lanes) {
    const Lanes<T> weight = lanes.Keep(Exp<T>(lanes.Load(scores + at) - most));
    lanes.Store(weight, scores + at);
    sums += weight;
  });
  const T sum = SumOfLanes(sums);
  std::for_each_n(scores, size, [share = 1 / sum](T& weight) { weight *= share; });
  return most + std::log(sum);
}

template <typename T>
Tensor<T> CrossEntropy(Tape<T>& tape, const Tensor<T>& scores, std::span<const int32_t> labels,
                       std::span<const float> weights) {
  return SumOverRows(tape, scores, weights, [&](Index i, T* slopes) {
    std::copy_n(scores.row(i), scores.columns, slopes);
    const T loss = SoftmaxInPlace(slopes, scores.columns) - scores.row(i)[labels[i]];
    slopes[labels[i]] -= 1;
    return loss;
  });
}

template <typename T>
Tensor<T> SquaredError(Tape<T>& tape, const Tensor<T>& x, const Tensor<T>& targets,
                       std::span<const float> weights) {
  return SumOverRows(tape, x, weights, [&](Index i, T* slopes) {
    Lanes<T> squares = {};
    ForLanes<T>(x.columns, [&](Index at, auto lanes) {
      const Lanes<T> target = lanes.Load(targets.row(i) + at);
      // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
      const Lanes<T> error = target == target ? lanes.Load(x.row(i) + at) - target : 0;
      lanes.Store(2 * error, slopes + at);
      squares += error * error;
    });
    return SumOfLanes(squares);
  });
}

template <typename T>
Tensor<T> NormalDeviance(Tape<T>& tape, const Tensor<T>& log_variances, const Tensor<T>& errors,
                         std::span<const float> weights) {
  return SumOverRows(tape, log_variances, weights, [&](Index i, T* slopes) {
    T loss = 0;
    for (Index j = 0; j < errors.columns; ++j) {
      const T error = errors.row(i)[j];
      const T ratio = error * error * std::exp(-log_variances.row(i)[j]);
      slopes[j] = std::isnan(error) ? 0 : 1 - ratio;
      loss += std::isnan(error) ? 0 : log_variances.row(i)[j] + ratio;
    }
    return loss;
  });
}

template <typename T>
Tensor<T> DivergenceFromStandard(Tape<T>& tape, const Tensor<T>& normals,
                                 std::span<const float> weights) {
  const Index count = normals.columns / 2;
  return SumOverRows(tape, normals, weights, [&](Index i, T* slopes) {
    T loss = 0;
    for (Index j = 0; j < count; ++j) {
      const T mean = normals.row(i)[j];
      const T log_variance = normals.row(i)[count + j];
      const T excess = std::expm1(log_variance);
      slopes[j] = mean;
      slopes[count + j] = excess / 2;
      loss += (mean * mean + excess - log_variance) / 2;
    }
    return loss;
  });
}

template <typename T>
Tensor<T> ContrastiveLoss(Tape<T>& tape, const Tensor<T>& views, double temperature) {
  std::vector<int32_t> partners(views.rows);
  for (int32_t i = 0; i < views.rows; ++i) {
    partners[i] = i ^ 1;
  }
  return CrossEntropy(tape, Similarities(tape, views, temperature), partners);
}

#define INSTANTIATE(T)                                                                           \
  template T SoftmaxInPlace(std::add_pointer_t<T>, Index);                                       \
  template Tensor<T> CrossEntropy(Tape<T>&, const Tensor<T>&, std::span<const int32_t>,          \
                                  std::span<const float>);                                       \
  template Tensor<T> SquaredError(Tape<T>&, const Tensor<T>&, const Tensor<T>&,                  \
                                  std::span<const float>);                                       \
  template Tensor<T> NormalDeviance(Tape<T>&, const Tensor<T>&, const Tensor<T>&,                \
                                    std::span<const float>);                                     \
  template Tensor<T> DivergenceFromStandard(Tape<T>&, const Tensor<T>&, std::span<const float>); \
  template Tensor<T> ContrastiveLoss(Tape<T>&, const Tensor<T>&, double)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
