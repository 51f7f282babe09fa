#include "core/embedding/umap.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/lanes.h"
#include "core/optimize/lbfgs.h"

namespace leadline {
namespace {

constexpr Index kPointsPerBlock = 256;
constexpr int kEpochsPerLoss = 25;
// Keeps the push between two points at one place finite.
constexpr float kSoftening = 1e-3F;

// A row for each point, so that a coordinate of eight points is one vector.
using Coordinates = Eigen::MatrixXf;

// x^power to about one part in 1,000, for x and its power well inside the range of a float. The
// cubics stand for log2(1 + t) and 2^t on [0, 1].
EightFloats RoughPower(EightFloats x, float power) {
  constexpr int kFractionBits = 23;
  constexpr int kBias = 127;
  const auto bits = std::bit_cast<EightInts>(x);
  const EightFloats t =
      std::bit_cast<EightFloats>((bits & ((1 << kFractionBits) - 1)) | kBias << kFractionBits) - 1;
  const EightFloats log2 = __builtin_convertvector((bits >> kFractionBits) - kBias, EightFloats) +
                           t * (1.42286530F + t * (-0.58208536F + t * 0.15922006F));
  const EightFloats biased = power * log2 + kBias;
  const EightInts whole = __builtin_convertvector(biased, EightInts);
  const EightFloats u = biased - __builtin_convertvector(whole, EightFloats);
  return std::bit_cast<EightFloats>(whole << kFractionBits) *
         (1 + u * (0.69583356F + u * (0.22606716F + u * 0.07809928F)));
}

EightFloats Clamp(EightFloats x, float low, float high) {
  x = x > low ? x : low;
  return x < high ? x : high;
}

// SplitMix64's output function: a random number from a counter, with no state to seed.
uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

class Descent {
 public:
  Descent(const Graph& graph, SimilarityCurve curve, int negatives, Index dimensions, Random random)
      : graph_(graph),
        a_(static_cast<float>(curve.a)),
        b_(static_cast<float>(curve.b)),
        negatives_(negatives),
        seed_(random.Bits()),
        strangers_(graph.size()),
        stranger_places_(graph.size() + kPointsPerBlock, dimensions) {
    edges_.reserve(graph.starts.back());
    for (Index i = 0; i < graph.size(); ++i) {
      for (int64_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge) {
        edges_.push_back({graph.targets[edge], static_cast<uint16_t>(random.Bits()),
                          static_cast<uint16_t>(graph.weights[edge] * UINT16_MAX)});
      }
      // A point ends each epoch near the last neighbour to pull it. If that were always the latest
      // row, the order of the rows would shape the map.
      std::shuffle(edges_.begin() + graph.starts[i], edges_.end(), random.engine());
    }
    std::iota(strangers_.begin(), strangers_.end(), 0);
    std::shuffle(strangers_.begin(), strangers_.end(), random.engine());
    strangers_.resize(stranger_places_.rows());
    for (Index i = graph.size(); i < stranger_places_.rows(); ++i) {
      strangers_[i] = strangers_[i - graph.size()];
    }
  }

  absl::Status RunEpoch(int epoch, float rate, FloatPoints& map, const Context& context) {
    for (Index axis = 0; axis < map.rows(); ++axis) {
      for (Index i = 0; i < stranger_places_.rows(); ++i) {
        stranger_places_(i, axis) = map(axis, strangers_[i]);
      }
    }
    moved_.resizeLike(map);
    ParallelBlocks(map.cols(), kPointsPerBlock, [&](Index begin, Index size) {
      if (context.Check().ok()) {
        MoveBlock(map, Schedule(epoch, begin, size), rate, Mix(Mix(seed_ + epoch) + begin));
      }
    });
    map.swap(moved_);
    return context.Check();
  }

  // Estimated from the edges of some of the points, with one stranger for each.
  [[nodiscard]] double Loss(const FloatPoints& map) const {
    constexpr Index kSampled = 200;
    const auto odds = [&](Index i, Index j) {
      return a_ * std::pow((map.col(i) - map.col(j)).squaredNorm() + kSoftening, b_);
    };
    double loss = 0;
    double weight = 0;
    for (Index i = 0; i < map.cols(); i += map.cols() / kSampled + 1) {
      for (int64_t edge = graph_.starts[i]; edge < graph_.starts[i + 1]; ++edge) {
        const float apart = std::log1p(odds(i, graph_.targets[edge]));
        const float together = std::log1p(1 / odds(i, strangers_[edge % map.cols()]));
        loss += graph_.weights[edge] * (apart + negatives_ * together);
        weight += graph_.weights[edge];
      }
    }
    return loss / weight;
  }

 private:
  // An edge is due in the epochs when phase + epoch * speed wraps around.
  struct Edge {
    int32_t target;
    uint16_t phase;
    uint16_t speed;
  };

  // A block's points, with the busiest first, so that those with an nth edge due are consecutive.
  struct Turns {
    std::vector<int32_t> points;
    // For each of those, how many edges are due, and where their other ends start in `targets`.
    std::vector<int32_t> counts;
    std::vector<int32_t> starts;
    std::vector<int32_t> targets;
  };

  [[nodiscard]] Turns Schedule(uint32_t epoch, Index begin, Index size) const {
    Turns turns = {std::vector<int32_t>(kPointsPerBlock), std::vector<int32_t>(size),
                   std::vector<int32_t>(size),
                   std::vector<int32_t>(graph_.starts[begin + size] - graph_.starts[begin] + 1)};
    std::vector<int32_t> starts(size + 1);
    int32_t due = 0;
    int32_t most = 0;
    for (Index i = 0; i < size; ++i) {
      const int64_t end = graph_.starts[begin + i + 1];
      for (int64_t at = graph_.starts[begin + i]; at < end; ++at) {
        const Edge edge = edges_[at];
        turns.targets[due] = edge.target;
        due += static_cast<uint16_t>(edge.phase + epoch * edge.speed) < edge.speed ? 1 : 0;
      }
      starts[i + 1] = due;
      most = std::max(most, due - starts[i]);
    }
    // A counting sort.
    std::vector<int32_t> places(most + 2);
    for (Index i = 0; i < size; ++i) {
      ++places[most - (starts[i + 1] - starts[i]) + 1];
    }
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (Index i = 0; i < size; ++i) {
      const int32_t count = starts[i + 1] - starts[i];
      const int32_t place = places[most - count]++;
      turns.points[place] = static_cast<int32_t>(begin + i);
      turns.counts[place] = count;
      turns.starts[place] = starts[i];
    }
    return turns;
  }

  // Moves each of the first `count` rows of `own` away from the same row of `others`, by
  // strength(first row, squared distance, a d^2b) times the gap between them.
  template <typename Strength>
  void Move(const FloatPointsView& others, Index count, float rate, Strength strength,
            Coordinates& own) const {
    constexpr EightInts kLanes = {0, 1, 2, 3, 4, 5, 6, 7};
    constexpr float kLongestStep = 4;
    constexpr float kNearest = 1e-12F;
    constexpr float kFurthest = 1e12F;
    const Index dimensions = own.cols();
    const Index stride = others.outerStride();
    const float* from = others.data();
    float* to = own.data();
    const auto gap = [&](Index i, Index axis) {
      return LoadLanes<EightFloats>(to + axis * kPointsPerBlock + i) -
             LoadLanes<EightFloats>(from + axis * stride + i);
    };
    // Short loops let the processor overlap the work on several vectors.
    EightFloats scales[kPointsPerBlock / 8];
    for (Index i = 0; i < count; i += 8) {
      EightFloats squared = {};
      for (Index axis = 0; axis < dimensions; ++axis) {
        squared += gap(i, axis) * gap(i, axis);
      }
      scales[i / 8] = Clamp(squared, kNearest, kFurthest);
    }
    for (Index i = 0; i < count; i += 8) {
      const EightFloats scale = strength(i, scales[i / 8], a_ * RoughPower(scales[i / 8], b_));
      scales[i / 8] = kLanes < static_cast<int32_t>(count - i) ? scale : 0;
    }
    for (Index axis = 0; axis < dimensions; ++axis) {
      for (Index i = 0; i < count; i += 8) {
        float* place = to + axis * kPointsPerBlock + i;
        const EightFloats step = Clamp(scales[i / 8] * gap(i, axis), -kLongestStep, kLongestStep);
        StoreLanes(LoadLanes<EightFloats>(place) + rate * step, place);
      }
    }
  }

  void MoveBlock(const FloatPoints& map, const Turns& turns, float rate, uint64_t draw) {
    const Index size = std::ssize(turns.counts);
    Coordinates own = map(Eigen::all, turns.points).transpose();
    Coordinates ends = Coordinates::Zero(kPointsPerBlock, map.rows());
    const auto pull = [b = b_](Index /*first*/, EightFloats squared, EightFloats odds) {
      return -2 * b * odds / (squared * (1 + odds));
    };
    Index count = size;
    for (int32_t turn = 0; turn < turns.counts[0]; ++turn) {
      while (turns.counts[count - 1] <= turn) {
        --count;
      }
      for (Index axis = 0; axis < map.rows(); ++axis) {
        for (Index i = 0; i < count; ++i) {
          ends(i, axis) = map(axis, turns.targets[turns.starts[i] + turn]);
        }
      }
      // The other end moves by the edge's twin. umap-learn has each of the two move both ends,
      // which here would overshoot and keep fewer neighbours.
      Move(ends, count, rate, pull, own);
      for (int negative = 0; negative < negatives_; ++negative) {
        // A run of the shuffled points gives each of these a stranger, without any gathering.
        const auto offset = static_cast<Index>(Mix(draw++) % map.cols());
        const auto push = [&, b = b_](Index first, EightFloats squared, EightFloats odds) {
          const EightInts itself = LoadLanes<EightInts>(&strangers_[offset + first]) ==
                                   LoadLanes<EightInts>(&turns.points[first]);
          return itself ? 0 : 2 * b / ((kSoftening + squared) * (1 + odds));
        };
        Move(stranger_places_.middleRows(offset, kPointsPerBlock), count, rate, push, own);
      }
    }
    for (Index axis = 0; axis < map.rows(); ++axis) {
      for (Index i = 0; i < size; ++i) {
        moved_(axis, turns.points[i]) = own(i, axis);
      }
    }
  }

  const Graph& graph_;
  float a_;
  float b_;
  int negatives_;
  uint64_t seed_;
  std::vector<Edge> edges_;
  // The points in a random order, and then again for the length of a block.
  std::vector<int32_t> strangers_;
  Coordinates stranger_places_;
  FloatPoints moved_;
};

// Stretches each axis to a length of 10, and parts points that share a place.
FloatPoints Stretched(FloatPoints map, Random random) {
  constexpr float kSide = 10;
  constexpr float kJitter = 1e-4F;
  map += kJitter * RandomMap(map.rows(), map.cols(), random);
  for (auto axis : map.rowwise()) {
    axis.array() -= axis.mean();
    axis *= kSide / std::max(axis.maxCoeff() - axis.minCoeff(), kJitter);
  }
  return map;
}

}  // namespace

SimilarityCurve SimilarityCurve::For(double min_distance) {
  constexpr int kSamples = 300;
  constexpr double kFurthest = 3;
  // Of log(a) and b.
  const auto squared_error = [&](const Vector& x, Vector& gradient) {
    double sum = 0;
    gradient.setZero(2);
    for (int i = 1; i < kSamples; ++i) {
      const double distance = kFurthest * i / (kSamples - 1);
      const double log_squared = 2 * std::log(distance);
      const double similarity = 1 / (1 + std::exp(x[0] + x[1] * log_squared));
      const double error = similarity - std::min(1.0, std::exp(min_distance - distance));
      const double slope = -2 * error * similarity * (1 - similarity);
      sum += error * error;
      gradient[0] += slope;
      gradient[1] += slope * log_squared;
    }
    return sum;
  };
  const Vector start = Eigen::Vector2d(0, 1);
  const Vector x = MinimizeLbfgs(squared_error, start, start.array() - 5, start.array() + 5).x;
  return {.a = std::exp(x[0]), .b = x[1]};
}

absl::StatusOr<Layout> RunUmap(const Graph& graph, const FloatPoints& start,
                               const v1::UmapOptions& options, const Context& context) {
  // A large map settles in fewer epochs.
  constexpr Index kLargeMap = 10'000;
  const int usual_epochs = graph.size() > kLargeMap ? 200 : 500;
  const int epochs = options.has_epochs() ? options.epochs() : usual_epochs;
  const SimilarityCurve curve = SimilarityCurve::For(options.min_distance());
  Layout layout = {Stretched(start, context.Stream("jitter"))};
  Descent descent(graph, curve, options.negative_samples(), start.rows(), context.Stream("edges"));
  for (int epoch = 0; epoch < epochs; ++epoch) {
    if (epoch % kEpochsPerLoss == 0) {
      layout.losses.push_back(descent.Loss(layout.map));
    }
    const double done = static_cast<double>(epoch) / epochs;
    RETURN_IF_ERROR(context.Step(done, layout.losses.back()));
    // Points that move at once overshoot more than points that take turns, so the rate falls faster
    // than the paper's straight line.
    const double rate = options.learning_rate() * (1 - done) * (1 - done);
    RETURN_IF_ERROR(descent.RunEpoch(epoch, rate, layout.map, context));
  }
  layout.losses.push_back(descent.Loss(layout.map));
  return layout;
}

}  // namespace leadline
