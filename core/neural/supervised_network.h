// A backbone with a head: class scores, or each target's value and the variance of its noise.
#pragma once

#include "core/network/backbone.h"
#include "core/network/footprint.h"
#include "core/neural/state.pb.h"

namespace leadline::neural {

struct SupervisedNetwork {
  autodiff::Parameters parameters;
  network::Backbone backbone{};
  autodiff::DenseLayer head{};
  // Of a regression: the log of each variance. It reads the features without shaping them, so a
  // hard row cannot be explained away as noise (Stirn et al., 2023).
  autodiff::DenseLayer noise_head{};
  network::Footprint footprint{};

  // From the state's backbone and targets, which are untrusted.
  static absl::StatusOr<SupervisedNetwork> Of(const state::Supervised& state,
                                              const network::Layout& layout, int members,
                                              autodiff::Start start = {});
};

inline bool Classifies(const state::Supervised& state) {
  return state.targets(0).levels_size() > 0;
}

}  // namespace leadline::neural
