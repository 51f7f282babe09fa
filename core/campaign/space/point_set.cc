#include "core/campaign/space/point_set.h"

#include <xxhash.h>

#include <cmath>

namespace leadline::campaign {

uint64_t PointSet::Key(const Point& point) const {
  constexpr double kPlaces = 1e9;
  Vector rounded = (ToUnit(*axes_, point) * kPlaces).array().round() + 0.0;
  for (Index j = 0; j < rounded.size() && in_any_context_; ++j) {
    rounded[j] = (*axes_)[j].parameter().context() ? 0 : rounded[j];
  }
  return XXH3_64bits(rounded.data(), rounded.size() * sizeof(double));
}

}  // namespace leadline::campaign
