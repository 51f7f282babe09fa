#pragma once

#include <span>

#include "core/neural/state.pb.h"

namespace leadline::neural {

// In the network's units.
struct HeldOutReading {
  double error;
  // Variances: the network's own estimate of the noise, and the disagreement of its opinions.
  double aleatory;
  double epistemic;
};

// A network learns its noise from its training errors, which are too small and are uneven by
// chance. This sets the gain and the floor under which the held-out errors are likeliest. A few
// errors give a rough deviation, so it then widens the interval to that of Student's t.
void CalibrateNoise(std::span<const HeldOutReading> readings, state::TargetScale& scale);

}  // namespace leadline::neural
