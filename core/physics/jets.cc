#include "core/physics/jets.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/numeric/lane_math.h"
#include "core/numeric/product.h"

namespace leadline::physics {
namespace {

// The product of a binomial coefficient for each variable; 0 unless `part` is within `whole`.
double Choose(const Orders& whole, const Orders& part) {
  double ways = 1;
  for (int v = 0; v < kMostVariables; ++v) {
    for (int i = 0; i < part[v]; ++i) {
      ways = ways * (whole[v] - i) / (i + 1);
    }
  }
  return ways;
}

Orders Without(Orders whole, const Orders& part) {
  for (int v = 0; v < kMostVariables; ++v) {
    whole[v] -= part[v];
  }
  return whole;
}

int FirstVariable(const Orders& orders) {
  return static_cast<int>(std::ranges::find_if(orders, [](int order) { return order > 0; }) -
                          orders.begin());
}

template <int Count, bool Adds, typename T>
void SomeProducts(const Jets::Product* products, double sign, const T* first, const T* second,
                  Index size, T* sum) {
  std::array<T, Count> times;
  std::array<const T*, Count> a;
  std::array<const T*, Count> b;
  for (int k = 0; k < Count; ++k) {
    times[k] = static_cast<T>(sign * products[k].times);
    a[k] = first + products[k].first * size;
    b[k] = second + products[k].second * size;
  }
  ForLanes<T>(size, [=](Index at, auto lanes) {
    Lanes<T> total = Adds ? lanes.Load(sum + at) : Lanes<T>{};
    for (int k = 0; k < Count; ++k) {
      total += times[k] * lanes.Load(a[k] + at) * lanes.Load(b[k] + at);
    }
    lanes.Store(total, sum + at);
  });
}

// sum = sign * the sum of the products, where each channel holds `size` values.
template <typename T>
void SumProducts(const std::vector<Jets::Product>& products, double sign, const T* first,
                 const T* second, Index size, T* sum) {
  constexpr std::array kFirstFew = {SomeProducts<1, false, T>, SomeProducts<2, false, T>,
                                    SomeProducts<3, false, T>, SomeProducts<4, false, T>};
  const size_t few = std::min(products.size(), kFirstFew.size());
  kFirstFew[few - 1](products.data(), sign, first, second, size, sum);
  for (size_t k = few; k < products.size(); ++k) {
    SomeProducts<1, true>(&products[k], sign, first, second, size, sum);
  }
}

template <typename T>
T* Room(std::vector<T>& values, Index size) {
  values.resize(std::max<size_t>(values.size(), size));
  return values.data();
}

}  // namespace

Network::Network(int variables, std::span<const int32_t> widths, int fields, bool sine,
                 double steepness)
    : variables(variables), fields(fields), sine(sine) {
  constexpr double kBiasDeviation = 0.2;
  // The solution starts near the trial function's A.
  constexpr double kOutputGain = 0.1;
  Index inputs = variables;
  for (const int32_t width : widths) {
    if (hidden.empty()) {
      // Their bends lie all over the domain.
      hidden.push_back({parameters.Add(inputs, width, 0, steepness / std::sqrt(inputs)),
                        parameters.Add(1, width, 0, steepness / 2)});
    } else {
      hidden.push_back({parameters.AddWeights(inputs, width, autodiff::Activation::kTanh),
                        parameters.Add(1, width, 0, kBiasDeviation)});
    }
    inputs = width;
  }
  output = {parameters.Add(fields, inputs, 0, kOutputGain / std::sqrt(inputs)),
            parameters.Add(1, fields)};
}

int64_t Network::PassBytes(int channels, Index points) const {
  int64_t units = variables + fields;
  for (const Layer& layer : hidden) {
    units += 4 * layer.bias.columns;
  }
  return units * channels * points * static_cast<int64_t>(sizeof(double));
}

Jets::Jets(std::span<const Orders> wanted) {
  std::set<std::pair<int, Orders>> carried = {{0, Orders{}}};
  for (std::vector<Orders> waiting(wanted.begin(), wanted.end()); !waiting.empty();) {
    const Orders orders = waiting.back();
    waiting.pop_back();
    const bool fresh = carried.emplace(Total(orders), orders).second;
    for (int v = 0; fresh && v < kMostVariables; ++v) {
      if (orders[v] > 0) {
        --waiting.emplace_back(orders)[v];
      }
    }
  }
  for (const auto& [total, orders] : carried) {
    channels_.push_back({orders});
  }
  for (int whole = 0; whole < size(); ++whole) {
    Channel& channel = channels_[whole];
    Orders lower = channel.orders;
    if (whole > 0) {
      --lower[FirstVariable(lower)];
    }
    for (int part = 0; part <= whole; ++part) {
      const Orders orders = channels_[part].orders;
      const double ways = Choose(channel.orders, orders);
      if (ways == 0) {
        continue;
      }
      const int rest = Find(Without(channel.orders, orders));
      channels_[part].pulled.push_back({ways, rest, whole});
      if (part <= rest) {
        channel.squared.push_back({part == rest ? ways : 2 * ways, part, rest});
      }
      if (const double chained = Choose(lower, orders); chained != 0) {
        channel.chained.push_back({chained, part, rest});
      }
    }
  }
}

int Jets::Find(const Orders& orders) const {
  return static_cast<int>(std::ranges::find(channels_, orders, &Channel::orders) -
                          channels_.begin());
}

template <typename T>
void JetPass<T>::Activate(Index size, Layer& layer) const {
  const T* z = layer.z.data();
  T* y = Room(layer.y, size * jets_->size());
  T* s = Room(layer.s, size * jets_->size());
  if (network_->sine) {
    for (Index i = 0; i < size; ++i) {
      const T angle = z[i];
      y[i] = std::sin(angle);
      s[i] = std::cos(angle);
    }
  } else {
    ForLanes<T>(size, [=](Index at, auto lanes) {
      const Lanes<T> value = Tanh<T>(lanes.Load(z + at));
      lanes.Store(value, y + at);
      lanes.Store(1 - value * value, s + at);
    });
  }
  for (int c = 1; c < jets_->size(); ++c) {
    const Jets::Channel& channel = (*jets_)[c];
    SumProducts<T>(channel.chained, 1, s, z, size, y + c * size);
    // The slope of sin is cos, whose own slope is -y. That of tanh is 1 - y^2.
    SumProducts<T>(network_->sine ? channel.chained : channel.squared, -1, y,
                   network_->sine ? z : y, size, s + c * size);
  }
}

template <typename T>
void JetPass<T>::Forward(const Network& network, const Jets& jets, const T* weights,
                         const ConstMatrixView& inputs) {
  network_ = &network;
  jets_ = &jets;
  weights_ = weights;
  count_ = inputs.rows();
  const Index rows = count_ * jets.size();
  Index width = network.variables;
  inputs_.assign(rows * width, 0);
  auto seeded = autodiff::RowMatrix<T>::Map(inputs_.data(), rows, width);
  seeded.topRows(count_) = inputs.cast<T>();
  for (int c = 1; c < jets.size() && Total(jets[c].orders) == 1; ++c) {
    seeded.col(FirstVariable(jets[c].orders)).segment(c * count_, count_).setOnes();
  }
  layers_.resize(network.hidden.size());
  const T* below = inputs_.data();
  for (size_t l = 0; l < layers_.size(); ++l) {
    const auto& [matrix, bias] = network.hidden[l];
    const Index units = matrix.columns;
    const Strided<T> left = {below, width};
    const Strided<T> right = {weights + matrix.offset, units};
    T* z = Room(layers_[l].z, rows * units);
    Product<T>({count_, units, width}, left, right, {z, units, weights + bias.offset, 0});
    Product<T>({rows - count_, units, width}, left.From(count_, 0), right,
               {z + count_ * units, units});
    Activate(count_ * units, layers_[l]);
    below = layers_[l].y.data();
    width = units;
  }
  outputs_.resize(network.fields * rows);
  Product<T>({network.fields, rows, width},
             Strided<T>{weights + network.output.weights.offset, width},
             Strided<T>{below, width}.Transposed(), {outputs_.data(), rows});
  for (int field = 0; field < network.fields; ++field) {
    const T bias = weights[network.output.bias.offset + field];
    std::for_each_n(output(field, 0), count_, [=](T& value) { value += bias; });
  }
}

template <typename T>
void JetPass<T>::ClearOutputs() {
  std::ranges::fill(outputs_, 0);
}

template <typename T>
void JetPass<T>::AddOutputGradient(const Rows& rows, T* gradient) const {
  const auto& [matrix, bias] = network_->output;
  const Index width = matrix.columns;
  const Strided<T> seeds = {&outputs_[rows.first], count_ * jets_->size(), rows.step};
  T* sum = gradient + matrix.offset;
  Product<T>({matrix.rows, width, rows.count}, seeds,
             {&layers_.back().y[rows.first * width], rows.step * width}, {sum, width, sum, width});
  for (Index field = 0; field < matrix.rows; ++field) {
    for (Index row = 0; row < rows.values; ++row) {
      gradient[bias.offset + field] += seeds.Row(field)[seeds.Column(row)];
    }
  }
}

template <typename T>
void JetPass<T>::AddHiddenGradient(int layer, const Rows& rows, T* gradient) const {
  static constexpr T kOne = 1;
  const auto& [matrix, bias] = network_->hidden[layer];
  const Index units = matrix.columns;
  const std::vector<T>& below = layer == 0 ? inputs_ : layers_[layer - 1].y;
  const Strided<T> left = {&below[rows.first * matrix.rows], 1, rows.step * matrix.rows};
  const Strided<T> right = {&layers_[layer].z[rows.first * units], rows.step * units};
  T* sum = gradient + matrix.offset;
  Product<T>({matrix.rows, units, rows.count}, left, right, {sum, units, sum, units});
  sum = gradient + bias.offset;
  Product<T>({1, units, rows.values}, Strided<T>{&kOne, 0, 0}, right, {sum, units, sum, units});
}

template <typename T>
void JetPass<T>::Backward(T* gradient) {
  const Index rows = count_ * jets_->size();
  const Rows all = {0, 1, rows, count_};
  const autodiff::Parameter& last = network_->output.weights;
  if (gradient != nullptr) {
    AddOutputGradient(all, gradient);
  }
  Product<T>({rows, last.columns, last.rows}, Strided<T>{outputs_.data(), 1, rows},
             {weights_ + last.offset, last.columns},
             {Room(passed_, rows * last.columns), last.columns});
  for (int l = static_cast<int>(layers_.size()) - 1; l >= 0; --l) {
    const autodiff::Parameter& matrix = network_->hidden[l].weights;
    const Index size = count_ * matrix.columns;
    T* z = layers_[l].z.data();
    for (int c = 0; c < jets_->size(); ++c) {
      SumProducts<T>((*jets_)[c].pulled, 1, layers_[l].s.data(), passed_.data(), size,
                     z + c * size);
    }
    if (gradient != nullptr) {
      AddHiddenGradient(l, all, gradient);
    }
    if (l > 0) {
      Product<T>({rows, matrix.rows, matrix.columns}, Strided<T>{z, matrix.columns},
                 Strided<T>{weights_ + matrix.offset, matrix.columns}.Transposed(),
                 {Room(passed_, rows * matrix.rows), matrix.rows});
    }
  }
}

template <typename T>
void JetPass<T>::AddPointGradient(Index point, T* gradient) const {
  const Rows own = {point, count_, jets_->size(), 1};
  AddOutputGradient(own, gradient);
  for (int l = 0; l < static_cast<int>(layers_.size()); ++l) {
    AddHiddenGradient(l, own, gradient);
  }
}

template class JetPass<float>;
template class JetPass<double>;

}  // namespace leadline::physics
