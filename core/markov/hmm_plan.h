#pragma once

#include "core/markov/hmm.h"
#include "leadline/v1/markov.pb.h"

namespace leadline::markov {

// What the options and the data's columns settle before any training.
struct HmmPlan {
  Layout layout;
  // 0 if the count is to be chosen.
  Index states = 0;
  // The parameters among the options. The others are empty, unless there is no data.
  Hmm given;

  static absl::StatusOr<HmmPlan> Of(const TrainingData& data, const v1::HmmOptions& options);

  // The user has said which state is which.
  [[nodiscard]] bool names_states() const { return shapes_chain() || places_states(); }
  [[nodiscard]] bool shapes_chain() const {
    return given.chain.initial.size() + given.chain.transitions.size() > 0;
  }
  [[nodiscard]] bool places_states() const { return given.symbols.size() + given.means.size() > 0; }
};

}  // namespace leadline::markov
