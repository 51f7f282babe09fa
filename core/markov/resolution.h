// Readings that an instrument rounds to a coarse step. A Gaussian that is narrower than the step
// has densities on the possible readings that sum to more than 1, without limit as it narrows, so
// the likelihood would choose a state for each value.
#pragma once

#include "core/markov/hmm.h"

namespace leadline::markov {

class Resolution {
 public:
  explicit Resolution(const Steps& steps);

  // What such states add to the log-likelihood, given the steps expected in each. It is 0 for
  // states that are wider than the step.
  [[nodiscard]] double Excess(const Hmm& hmm, const Vector& visits) const;

 private:
  // For each Gaussian reading, the least difference between two of its values, or 0 if they are
  // all one; and the share of the steps that have it.
  Vector ticks_;
  Vector shares_;
};

}  // namespace leadline::markov
