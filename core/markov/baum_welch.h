// Baum-Welch (Baum, Petrie, Soules and Weiss, 1970). When it turns out to be slow, its steps are
// extrapolated by SQUAREM (Varadhan and Roland, 2008), wherever that does not lose likelihood.
#pragma once

#include <vector>

#include "core/markov/hmm.h"

namespace leadline::markov {

struct Training {
  // Where each categorical reading's symbols start, as in a Layout.
  std::vector<Index> offsets;
  // Each Gaussian reading's mean and variance over all the steps.
  Vector centres;
  Vector variances;
  double smoothing = 0;
  double ridge = 0;
  int iterations = 0;
  double tolerance = 0;
};

struct HmmFit {
  Hmm hmm;
  // Of all the steps, under `hmm`.
  double log_likelihood = 0;
  // The expected number of steps in each state.
  Vector visits;
  bool converged = false;
  // Minus the mean log-likelihood, after each iteration.
  std::vector<double> losses;
};

// Chances that are 0 in `start` stay 0, and a state with no data keeps its parameters.
absl::StatusOr<HmmFit> RunBaumWelch(const Steps& steps, Hmm start, const Training& training,
                                    const Context& context);

// Scales the model's chances to sum to 1 wherever they should.
void Normalise(Hmm& hmm, const std::vector<Index>& offsets);

}  // namespace leadline::markov
