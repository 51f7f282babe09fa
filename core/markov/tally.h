#pragma once

#include "core/markov/hmm.h"

namespace leadline::markov {

// Expected counts and sums, with a padded row for each state.
struct Tally {
  double log_likelihood = 0;
  Vector visits;
  Vector firsts;
  Matrix moves;
  // The last column is for gaps.
  Matrix symbols;
  // For each Gaussian reading, the count of its values, and the sums of their distances from the
  // state's mean and of the squares, or with full covariances the products, of those.
  Matrix weights;
  Matrix sums;
  Matrix squares;

  static Tally ZeroFor(const Hmm& hmm);
  void Add(const Tally& other);
};

}  // namespace leadline::markov
