// Pareto fronts of losses, with a row for each point and a column for each objective.
#pragma once

#include <vector>

#include "core/numeric/matrix.h"

namespace leadline::campaign {

// The rows that no other row beats, in order of the first objective. Equal rows are all kept.
std::vector<Index> ParetoRows(const Matrix& losses);

// At most `count` rows: the front, then the front of the rest, and so on. A front that does not fit
// is thinned evenly.
std::vector<Index> LeadingRows(const Matrix& losses, size_t count);

// The row whose worst objective is best, with each scaled by its range over the front.
Index MostBalancedRow(const Matrix& losses);

// The region below a reference point that a front does not dominate, cut into disjoint boxes.
struct Boxes {
  // For each objective, the values that boxes start and end at. The first is minus infinity.
  std::vector<std::vector<double>> edges;
  // Indexes into `edges`: for each box, the lower and then the upper edge on each objective.
  std::vector<int> corners;
};

Boxes UndominatedBoxes(const Matrix& front, const Vector& reference);

}  // namespace leadline::campaign
