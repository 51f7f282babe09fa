// Finds the few readings, such as a logger's -9999, that make up nearly all of a column's spread.
#pragma once

#include <optional>
#include <string>

#include "core/numeric/matrix.h"

namespace leadline {

struct WildValues {
  Index count = 0;
  double furthest = 0;
  // Of the other readings.
  double usual_deviation = 0;

  // Nothing unless the deviation falls tenfold without them. NaN is a gap.
  static std::optional<WildValues> In(const Eigen::Ref<const Vector>& numbers);

  [[nodiscard]] std::string Warning(const std::string& column) const;
};

}  // namespace leadline
