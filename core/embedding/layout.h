// Where t-SNE and UMAP put the points, and where they start from.
#pragma once

#include <vector>

#include "core/embedding/affinities.h"

namespace leadline {

struct Layout {
  // A column for each point.
  FloatPoints map;
  std::vector<double> losses{};
};

// Standard normal coordinates.
FloatPoints RandomMap(Index dimensions, Index points, Random random);

// The root mean square of the coordinates, about their means.
float SpreadOf(const FloatPoints& map);

// Scores along the principal axes of a sample of the points, with a spread of 1. Dimensions past
// the points' own are 0.
absl::StatusOr<FloatPoints> PrincipalMap(const FloatPoints& points, Index dimensions,
                                         const Context& context);
int64_t PrincipalMapBytes(Index points, Index width, Index dimensions);

}  // namespace leadline
