// Laplacian eigenmaps (Belkin and Niyogi, 2003): the smoothest functions on a graph, as
// coordinates. They are found by Chebyshev-filtered subspace iteration (Zhou and others, 2006), in
// at most some hundreds of passes over the edges.
#pragma once

#include "core/embedding/layout.h"

namespace leadline {

// A map with the dimensions of `guide`. The graph says nothing of where its separate parts lie, so
// each is laid out alone, and takes the place and size that it has in `guide`.
absl::StatusOr<FloatPoints> SpectralMap(const Graph& graph, FloatPoints guide,
                                        const Context& context);
// The most memory that it takes, beside a copy of the graph.
int64_t SpectralMapBytes(Index points, Index dimensions);

}  // namespace leadline
