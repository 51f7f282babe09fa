// Limited-memory BFGS within a box (Nocedal, 1980), as a two-metric projection (Bertsekas, 1982):
// the quasi-Newton step moves the variables that no bound holds, and the line search follows its
// projection onto the box. O(memory x variables) an iteration, and usually one evaluation.
#pragma once

#include <functional>

#include "absl/functional/function_ref.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Returns the value at x, and fills in `gradient`, which already has the right size. Where the
// function cannot be computed it returns infinity or NaN, and the search steps back.
using Objective = absl::FunctionRef<double(const Vector& x, Vector& gradient)>;

// The defaults suit variables and values of about unit scale.
struct LbfgsOptions {
  int max_iterations = 200;
  int max_evaluations = 1000;
  // How many past steps shape the next.
  int memory = 10;
  // Converged once no free variable's gradient exceeds this.
  double gradient_tolerance = 1e-6;
  // Or once a step gains, and the next one promises, less than this share of max(1, |value|).
  double value_tolerance = 1e-10;
  // The length of the first step, which has no curvature to go by.
  double first_step = 1;
  // A positive definite guess at the inverse Hessian, if there is one. It shapes every step, and
  // sets the length of the first.
  Matrix inverse_hessian{};
  // Called after each iteration. Returning false stops the search.
  std::function<bool(int iteration, double value)> keep_going = nullptr;
};

enum class LbfgsEnd {
  kConverged,
  kOutOfBudget,
  // No step lowered the value, or the value at the start was not finite.
  kStalled,
  // By `keep_going`.
  kStopped,
};

struct LbfgsSummary {
  // The best point reached, which is always within the bounds.
  Vector x;
  // Infinity if the value at the start was not finite.
  double value = 0;
  LbfgsEnd end = LbfgsEnd::kOutOfBudget;
  int iterations = 0;
  int evaluations = 0;
};

// Bounds may be infinite, or equal. The objective is only ever called within them.
LbfgsSummary MinimizeLbfgs(Objective objective, Vector start, const Vector& lower,
                           const Vector& upper, const LbfgsOptions& options = {});

}  // namespace leadline
