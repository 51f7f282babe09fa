// How diffusion adds noise to a row, and the steps that take it away again.
#pragma once

#include <vector>

namespace leadline::generative {

// A noisy row is signal x the row + noise x a standard normal. Their squares add up to 1.
struct Level {
  float signal = 1;
  float noise = 0;
};

// The next noisy row, as a weighted sum.
struct ReverseStep {
  // The timestep that it starts from.
  int from = 0;
  // The weights of the noisy row, of the clean row as it is estimated now and as it was at the step
  // before, and of fresh noise.
  float noisy = 0;
  float estimate = 0;
  float earlier_estimate = 0;
  float fresh = 0;
};

class NoiseSchedule {
 public:
  // Of Ho, Jain and Abbeel (2020), and of Nichol and Dhariwal (2021).
  enum class Kind { kLinear, kCosine };

  NoiseSchedule() = default;
  // `scale` multiplies each ratio of noise to signal (Hoogeboom, Heek and Salimans, 2023).
  NoiseSchedule(Kind kind, int timesteps, double scale);

  [[nodiscard]] int timesteps() const { return static_cast<int>(ratios_.size()) - 1; }
  // Timestep 0 is the clean row.
  [[nodiscard]] Level at(int timestep) const;

  // From the last timestep to the clean row in 1 to timesteps() steps, which are shortest at the
  // ends. Each is DDPM's if `stochastic`, and otherwise DDIM's (Song, Meng and Ermon, 2021). The
  // estimate is extrapolated from the one before, as in DPM-Solver++ (Lu et al., 2022): without
  // that, a short path gives samples that are too alike.
  [[nodiscard]] std::vector<ReverseStep> Path(int steps, bool stochastic) const;

 private:
  // Of noise to signal.
  std::vector<double> ratios_;
};

}  // namespace leadline::generative
