#include "core/autodiff/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

// One head of one sequence. Its weights have a row for each key and a column for each query, so a
// softmax runs down the lanes of a vector, never across them.
struct Head {
  Run queries;
  Run keys;
  // Its first column within Q, K and V.
  Index column;
  // Where its weights begin, and the distance between their rows.
  Index offset;
  Index step;
};

template <typename T>
std::vector<Head> HeadsOf(const AttentionLayout& layout, Index depth, Index& weights) {
  std::vector<Head> heads;
  heads.reserve(layout.queries.size() * layout.heads);
  for (size_t i = 0; i < layout.queries.size(); ++i) {
    const Index step = (layout.queries[i].size + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
    for (Index head = 0; head < layout.heads; ++head) {
      heads.push_back({layout.queries[i], layout.keys[i], head * depth, weights, step});
      weights += layout.keys[i].size * step;
    }
  }
  return heads;
}

// Products write only the queries' own columns, and the lanes beyond them must not hold NaN.
template <typename T>
void ClearPadding(const Head& head, T* scores) {
  for (Index key = 0; key < head.keys.size; ++key) {
    StoreLanes(Lanes<T>{}, scores + (key + 1) * head.step - kLanes<T>);
  }
}

template <typename T>
void MaskLaterKeys(const Head& head, T* scores) {
  const Index earlier = head.keys.size - head.queries.size;
  for (Index key = earlier + 1; key < head.keys.size; ++key) {
    std::fill_n(scores + key * head.step, key - earlier, -std::numeric_limits<T>::infinity());
  }
}

template <typename T>
void Softmax(const Head& head, T scale, T* scores) {
  const Index end = head.keys.size * head.step;
  for (Index first = 0; first < head.step; first += kLanes<T>) {
    auto most = LoadLanes<Lanes<T>>(scores + first);
    for (Index at = first; at < end; at += head.step) {
      const auto score = LoadLanes<Lanes<T>>(scores + at);
      most = score > most ? score : most;
    }
    Lanes<T> sum = {};
    for (Index at = first; at < end; at += head.step) {
      const Lanes<T> weight = Exp<T>((LoadLanes<Lanes<T>>(scores + at) - most) * scale);
      StoreLanes(weight, scores + at);
      sum += weight;
    }
    const Lanes<T> share = 1 / sum;
    for (Index at = first; at < end; at += head.step) {
      StoreLanes(LoadLanes<Lanes<T>>(scores + at) * share, scores + at);
    }
  }
}

// Turns the weights' gradient into the scores'.
template <typename T>
void SoftmaxBack(const Head& head, T scale, const T* weights, T* slopes) {
  const Index end = head.keys.size * head.step;
  for (Index first = 0; first < head.step; first += kLanes<T>) {
    Lanes<T> mean = {};
    for (Index at = first; at < end; at += head.step) {
      mean += LoadLanes<Lanes<T>>(weights + at) * LoadLanes<Lanes<T>>(slopes + at);
    }
    for (Index at = first; at < end; at += head.step) {
      const Lanes<T> excess = LoadLanes<Lanes<T>>(slopes + at) - mean;
      StoreLanes(LoadLanes<Lanes<T>>(weights + at) * excess * scale, slopes + at);
    }
  }
}

template <typename T>
struct Attention {
  Tensor<T> queries;
  Tensor<T> memory;
  Index width;
  Index depth;
  T* weights = nullptr;

  [[nodiscard]] T scale() const { return 1 / std::sqrt(static_cast<T>(depth)); }
  [[nodiscard]] Index QueryAt(const Head& head) const {
    return head.queries.begin * queries.columns + head.column;
  }
  [[nodiscard]] Index KeyAt(const Head& head) const {
    return (head.keys.begin + 1) * memory.columns - 2 * width + head.column;
  }
  [[nodiscard]] Strided<T> Q(const Head& head) const {
    return {queries.values() + QueryAt(head), queries.columns};
  }
  [[nodiscard]] Strided<T> K(const Head& head) const {
    return {memory.values() + KeyAt(head), memory.columns};
  }
  [[nodiscard]] Strided<T> V(const Head& head) const { return K(head).From(0, width); }

  void Forward(const Head& head, bool causal, T* y) const {
    T* own = weights + head.offset;
    ClearPadding(head, own);
    Product<T>({head.keys.size, head.queries.size, depth}, K(head), Q(head).Transposed(),
               {own, head.step});
    if (causal) {
      MaskLaterKeys(head, own);
    }
    Softmax(head, scale(), own);
    Product<T>({head.queries.size, depth, head.keys.size}, Strided<T>{own, 1, head.step}, V(head),
               {y + head.queries.begin * width + head.column, width});
  }

  void Backward(const Head& head, const T* dy, T* slopes, T* dqueries, T* dmemory) const {
    const auto onto = [](T* sum, Index step) { return ProductResult<T>{sum, step, sum, step}; };
    const Strided<T> own = {weights + head.offset, head.step};
    const Strided<T> dscores = {slopes, head.step};
    const Strided<T> dresult = {dy + head.queries.begin * width + head.column, width};
    const ProductSize by_key = {head.keys.size, depth, head.queries.size};
    Product<T>(by_key, own, dresult, onto(dmemory + KeyAt(head) + width, memory.columns));
    ClearPadding(head, slopes);
    Product<T>({head.keys.size, head.queries.size, depth}, V(head), dresult.Transposed(),
               {slopes, head.step});
    SoftmaxBack(head, scale(), own.data, slopes);
    Product<T>(by_key, dscores, Q(head), onto(dmemory + KeyAt(head), memory.columns));
    Product<T>({head.queries.size, depth, head.keys.size}, dscores.Transposed(), K(head),
               onto(dqueries + QueryAt(head), queries.columns));
  }
};

}  // namespace

template <typename T>
Tensor<T> Attend(Tape<T>& tape, const Tensor<T>& queries, const Tensor<T>& memory, Index width,
                 const AttentionLayout& layout, std::vector<T>* first_query) {
  Attention<T> attention = {queries, memory, width, width / layout.heads};
  Index weights = 0;
  std::vector<Head> heads = HeadsOf<T>(layout, attention.depth, weights);
  const Tensor<T> y =
      tape.Result(queries.rows, width, {queries, memory}, 2.0 * weights * attention.depth);
  attention.weights = tape.Scratch(weights);
  if (tape.measuring()) {
    return y;
  }
  Index largest = 0;
  for (const Head& head : heads) {
    attention.Forward(head, layout.causal, y.values());
    largest = std::max(largest, head.keys.size * head.step);
  }
  if (first_query != nullptr) {
    first_query->assign(memory.rows, 0);
    for (const Head& head : heads) {
      for (Index key = 0; key < head.keys.size; ++key) {
        (*first_query)[head.keys.begin + key] +=
            attention.weights[head.offset + key * head.step] / layout.heads;
      }
    }
  }
  tape.Record(y, [&tape, attention, largest, heads = std::move(heads)](T* dy) {
    T* slopes = tape.Scratch(largest);
    T* dqueries = tape.Gradient(attention.queries);
    T* dmemory = tape.Gradient(attention.memory);
    for (const Head& head : heads) {
      attention.Backward(head, dy, slopes, dqueries, dmemory);
    }
  });
  return y;
}

template Tensor<float> Attend(Tape<float>&, const Tensor<float>&, const Tensor<float>&, Index,
                              const AttentionLayout&, std::vector<float>*);
template Tensor<double> Attend(Tape<double>&, const Tensor<double>&, const Tensor<double>&, Index,
                               const AttentionLayout&, std::vector<double>*);

}  // namespace leadline::autodiff
