// Denoising diffusion (Ho, Jain and Abbeel, 2020). A network learns to undo every level of noise,
// and so can turn pure noise into a new row.
#pragma once

#include <memory>

#include "core/generative/denoiser.h"
#include "core/generative/generator.h"

namespace leadline::generative {

struct DiffusionNetwork {
  autodiff::Parameters parameters;
  Denoiser denoiser{};
  NoiseSchedule schedule{};
  // It gives signal x the noise - noise x the row (Salimans and Ho, 2022), instead of the noise.
  bool gives_velocity = true;
  network::Footprint footprint{};

  // Checks the options, which may be untrusted.
  static absl::StatusOr<DiffusionNetwork> Of(v1::DenoisingOptions options,
                                             const network::RowLayout& layout, int32_t classes,
                                             autodiff::Start start = {});

  // What the denoiser should give. It is NaN if `clean` is.
  [[nodiscard]] float Target(Level level, float clean, float noise) const {
    return gives_velocity ? level.signal * noise - level.noise * clean : noise + 0 * clean;
  }
  // The reverse: the clean value that its output implies.
  [[nodiscard]] float Estimate(Level level, float noisy, float output) const {
    return gives_velocity ? level.signal * noisy - level.noise * output
                          : (noisy - level.noise * output) / level.signal;
  }
};

// Checks `state`, which is untrusted.
absl::StatusOr<std::shared_ptr<const Model>> DiffusionModelOf(state::Diffusion state);

}  // namespace leadline::generative
