#include "core/generative/noise_schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace leadline::generative {
namespace {

// The share of the signal's variance that a timestep turns to noise: beta.
double ShareLost(NoiseSchedule::Kind kind, int timestep, int timesteps) {
  if (kind == NoiseSchedule::Kind::kLinear) {
    // From 0.0001 to 0.02 over 1,000 timesteps, and to the same total over any other number.
    return std::lerp(0.1, 20.0, (timestep - 1.0) / (timesteps - 1)) / timesteps;
  }
  constexpr double kOffset = 0.008;
  const auto signal = [&](double at) {
    return std::cos((at / timesteps + kOffset) / (1 + kOffset) * std::numbers::pi / 2);
  };
  const double kept = signal(timestep) / signal(timestep - 1);
  return 1 - kept * kept;
}

}  // namespace

NoiseSchedule::NoiseSchedule(Kind kind, int timesteps, double scale) : ratios_(timesteps + 1) {
  constexpr double kMostLost = 0.999;
  double kept = 1;
  for (int timestep = 1; timestep <= timesteps; ++timestep) {
    kept *= 1 - std::min(ShareLost(kind, timestep, timesteps), kMostLost);
    ratios_[timestep] = scale * std::sqrt((1 - kept) / kept);
  }
}

Level NoiseSchedule::at(int timestep) const {
  const double ratio = ratios_[timestep];
  const double signal = 1 / std::sqrt(1 + ratio * ratio);
  return {static_cast<float>(signal), static_cast<float>(signal * ratio)};
}

std::vector<ReverseStep> NoiseSchedule::Path(int steps, bool stochastic) const {
  const auto timestep = [&](int left) {
    const double share = static_cast<double>(left) / steps;
    return left +
           static_cast<int>(std::lround((timesteps() - steps) * share * share * (3 - 2 * share)));
  };
  std::vector<ReverseStep> path;
  path.reserve(steps);
  for (int left = steps; left > 0; --left) {
    const int from = timestep(left);
    const int to = timestep(left - 1);
    const Level now = at(from);
    const Level next = at(to);
    const double shrinkage = ratios_[to] / ratios_[from];
    // The correlation between the noise that is left and the noise that there was.
    const double carried = stochastic ? shrinkage : 1;
    const double clean = next.signal * (1 - carried * shrinkage);
    const double ahead =
        path.empty() || to == 0
            ? 0
            : std::log(shrinkage) / (2 * std::log(ratios_[from] / ratios_[path.back().from]));
    path.push_back({.from = from,
                    .noisy = static_cast<float>(carried * next.noise / now.noise),
                    .estimate = static_cast<float>(clean * (1 + ahead)),
                    .earlier_estimate = static_cast<float>(-clean * ahead),
                    .fresh = static_cast<float>(next.noise * std::sqrt(1 - carried * carried))});
  }
  return path;
}

}  // namespace leadline::generative
