// Operations that pick, join and average rows and columns.
#pragma once

#include <vector>

#include "core/autodiff/tape.h"

namespace leadline::autodiff {

// Consecutive rows: one sequence of a batch, for example.
struct Run {
  Index begin = 0;
  Index size = 0;
};

// `count` runs of `size` rows, one after another.
std::vector<Run> EqualRuns(Index count, Index size);

// Those rows, in that order. On a table of parameters it is an embedding.
template <typename T>
Tensor<T> TakeRows(Tape<T>& tape, const Tensor<T>& x, std::vector<int32_t> rows);

template <typename T>
Tensor<T> TakeColumns(Tape<T>& tape, const Tensor<T>& x, Index begin, Index count);

// Side by side.
template <typename T>
Tensor<T> JoinColumns(Tape<T>& tape, const Tensor<T>& left, const Tensor<T>& right);

// One above the other.
template <typename T>
Tensor<T> JoinRows(Tape<T>& tape, const Tensor<T>& top, const Tensor<T>& bottom);

// A row for each run, which must not be empty.
template <typename T>
Tensor<T> MeanOfRuns(Tape<T>& tape, const Tensor<T>& x, std::vector<Run> runs);

}  // namespace leadline::autodiff
