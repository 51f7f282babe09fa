// UMAP (McInnes, Healy and Melville, 2018): stochastic descent on the cross-entropy between a fuzzy
// graph and the map. Each edge is used in proportion to its weight; it pulls its point towards the
// other end, and pushes it from a few points drawn at random.
//
// In an epoch each point moves only itself, and sees the others where the last epoch left them. So
// points move in parallel, and the result does not depend on the number of threads.
#pragma once

#include "core/embedding/layout.h"
#include "leadline/v1/embedding.pb.h"

namespace leadline {

// The map's similarity at distance d is 1 / (1 + a d^2b).
struct SimilarityCurve {
  double a;
  double b;

  // The least-squares fit to 1 up to `min_distance`, and exp(min_distance - d) from there to 3.
  static SimilarityCurve For(double min_distance);
};

// The losses are estimates of the cross-entropy for each edge, at every 25th epoch and at the end.
absl::StatusOr<Layout> RunUmap(const Graph& graph, const FloatPoints& start,
                               const v1::UmapOptions& options, const Context& context);

}  // namespace leadline
