// What the errors on held-out rows say about a new reading.
#pragma once

#include <span>
#include <vector>

#include "core/tree/state.pb.h"

namespace leadline::tree {

struct Weighted {
  double value;
  double weight;
};

// The value below which that share of the weight lies. Where the share ends exactly between two
// values, their middle. It reorders `values`, of which there is at least one, and takes O(values).
double QuantileOf(std::span<Weighted> values, double share);

// One row's error, and the variance among the trees that predicted it.
struct Miss {
  double error;
  double weight;
  double variance = 0;
};

// There is at least one miss.
state::TreeErrors SummariseErrors(const std::vector<Miss>& misses, bool held_out);

// A leaf's shares are overconfident, and rule out every class that it never saw. This is the share
// of the probability that is best spread evenly, given the `chances` that held-out rows' own
// classes got. It is strictly between 0 and 1, so no class is ruled out and the likeliest stays so.
double LikeliestDoubt(std::span<const Weighted> chances, int classes);

// `errors` is untrusted.
bool AreValid(const state::TreeErrors& errors);

// The scaled error at that share of the way, from 0 to 1, through their distribution.
double ErrorAt(const state::TreeErrors& errors, double share);

}  // namespace leadline::tree
