#include "core/campaign/space/point_set.h"

#include <xxhash.h>

#include <cmath>

namespace leadline::campaign {

uint64_t PointSet::Key(const Point& point) const {
  constexpr double kPlaces = 1e9;
  const Vector rounded = (ToUnit(*axes_, point) * kPlaces).array().round() + 0.0;
  return XXH3_64bits(rounded.data(), rounded.size() * sizeof(double));
}

}  // namespace leadline::campaign
