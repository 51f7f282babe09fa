#include "core/neural/noise_calibration.h"

#include <cmath>
#include <limits>

namespace leadline::neural {

void CalibrateNoise(std::span<const HeldOutReading> readings, state::TargetScale& scale) {
  constexpr double kTiny = 1e-30;
  double squared_error = kTiny;
  double estimate = kTiny;
  for (const HeldOutReading& reading : readings) {
    squared_error += reading.error * reading.error / readings.size();
    estimate += reading.aleatory / readings.size();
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
}

}  // namespace leadline::neural
