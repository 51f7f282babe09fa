#pragma once

#include <boost/random/normal_distribution.hpp>

#include "core/base/random.h"

namespace leadline {

// A standard normal draw by the ziggurat method, for noise on every value of an image. It is
// several times as quick as Random::Normal, whose draws seeded campaigns depend on.
inline double QuickNormal(Random& random) {
  return boost::random::normal_distribution<double>()(random.engine());
}

}  // namespace leadline
