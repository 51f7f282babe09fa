#pragma once

#include <chrono>
#include <optional>

#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline::campaign {

// How much work a call does. It depends on the campaign's size alone, never on the clock.
struct Effort {
  static Effort For(bool fast, Index results, Index inputs);

  // Each output's surrogate is this many Gaussian processes.
  int members;
  // The most results that hyperparameters are fitted to, and that predictions rest on.
  Index fitted_results;
  Index kept_results;
  // Random points that the search scores, how many of them it climbs from, and for how long.
  int draws;
  int climbs;
  int climb_steps;
};

// Says when to stop early: the caller has gone, or its time limit has passed.
class CutOff {
 public:
  explicit CutOff(const Context& context, double seconds = 0) : context_(&context) {
    if (seconds > 0) {
      seconds_ = seconds;
    }
  }

  // Once true, it stays true.
  [[nodiscard]] bool Reached() {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    fired_ = fired_ || (seconds_ && spent.count() > *seconds_) || !context_->Check().ok();
    return fired_;
  }
  // Whether Reached has ever said so.
  [[nodiscard]] bool fired() const { return fired_; }

 private:
  const Context* context_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<double> seconds_;
  bool fired_ = false;
};

}  // namespace leadline::campaign
