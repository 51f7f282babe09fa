// How strongly each point is tied to its neighbours. Each point has a bandwidth of its own, so that
// sparse and dense regions are treated alike.
#pragma once

#include <cstdint>
#include <vector>

#include "core/numeric/neighbours.h"

namespace leadline {

// Symmetric. Point i has the edges from starts[i] up to starts[i + 1], in order of their targets.
struct Graph {
  // So many edges of weight 0 follow the last, so that a row may be read in whole vectors.
  static constexpr Index kPadding = 8;

  std::vector<int64_t> starts;
  std::vector<int32_t> targets;
  std::vector<float> weights;

  [[nodiscard]] Index size() const { return std::ssize(starts) - 1; }
};

// These take one point's squared distances to its neighbours, with the nearest first.
// Gaussian weights that sum to 1, and whose entropy is log(perplexity) unless ties prevent it.
Eigen::ArrayXf GaussianWeights(const Eigen::ArrayXf& squared_distances, double perplexity);
// Weights that fall exponentially from 1 at the nearest, and sum to log2(1 + their number).
Eigen::ArrayXf FuzzyWeights(const Eigen::ArrayXf& squared_distances);

// t-SNE's joint probabilities, (p(j|i) + p(i|j)) / 2n.
absl::StatusOr<Graph> JointProbabilities(Neighbours neighbours, double perplexity,
                                         const Context& context);
// UMAP's fuzzy union, w(i,j) + w(j,i) - w(i,j) w(j,i).
absl::StatusOr<Graph> FuzzyUnion(Neighbours neighbours, const Context& context);

// The most memory that either takes, with the neighbours.
int64_t GraphBytes(Index points, Index neighbours);

}  // namespace leadline
