// The expectation step of Baum-Welch: scaled forward and backward passes, in O(steps x states^2).
//
// The steps are cut into pieces that run in parallel and stay in the cache. A chain forgets, so a
// piece finds the messages at its ends by running over a margin of steps on either side. Where two
// pieces meet, their messages are compared; the margins grow until all agree, if need be to whole
// sequences.
#pragma once

#include "core/markov/tally.h"

namespace leadline::markov {

class Expectation {
 public:
  // `steps` must outlive it.
  explicit Expectation(const Steps& steps) : steps_(steps) {}

  // So that no scaling can fail, a start or a move counts as having a chance of at least 1e-60.
  absl::StatusOr<Tally> Under(const Hmm& hmm, const Context& context);

  // The most numbers that it holds at once, for a model with so many parameters.
  static int64_t MostNumbers(Index steps, Index states, Index parameters);

 private:
  const Steps& steps_;
  Index margin_ = 64;
};

}  // namespace leadline::markov
