// The dual of a support vector machine, for classes and for regression alike:
//
//   minimise b' K b / 2 - y' b + epsilon * sum |b|,  with  sum b = 0  and  lower <= b <= upper.
//
// Each round takes the rows that break the optimality conditions most, and works on them alone by
// sequential minimal optimisation with second-order choices (Fan, Chen and Lin, 2005). So kernel
// rows are made and added in parallel batches, and a step costs only the size of that working set.
// Where pairs make slow progress, as with a high cost, Newton steps move all the free rows at once.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/kernel_machine/kernel_cache.h"

namespace leadline::kernel_machine {

// A feasible point, which the solver improves. Bounds may be widened between solves.
struct Dual {
  Vector lower;
  Vector upper;
  double epsilon = 0;
  Vector coefficients;
  // y - K b.
  Vector residuals;

  // The constant to add to K b.
  [[nodiscard]] double Bias() const;
};

struct SmoOptions {
  double tolerance = 1e-3;
  int64_t max_steps = 0;
  bool shrinking = true;
};

struct SmoSummary {
  int64_t steps = 0;
  bool converged = false;
};

// The most memory that Newton's steps take in a problem of so many rows.
int64_t NewtonBytes(int64_t rows);

absl::StatusOr<SmoSummary> SolveDual(KernelCache& cache, const SmoOptions& options,
                                     const Context& context, Dual& dual);

}  // namespace leadline::kernel_machine
