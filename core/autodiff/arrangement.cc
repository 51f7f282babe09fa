#include "core/autodiff/arrangement.h"

#include <algorithm>

#include "core/autodiff/dense.h"
#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

template <typename T>
[[gnu::always_inline]] inline void CopyRow(const T* from, Index size, T* to) {
  ForLanes<T>(size, [&](Index at, auto lanes) { lanes.Store(lanes.Load(from + at), to + at); });
}

template <typename T>
[[gnu::always_inline]] inline void AddRow(const T* from, Index size, T* to) {
  ForLanes<T>(size, [&](Index at, auto lanes) {
    lanes.Store(lanes.Load(from + at) + lanes.Load(to + at), to + at);
  });
}

}  // namespace

std::vector<Run> EqualRuns(Index count, Index size) {
  std::vector<Run> runs(count);
  for (Index i = 0; i < count; ++i) {
    runs[i] = {i * size, size};
  }
  return runs;
}

template <typename T>
Tensor<T> TakeRows(Tape<T>& tape, const Tensor<T>& x, std::vector<int32_t> rows) {
  const Tensor<T> y = tape.Result(rows.size(), x.columns, {x});
  if (tape.measuring()) {
    return y;
  }
  for (Index i = 0; i < y.rows; ++i) {
    CopyRow(x.row(rows[i]), x.columns, y.row(i));
  }
  tape.Record(y, [&tape, x, rows = std::move(rows)](T* dy) {
    T* dx = tape.Gradient(x);
    for (Index i = 0; i < rows.size(); ++i) {
      AddRow(dy + i * x.columns, x.columns, dx + rows[i] * x.columns);
    }
  });
  return y;
}

template <typename T>
Tensor<T> TakeColumns(Tape<T>& tape, const Tensor<T>& x, Index begin, Index count) {
  if (count == x.columns) {
    return x;
  }
  const Tensor<T> y = tape.Result(x.rows, count, {x});
  if (tape.measuring()) {
    return y;
  }
  for (Index i = 0; i < x.rows; ++i) {
    CopyRow(x.row(i) + begin, count, y.row(i));
  }
  tape.Record(y, [&tape, x, begin, count](T* dy) {
    T* dx = tape.Gradient(x);
    for (Index i = 0; i < x.rows; ++i) {
      AddRow(dy + i * count, count, dx + i * x.columns + begin);
    }
  });
  return y;
}

template <typename T>
Tensor<T> JoinColumns(Tape<T>& tape, const Tensor<T>& left, const Tensor<T>& right) {
  const Index width = left.columns + right.columns;
  const Tensor<T> y = tape.Result(left.rows, width, {left, right});
  if (tape.measuring()) {
    return y;
  }
  for (Index i = 0; i < y.rows; ++i) {
    CopyRow(left.row(i), left.columns, y.row(i));
    CopyRow(right.row(i), right.columns, y.row(i) + left.columns);
  }
  tape.Record(y, [&tape, left, right, width](T* dy) {
    for (const auto& [x, begin] : {std::pair(left, Index{0}), std::pair(right, left.columns)}) {
      T* dx = x.tracked() ? tape.Gradient(x) : nullptr;
      for (Index i = 0; i < x.rows && dx != nullptr; ++i) {
        AddRow(dy + i * width + begin, x.columns, dx + i * x.columns);
      }
    }
  });
  return y;
}

template <typename T>
Tensor<T> JoinRows(Tape<T>& tape, const Tensor<T>& top, const Tensor<T>& bottom) {
  const auto flat = [](const Tensor<T>& x) { return Tensor<T>{x.node, 1, x.size()}; };
  return JoinColumns(tape, flat(top), flat(bottom)).Reshaped(top.columns);
}

template <typename T>
Tensor<T> MeanOfRuns(Tape<T>& tape, const Tensor<T>& x, std::vector<Run> runs) {
  const Tensor<T> y = tape.Result(runs.size(), x.columns, {x}, x.size());
  if (tape.measuring()) {
    return y;
  }
  std::fill_n(y.values(), y.size(), 0);
  const auto divide = [columns = x.columns](T* row, Index count) {
    std::for_each_n(row, columns, [count](T& value) { value /= static_cast<T>(count); });
  };
  for (Index i = 0; i < y.rows; ++i) {
    AddRows(x.row(runs[i].begin), runs[i].size, x.columns, y.row(i));
    divide(y.row(i), runs[i].size);
  }
  tape.Record(y, [&tape, x, divide, runs = std::move(runs)](T* dy) {
    T* dx = tape.Gradient(x);
    for (const Run& run : runs) {
      divide(dy, run.size);
      for (Index row = run.begin; row < run.begin + run.size; ++row) {
        AddRow(dy, x.columns, dx + row * x.columns);
      }
      dy += x.columns;
    }
  });
  return y;
}

#define INSTANTIATE(T)                                                           \
  template Tensor<T> TakeRows(Tape<T>&, const Tensor<T>&, std::vector<int32_t>); \
  template Tensor<T> TakeColumns(Tape<T>&, const Tensor<T>&, Index, Index);      \
  template Tensor<T> JoinColumns(Tape<T>&, const Tensor<T>&, const Tensor<T>&);  \
  template Tensor<T> JoinRows(Tape<T>&, const Tensor<T>&, const Tensor<T>&);     \
  template Tensor<T> MeanOfRuns(Tape<T>&, const Tensor<T>&, std::vector<Run>)
INSTANTIATE(float);
INSTANTIATE(double);

}  // namespace leadline::autodiff
