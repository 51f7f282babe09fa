#include "core/autodiff/tape.h"

#include <algorithm>

#ifdef __SSE3__
#include <pmmintrin.h>
#endif

namespace leadline::autodiff {

template <typename T>
void Tape<T>::Reset(const T* weights, T* gradient) {
  records_.clear();
  spare_.clear();
  arena_.Reset();
  weights_ = weights;
  gradient_ = gradient;
  replaced_ = 0;
  written_.clear();
  measuring_ = false;
  cost_ = {};
  dropout_seed_ = 0;
}

template <typename T>
void Tape<T>::ResetToMeasure() {
  Reset(nullptr);
  measuring_ = true;
  EnableDropout(1);
}

template <typename T>
uint32_t Tape<T>::NextDropoutKey() {
  // A multiplicative generator (Steele and Vigna, 2022), so 0 stays 0.
  dropout_seed_ *= 0xf1357aea2e62a9c5U;
  return dropout_seed_ == 0 ? 0 : static_cast<uint32_t>(dropout_seed_ >> 32U) | 1U;
}

template <typename T>
Tensor<T> Tape<T>::Wrap(T* values, Index rows, Index columns, bool tracked) {
  using Node = typename Tensor<T>::Node;
  return {new (arena_.Take(sizeof(Node))) Node{values, nullptr, tracked}, rows, columns};
}

template <typename T>
Tensor<T> Tape<T>::Use(const Parameter& parameter) {
  const Tensor<T> used = Borrowed(measuring_ ? nullptr : weights_ + parameter.offset,
                                  parameter.rows, parameter.columns);
  if (gradient_ != nullptr) {
    used.node->tracked = used.node->is_parameter = true;
    used.node->gradient = gradient_ + parameter.offset;
  }
  return used;
}

template <typename T>
Tensor<T> Tape<T>::Constant(Index rows, Index columns) {
  const size_t bytes = rows * columns * sizeof(T);
  cost_.bytes += static_cast<double>(bytes);
  return Wrap(static_cast<T*>(arena_.Take(bytes)), rows, columns, false);
}

template <typename T>
Tensor<T> Tape<T>::Variable(Index rows, Index columns) {
  const Tensor<T> variable = Constant(rows, columns);
  variable.node->tracked = true;
  return variable;
}

template <typename T>
Tensor<T> Tape<T>::Result(Index rows, Index columns, std::initializer_list<Tensor<T>> inputs,
                          double multiplications) {
  // Whatever else an operation does to a value takes about as long as this many multiplications.
  constexpr double kPerValue = 8;
  cost_.multiplications += multiplications + kPerValue * rows * columns;
  return Wrap(Scratch(rows * columns), rows, columns,
              std::ranges::any_of(inputs, &Tensor<T>::tracked));
}

template <typename T>
void Tape<T>::Backward(const Tensor<T>& loss, T scale) {
  AddGradient(loss, &scale);
  Backward();
}

template <typename T>
void Tape<T>::Backward() {
  for (; !records_.empty(); records_.pop_back()) {
    const auto& [y, backward] = records_.back();
    if (y.node->gradient != nullptr) {
      backward(y.node->gradient);
    }
    // An operation that worked in place has handed it on to its input.
    if (y.node->gradient != nullptr) {
      spare_.emplace_back(y.size(), std::exchange(y.node->gradient, nullptr));
    }
  }
  if (replaced_ > 0) {
    written_.emplace_back(std::exchange(replaced_, 0), 0);
    std::ranges::sort(written_);
    for (Index from = 0; const auto& [offset, size] : written_) {
      std::fill(gradient_ + from, gradient_ + offset, 0);
      from = offset + size;
    }
  }
}

template <typename T>
ProductResult<T> Tape<T>::GradientToWrite(const Tensor<T>& x) {
  T*& gradient = x.node->gradient;
  if (replaced_ > 0 && x.node->is_parameter) {
    if (const std::pair place(gradient - gradient_, x.size());
        std::ranges::count(written_, place) == 0) {
      written_.push_back(place);
      return {gradient, x.columns};
    }
  }
  if (gradient != nullptr) {
    return {gradient, x.columns, gradient, x.columns};
  }
  const auto spare = std::find_if(spare_.rbegin(), spare_.rend(),
                                  [&](const auto& one) { return one.first == x.size(); });
  if (spare == spare_.rend()) {
    gradient = Scratch(x.size());
  } else {
    gradient = spare->second;
    spare_.erase(std::next(spare).base());
  }
  return {gradient, x.columns};
}

template <typename T>
T* Tape<T>::Gradient(const Tensor<T>& x) {
  const ProductResult<T> gradient = GradientToWrite(x);
  if (gradient.start == nullptr) {
    std::fill_n(gradient.data, x.size(), 0);
  }
  return gradient.data;
}

template <typename T>
void Tape<T>::AddGradient(const Tensor<T>& x, const T* gradient) {
  if (!x.tracked()) {
    return;
  }
  const ProductResult<T> sum = GradientToWrite(x);
  if (sum.start == nullptr) {
    std::copy_n(gradient, x.size(), sum.data);
  } else {
    std::transform(gradient, gradient + x.size(), sum.data, sum.data, std::plus());
  }
}

template class Tape<float>;
template class Tape<double>;

#ifdef __SSE3__
FlushSubnormals::FlushSubnormals() : before_(_mm_getcsr()) {
  _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(before_); }
#else
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

}  // namespace leadline::autodiff
