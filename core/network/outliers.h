// Finds the columns whose scale is set by a few extreme values, such as -9999 for a lost reading.
#pragma once

#include <optional>

#include "core/data/table.h"

namespace leadline::network {

struct Outliers {
  // Of the ordinary values: the median, and a deviation from their distances to it.
  double centre;
  double scale;
  // The value that lies furthest from the centre.
  double extreme;
};

// Empty unless dividing the column by `scale` would leave its ordinary values nearly alike.
std::optional<Outliers> FindOutliers(const Column& column, double scale);

// Whether the target follows the column's values more closely than it follows them once their
// outliers are drawn in, by more than chance. The extremes are then real, and matter as they are.
bool FollowsExtremes(const Column& target, const Column& column, const Outliers& outliers);

}  // namespace leadline::network
