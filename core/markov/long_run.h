// Where a chain goes in the long run, and how long it takes. The linear systems are solved by state
// reduction (Grassmann, Taksar and Heyman, 1985) in O(states^3). It never subtracts, so even tiny
// chances keep their relative accuracy.
#pragma once

#include <vector>

#include "core/base/context.h"
#include "core/markov/chain.h"

namespace leadline::markov {

inline constexpr Index kMostChainStates = 1000;

// States that can all reach one another.
struct StateClass {
  std::vector<Index> members;
  // The chain can never leave it.
  bool closed = false;
  // Returns take a multiple of this many steps. It is 0 if there are none.
  int period = 0;
};

// What happens until the chain first enters one of some groups of states.
struct Arrivals {
  // From each state, a row with the chance that each group is the first.
  Matrix chances;
  // The expected steps from each state, which may be infinite.
  Vector steps;
};

class LongRun {
 public:
  // `transitions` must outlive it.
  explicit LongRun(const Matrix& transitions);

  // In the order of their first states.
  [[nodiscard]] const std::vector<StateClass>& classes() const { return classes_; }

  // The stationary distribution of each closed class, side by side. Other states have 0.
  [[nodiscard]] absl::StatusOr<Vector> Stationary(const Context& context) const;
  // The groups are the closed classes, in order.
  [[nodiscard]] absl::StatusOr<Arrivals> Settle(const Context& context) const;
  // The first group is the `goal`. The steps are infinite unless reaching it is certain.
  [[nodiscard]] absl::StatusOr<Arrivals> Reach(const std::vector<Index>& goal,
                                               const Context& context) const;

 private:
  const Matrix& transitions_;
  std::vector<StateClass> classes_;
};

}  // namespace leadline::markov
