#pragma once

#include "core/base/random.h"
#include "core/numeric/matrix.h"

namespace leadline {

// An index with those probabilities, which sum to 1. One of probability 0 is never drawn.
inline Index DrawIndex(const Eigen::Ref<const Eigen::ArrayXd>& chances, Random& random) {
  double left = random.Uniform();
  Index drawn = 0;
  for (Index i = 0; i < chances.size() && left >= 0; ++i) {
    drawn = chances[i] > 0 ? i : drawn;
    left -= chances[i];
  }
  return drawn;
}

}  // namespace leadline
