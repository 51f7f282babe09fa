#include "core/embedding/affinities.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/base/parallel.h"
#include "core/base/status.h"

namespace leadline {
namespace {

constexpr Index kPointsPerTask = 256;

// exp(-rate * gaps), at the rate where excess(exponents, weights), which falls with the rate, is 0.
// The gaps rise from 0.
template <typename Excess>
Eigen::ArrayXf Decay(const Eigen::ArrayXf& gaps, Excess excess) {
  constexpr int kMostSteps = 100;
  constexpr float kTolerance = 1e-5F;
  // Smaller weights count for nothing, and would slow the arithmetic as they underflowed.
  constexpr float kLargestExponent = 40;
  constexpr double kLargestRate = 1e37;
  // The middle gap sets the scale, so that one remote neighbour does not.
  const float scale = gaps[gaps.size() / 2] > 0 ? gaps[gaps.size() / 2] : gaps[gaps.size() - 1];
  Eigen::ArrayXf weights = Eigen::ArrayXf::Ones(gaps.size());
  Eigen::ArrayXf exponents(gaps.size());
  double low = 0;
  double high = INFINITY;
  double rate = 4.0 / scale;
  for (int step = 0; step < kMostSteps && scale > 0; ++step) {
    exponents = (gaps * static_cast<float>(std::min(rate, kLargestRate))).min(kLargestExponent);
    weights = (-exponents).exp();
    const float error = excess(exponents, weights);
    if (std::abs(error) < kTolerance) {
      break;
    }
    (error > 0 ? low : high) = rate;
    rate = std::isinf(high) ? 2 * rate : (low + high) / 2;
  }
  return weights;
}

struct Edge {
  int32_t target;
  float weight;
};

// Calls emit(target, one weight, the other) for each target in either sorted list.
template <typename Emit>
void Merge(std::span<const Edge> out, std::span<const Edge> in, Emit emit) {
  size_t i = 0;
  size_t j = 0;
  while (i < out.size() || j < in.size()) {
    const Edge a = i < out.size() ? out[i] : Edge{INT32_MAX, 0};
    const Edge b = j < in.size() ? in[j] : Edge{INT32_MAX, 0};
    const bool take_a = a.target <= b.target;
    const bool take_b = b.target <= a.target;
    emit(std::min(a.target, b.target), take_a ? a.weight : 0, take_b ? b.weight : 0);
    i += take_a ? 1 : 0;
    j += take_b ? 1 : 0;
  }
}

using Weigh = absl::FunctionRef<Eigen::ArrayXf(const Eigen::ArrayXf& squared_distances)>;

// Each point's edges in turn, sorted by target.
absl::StatusOr<std::vector<Edge>> OutgoingEdges(const Neighbours& neighbours, Weigh weigh,
                                                const Context& context) {
  const Index count = neighbours.indexes.rows();
  std::vector<Edge> edges(neighbours.indexes.size());
  ParallelBlocks(neighbours.indexes.cols(), kPointsPerTask, [&](Index begin, Index size) {
    if (!context.Check().ok()) {
      return;
    }
    for (Index i = begin; i < begin + size; ++i) {
      const Eigen::ArrayXf weights = weigh(neighbours.squared_distances.col(i));
      const std::span own(&edges[i * count], count);
      for (Index k = 0; k < count; ++k) {
        own[k] = {neighbours.indexes(k, i), weights[k]};
      }
      std::ranges::sort(own, {}, &Edge::target);
    }
  });
  RETURN_IF_ERROR(context.Check());
  return edges;
}

template <typename Combine>
absl::StatusOr<Graph> Symmetrise(Neighbours neighbours, Weigh weigh, Combine combine,
                                 const Context& context) {
  const Index count = neighbours.indexes.rows();
  const Index points = neighbours.indexes.cols();
  ASSIGN_OR_RETURN(const std::vector<Edge> out, OutgoingEdges(neighbours, weigh, context));
  neighbours = {};
  // Each begins as the end of its point's edges, and moves back as they are filled in.
  std::vector<int64_t> in_starts(points + 1);
  for (const Edge& edge : out) {
    ++in_starts[edge.target];
  }
  std::partial_sum(in_starts.begin(), in_starts.end(), in_starts.begin());
  std::vector<Edge> in(out.size());
  for (auto i = static_cast<int32_t>(points - 1); i >= 0; --i) {
    for (const Edge& edge : std::span(&out[i * count], count)) {
      in[--in_starts[edge.target]] = {i, edge.weight};
    }
  }
  RETURN_IF_ERROR(context.Check());
  const auto for_each_edge = [&](auto visit) {
    ParallelBlocks(points, kPointsPerTask, [&](Index begin, Index size) {
      if (!context.Check().ok()) {
        return;
      }
      for (Index i = begin; i < begin + size; ++i) {
        Index place = 0;
        Merge(std::span(&out[i * count], count),
              std::span(in.data() + in_starts[i], in.data() + in_starts[i + 1]),
              [&](int32_t target, float a, float b) { visit(i, place++, target, combine(a, b)); });
      }
    });
    return context.Check();
  };
  Graph graph;
  graph.starts.resize(points + 1);
  RETURN_IF_ERROR(for_each_edge(
      [&](Index i, Index place, int32_t, float) { graph.starts[i + 1] = place + 1; }));
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  graph.targets.resize(graph.starts.back() + Graph::kPadding);
  graph.weights.resize(graph.targets.size());
  RETURN_IF_ERROR(for_each_edge([&](Index i, Index place, int32_t target, float weight) {
    graph.targets[graph.starts[i] + place] = target;
    graph.weights[graph.starts[i] + place] = weight;
  }));
  return graph;
}

}  // namespace

Eigen::ArrayXf GaussianWeights(const Eigen::ArrayXf& squared_distances, double perplexity) {
  const auto entropy = static_cast<float>(std::log(perplexity));
  const Eigen::ArrayXf weights =
      Decay(squared_distances - squared_distances[0],
            [&](const Eigen::ArrayXf& exponents, const Eigen::ArrayXf& tried) {
              const float sum = tried.sum();
              return std::log(sum) + (exponents * tried).sum() / sum - entropy;
            });
  return weights / weights.sum();
}

Eigen::ArrayXf FuzzyWeights(const Eigen::ArrayXf& squared_distances) {
  const float total = std::log2(1.0F + static_cast<float>(squared_distances.size()));
  const Eigen::ArrayXf distances = squared_distances.cast<double>().sqrt().cast<float>();
  return Decay(distances - distances[0], [&](const Eigen::ArrayXf&, const Eigen::ArrayXf& tried) {
    return tried.sum() - total;
  });
}

absl::StatusOr<Graph> JointProbabilities(Neighbours neighbours, double perplexity,
                                         const Context& context) {
  const float share = 0.5F / static_cast<float>(neighbours.indexes.cols());
  return Symmetrise(
      std::move(neighbours),
      [&](const Eigen::ArrayXf& squared) { return GaussianWeights(squared, perplexity); },
      [&](float a, float b) { return (a + b) * share; }, context);
}

absl::StatusOr<Graph> FuzzyUnion(Neighbours neighbours, const Context& context) {
  return Symmetrise(
      std::move(neighbours), FuzzyWeights,
      [](float a, float b) { return std::min(a + b - a * b, 1.0F); }, context);
}

int64_t GraphBytes(Index points, Index neighbours) {
  // The edges out, the edges in, and a graph that may hold both.
  return points * (4 * neighbours * sizeof(Edge) + 2 * sizeof(int64_t));
}

}  // namespace leadline
