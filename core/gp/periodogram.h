#pragma once

#include <optional>

#include "core/numeric/matrix.h"

namespace leadline {

// The period between `shortest` and `longest` whose sinusoid best matches y against x, after a
// quadratic trend is taken off (Schuster, 1898). The x need not be evenly spaced. Nothing, if the
// data cannot show two cycles of any such period. O(rows^2).
std::optional<double> StrongestPeriod(const Vector& x, const Vector& y, double shortest,
                                      double longest);

}  // namespace leadline
