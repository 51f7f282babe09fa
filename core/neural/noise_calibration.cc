#include "core/neural/noise_calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/numeric/normal.h"
#include "core/numeric/special.h"

namespace leadline::neural {

void CalibrateNoise(std::span<const HeldOutReading> readings, state::TargetScale& scale) {
  constexpr double kTiny = 1e-30;
  double squared_error = kTiny;
  double estimate = kTiny;
  double epistemic = 0;
  for (const HeldOutReading& reading : readings) {
    squared_error += reading.error * reading.error / readings.size();
    estimate += reading.aleatory / readings.size();
    epistemic += reading.epistemic / readings.size();
  }
  // The noise is searched from a tenth of the squared error to twice it, in steps of 5%.
  constexpr double kLeastShare = 0.1;
  constexpr double kGrowth = 1.05;
  constexpr int kLevels = 62;
  // Noise is taken to be even, unless the rows show otherwise by this much deviance.
  constexpr double kEvidence = 4;
  double best = std::numeric_limits<double>::infinity();
  for (const double uneven : {0.0, 0.25, 0.5, 0.75, 0.9, 0.99}) {
    for (int level = 0; level < kLevels; ++level) {
      const double noise = squared_error * kLeastShare * std::pow(kGrowth, level);
      const double gain = uneven * noise / estimate;
      const double floor = (1 - uneven) * noise;
      double deviance = kEvidence * uneven;
      for (const HeldOutReading& reading : readings) {
        const double variance = gain * reading.aleatory + floor + reading.epistemic;
        deviance += std::log(variance) + reading.error * reading.error / variance;
      }
      if (deviance < best) {
        best = deviance;
        scale.set_noise_gain(gain);
        scale.set_noise_floor(floor);
      }
    }
  }
  // The same rows chose the epoch, which costs about one of them.
  constexpr double kTails = 0.05;
  const double freedom = std::max(readings.size() - 1.0, 1.0);
  const double widening = std::pow(StudentHalfWidth(freedom, kTails) / kNormal95, 2);
  scale.set_noise_gain(widening * scale.noise_gain());
  scale.set_noise_floor(widening * scale.noise_floor() + (widening - 1) * epistemic);
}

}  // namespace leadline::neural
