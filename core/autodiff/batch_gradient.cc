#include "core/autodiff/batch_gradient.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/base/parallel.h"
#include "core/numeric/lane_math.h"

namespace leadline::autodiff {
namespace {

// A pass over the weights, to pack them or to add up gradients, is small beside this many uses.
constexpr double kUsesOfAWeight = 256;

// How many rows it takes to use each weight that often.
double RowsToAmortise(const BatchShape& shape) {
  return kUsesOfAWeight * shape.parameters / std::max(shape.row.multiplications, 1.0);
}

template <typename T>
double SumOfSquares(const T* values, Index size) {
  Lanes<T> sum = {};
  ForLanes<T>(size, [&](Index at, auto lanes) {
    const Lanes<T> value = lanes.Load(values + at);
    sum += value * value;
  });
  return SumOfLanes(sum);
}

}  // namespace

template <typename T>
Cost Criterion<T>::CostOf(int32_t row) const {
  Tape<T> tape;
  tape.ResetToMeasure();
  Random random(0);
  Loss(tape, {{&row, 1}, random});
  return tape.cost();
}

Index BatchShape::lanes() const {
  constexpr double kMostLanes = 16;
  // Less than this is done before another thread could be handed it.
  constexpr double kLeastWork = 4e5;
  const double worthwhile = std::min({rows * row.multiplications / kLeastWork,
                                      std::max(rows / RowsToAmortise(*this), 2.0),
                                      static_cast<double>(rows), kMostLanes});
  return static_cast<Index>(std::bit_floor(static_cast<unsigned>(std::max(worthwhile, 1.0))));
}

Index BatchShape::shard_rows() const {
  constexpr double kCacheBytes = 256 << 10;
  const Index lane = (rows + lanes() - 1) / lanes();
  const double wanted = std::max({kCacheBytes / row.bytes, RowsToAmortise(*this), 1.0});
  const Index shards = coupled ? 1 : std::max<Index>(std::lround(lane / wanted), 1);
  return (lane + shards - 1) / shards;
}

double BatchShape::Bytes(size_t number_size) const {
  // The values, their gradients, and the slack of an arena that is growing.
  constexpr double kCopies = 3;
  // A coupled loss compares each row's outputs, of which there may be two, with all the others'.
  const double joint = coupled ? 4.0 * rows * rows * kCopies * number_size : 0;
  return joint + lanes() * (kCopies * shard_rows() * row.bytes + 2.0 * parameters * number_size);
}

template <typename T>
BatchGradient<T>::BatchGradient(const Criterion<T>& criterion, const Context& context,
                                const BatchShape& shape)
    : criterion_(criterion),
      context_(context),
      shape_(shape),
      squares_((shape.parameters + kWeightsPerTask - 1) / kWeightsPerTask) {
  lanes_.reserve(shape.lanes());
  for (Index i = 0; i < shape.lanes(); ++i) {
    lanes_.push_back({context.Stream("lane", i), {}, std::vector<T>(shape.parameters)});
  }
}

template <typename T>
double BatchGradient<T>::Pass(const T* weights, std::span<const int32_t> rows, bool training,
                              double progress) {
  const Index count = lanes_.size();
  const Index most = shape_.shard_rows();
  const T scale = T{1} / rows.size();
  ParallelFor(count, [&](Index i) {
    const FlushSubnormals flush;
    Lane& lane = lanes_[i];
    lane.loss = 0;
    lane.outputs = {};
    std::optional<Random> fixed;
    const Index begin = rows.size() * i / count;
    const Index end = rows.size() * (i + 1) / count;
    if (!training) {
      fixed = context_.Stream("validation", rows[0] * count + i);
    } else if (begin == end) {
      std::ranges::fill(lane.gradient, 0);
    }
    for (Index at = begin; at < end && context_.Check().ok(); at += most) {
      lane.tape.Reset(weights, training ? lane.gradient.data() : nullptr);
      if (training) {
        lane.tape.ReplaceGradient(at == begin ? shape_.parameters : 0);
        lane.tape.EnableDropout(lane.random.Bits());
      }
      const Tensor<T> result =
          criterion_.Loss(lane.tape, {rows.subspan(at, std::min(most, end - at)),
                                      training ? lane.random : *fixed, training, progress});
      if (shape_.coupled) {
        lane.outputs = result;
      } else {
        lane.loss += *result.values();
        lane.tape.Backward(result, scale);
      }
    }
  });
  if (shape_.coupled) {
    return Couple(training, scale);
  }
  return std::accumulate(lanes_.begin(), lanes_.end(), 0.0,
                         [](double sum, const Lane& lane) { return sum + lane.loss; });
}

template <typename T>
double BatchGradient<T>::Couple(bool training, T scale) {
  const FlushSubnormals flush;
  std::vector<Index> starts = {0};
  Index columns = 0;
  for (const Lane& lane : lanes_) {
    starts.push_back(starts.back() + lane.outputs.size());
    columns = std::max(columns, lane.outputs.columns);
  }
  if (!context_.Check().ok()) {
    return 0;
  }
  joint_.Reset(nullptr);
  const Tensor<T> all = joint_.Variable(starts.back() / columns, columns);
  for (size_t i = 0; i < lanes_.size(); ++i) {
    if (const Tensor<T>& own = lanes_[i].outputs; own.size() > 0) {
      std::copy_n(own.values(), own.size(), all.values() + starts[i]);
    }
  }
  const Tensor<T> loss = criterion_.CoupledLoss(joint_, all);
  if (training) {
    joint_.Backward(loss, scale);
    const T* gradient = joint_.Gradient(all);
    ParallelFor(lanes_.size(), [&](Index i) {
      const FlushSubnormals flush_lane;
      if (Lane& lane = lanes_[i]; lane.outputs.size() > 0) {
        lane.tape.AddGradient(lane.outputs, gradient + starts[i]);
        lane.tape.Backward();
      }
    });
  }
  return *loss.values();
}

template <typename T>
void BatchGradient<T>::AddUpLanes() {
  ParallelBlocks(shape_.parameters, kWeightsPerTask, [&](Index begin, Index size) {
    const FlushSubnormals flush;
    T* sum = lanes_[0].gradient.data() + begin;
    for (size_t i = 1; i < lanes_.size(); ++i) {
      std::transform(sum, sum + size, lanes_[i].gradient.data() + begin, sum, std::plus());
    }
    squares_[begin / kWeightsPerTask] = SumOfSquares(sum, size);
  });
  length_ = std::sqrt(std::accumulate(squares_.begin(), squares_.end(), 0.0));
}

template <typename T>
double BatchGradient<T>::Compute(const T* weights, std::span<const int32_t> rows, double progress) {
  const double sum = Pass(weights, rows, true, progress);
  AddUpLanes();
  return sum / rows.size();
}

template <typename T>
double BatchGradient<T>::Evaluate(const T* weights, std::span<const int32_t> rows) {
  const size_t most = shape_.coupled ? shape_.rows : rows.size();
  double sum = 0;
  for (size_t at = 0; at < rows.size(); at += most) {
    sum += Pass(weights, rows.subspan(at, std::min(most, rows.size() - at)), false, 1);
  }
  return sum / rows.size();
}

template class Criterion<float>;
template class Criterion<double>;
template class BatchGradient<float>;
template class BatchGradient<double>;

}  // namespace leadline::autodiff
