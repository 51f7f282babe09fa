#pragma once

#include <vector>

#include "core/autodiff/arrangement.h"

namespace leadline::autodiff {

// Which rows attend to which. Sequences have their own lengths, so padding is never attended to,
// nor paid for.
struct AttentionLayout {
  // The queries' runs cover their tensor. Run i attends to the keys' run i, which is not empty.
  std::vector<Run> queries;
  std::vector<Run> keys;
  Index heads = 1;
  // The queries are the last of the keys' tokens, and none attends to a later one.
  bool causal = false;
};

// Scaled dot-product attention, softmax(Q K' / sqrt(d)) V, for each head (Vaswani et al., 2017).
// Q is the first `width` columns of `queries`; K and V are the last 2 x `width` of `memory`. So one
// tensor can hold all three. O(queries x keys x width) a sequence.
//
// `first_query`, if given, gets each sequence's weights for its first query, averaged over heads.
template <typename T>
Tensor<T> Attend(Tape<T>& tape, const Tensor<T>& queries, const Tensor<T>& memory, Index width,
                 const AttentionLayout& layout, std::vector<T>* first_query = nullptr);

}  // namespace leadline::autodiff
