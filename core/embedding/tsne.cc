#include "core/embedding/tsne.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/lanes.h"

namespace leadline {
namespace {

constexpr Index kPointsPerTask = 256;
// Points move little in a step, so the tree serves for several.
constexpr int kStepsPerTree = 8;
constexpr int kStepsPerLoss = 50;
// The map starts so small that every point feels every other.
constexpr float kStartingSpread = 1e-4F;

// Calls use(p, gaps, 1 + squared distance) for a point's edges, eight at a time. Past the last
// edge, p is 0.
template <int kDimensions, typename Use>
void ForEachEdge(const Graph& joint, const FloatPoints& map, Index point, Use use) {
  constexpr EightInts kLanes = {0, 1, 2, 3, 4, 5, 6, 7};
  const int64_t end = joint.starts[point + 1];
  for (int64_t edge = joint.starts[point]; edge < end; edge += 8) {
    const int32_t* targets = &joint.targets[edge];
    std::array<EightFloats, kDimensions> gaps;
    EightFloats spread = EightFloats{} + 1;
    for (int axis = 0; axis < kDimensions; ++axis) {
      const auto at = [&](int lane) {
        return map.data()[kDimensions * Index{targets[lane]} + axis];
      };
      gaps[axis] =
          map(axis, point) - EightFloats{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
      spread += gaps[axis] * gaps[axis];
    }
    const auto weights = LoadLanes<EightFloats>(&joint.weights[edge]);
    use(kLanes < static_cast<int32_t>(end - edge) ? weights : 0, gaps, spread);
  }
}

Eigen::Array<float, 8, 1> AsArray(EightFloats lanes) {
  Eigen::Array<float, 8, 1> array;
  StoreLanes(lanes, array.data());
  return array;
}

template <int kDimensions>
void AddAttraction(const Graph& joint, const FloatPoints& map, Index point, float scale,
                   FloatPoints& slope) {
  std::array<EightFloats, kDimensions> sums = {};
  ForEachEdge<kDimensions>(joint, map, point,
                           [&](EightFloats p, const auto& gaps, EightFloats spread) {
                             const EightFloats pull = p / spread;
                             for (int axis = 0; axis < kDimensions; ++axis) {
                               sums[axis] += pull * gaps[axis];
                             }
                           });
  for (int axis = 0; axis < kDimensions; ++axis) {
    slope(axis, point) += scale * AsArray(sums[axis]).sum();
  }
}

// The sum of p log(p / w) over a point's edges, where w is the kernel.
template <int kDimensions>
double Mismatch(const Graph& joint, const FloatPoints& map, Index point) {
  constexpr float kLeast = 1e-37F;
  double sum = 0;
  ForEachEdge<kDimensions>(joint, map, point,
                           [&](EightFloats p, const auto& /*gaps*/, EightFloats spread) {
                             sum += (AsArray(p) * AsArray(p * spread).max(kLeast).log()).sum();
                           });
  return sum;
}

// Momentum, with a gain for each coordinate that grows while it keeps its way (Jacobs, 1988).
class Descent {
 public:
  explicit Descent(const FloatPoints& map)
      : velocity_(Eigen::ArrayXXf::Zero(map.rows(), map.cols())),
        gains_(Eigen::ArrayXXf::Ones(map.rows(), map.cols())) {}

  void Step(const FloatPoints& slope, float rate, FloatPoints& map) {
    constexpr float kMomentum = 0.8F;
    constexpr float kGainRise = 0.2F;
    constexpr float kGainFall = 0.8F;
    constexpr float kLeastGain = 0.01F;
    // A longer step would throw a point out of reach of its neighbours.
    constexpr float kLongestStep = 5;
    for (Index i = 0; i < map.size(); ++i) {
      const bool downhill = velocity_(i) * slope(i) < 0;
      gains_(i) =
          std::max(gains_(i) * (downhill ? 1 : kGainFall) + (downhill ? kGainRise : 0), kLeastGain);
      const float step = kMomentum * velocity_(i) - rate * gains_(i) * slope(i);
      velocity_(i) = std::min(std::max(step, -kLongestStep), kLongestStep);
    }
    map += velocity_.matrix();
    for (auto axis : map.rowwise()) {
      axis.array() -= axis.mean();
    }
  }

 private:
  Eigen::ArrayXXf velocity_;
  Eigen::ArrayXXf gains_;
};

// Gives the map at least its starting spread, and parts points that have come to the same place,
// as nothing else would.
void Loosen(Random random, FloatPoints& map) {
  constexpr float kJitter = 1e-4F;
  const float spread = SpreadOf(map);
  const float wanted = std::max(spread, kStartingSpread);
  if (std::isnormal(spread)) {
    map *= wanted / spread;
  }
  map += kJitter * wanted * RandomMap(map.rows(), map.cols(), random);
}

}  // namespace

Divergence::Divergence(const Graph& joint, double angle)
    : joint_(joint), repulsion_(joint.size(), angle) {}

absl::Status Divergence::Slope(const FloatPoints& map, float exaggeration, FloatPoints& slope,
                               const Context& context) {
  constexpr std::array kAttractions = {AddAttraction<1>, AddAttraction<2>, AddAttraction<3>};
  if (calls_ % kStepsPerTree == 0) {
    repulsion_.Regroup(map);
  }
  ++calls_;
  ASSIGN_OR_RETURN(normaliser_, repulsion_.Sum(map, slope, context));
  slope *= static_cast<float>(-1 / normaliser_);
  ParallelBlocks(map.cols(), kPointsPerTask, [&](Index begin, Index size) {
    for (Index point = begin; point < begin + size; ++point) {
      kAttractions[map.rows() - 1](joint_, map, point, exaggeration, slope);
    }
  });
  return absl::OkStatus();
}

double Divergence::Value(const FloatPoints& map) const {
  constexpr std::array kMismatches = {Mismatch<1>, Mismatch<2>, Mismatch<3>};
  Vector terms(map.cols());
  ParallelBlocks(map.cols(), kPointsPerTask, [&](Index begin, Index size) {
    for (Index point = begin; point < begin + size; ++point) {
      terms[point] = kMismatches[map.rows() - 1](joint_, map, point);
    }
  });
  return std::max(terms.sum() + std::log(normaliser_), 0.0);
}

absl::StatusOr<Layout> RunTsne(const Graph& joint, const FloatPoints& start,
                               const v1::TsneOptions& options, const Context& context) {
  Layout layout = {kStartingSpread * start};
  FloatPoints& map = layout.map;
  Divergence divergence(joint, options.angle());
  FloatPoints slope;
  const int steps = options.early_epochs() + options.epochs();
  int step = 0;
  for (const auto& [end, exaggeration] :
       {std::pair{options.early_epochs(), options.early_exaggeration()},
        std::pair{steps, options.exaggeration()}}) {
    Loosen(context.Stream("jitter", step), map);
    const double rate =
        options.has_learning_rate() ? options.learning_rate() : map.cols() / exaggeration;
    for (Descent descent(map); step < end; ++step) {
      RETURN_IF_ERROR(divergence.Slope(map, exaggeration, slope, context));
      if (step % kStepsPerLoss == 0) {
        layout.losses.push_back(divergence.Value(map));
      }
      RETURN_IF_ERROR(context.Step((step + 1.0) / steps, layout.losses.back()));
      descent.Step(slope, rate, map);
    }
  }
  RETURN_IF_ERROR(divergence.Slope(map, 1, slope, context));
  layout.losses.push_back(divergence.Value(map));
  return layout;
}

}  // namespace leadline
