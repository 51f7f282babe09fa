#pragma once

#include <algorithm>

#include "core/numeric/matrix.h"

namespace leadline {

// Of at least one value, none of them NaN. Of an even number, it is the upper of the middle two.
inline double Median(Vector values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace leadline
