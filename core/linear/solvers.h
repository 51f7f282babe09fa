// Each of these centres `squares`, and adds to the report what only it knows.
#pragma once

#include "core/linear/squares.h"
#include "leadline/v1/linear.pb.h"

namespace leadline {

// Least squares. Of equally good solutions it gives the shortest, in columns of equal length.
absl::StatusOr<Solution> Solve(Squares& squares, const v1::OlsOptions& options,
                               const Context& context, v1::Report& report);

// Ridge regression (Hoerl & Kennard, 1970), with the errors of its Bayesian reading.
absl::StatusOr<Solution> Solve(Squares& squares, const v1::RidgeOptions& options,
                               const Context& context, v1::Report& report);

// The lasso (Tibshirani, 1996), with the errors of least squares on the columns that it keeps.
absl::StatusOr<Solution> Solve(Squares& squares, const v1::LassoOptions& options,
                               const Context& context, v1::Report& report);

// Reports the curve, and returns the index of the penalty with the least mean squared error. The
// penalties fall, so that of equal errors the first is the simplest model's.
absl::StatusOr<Index> ChoosePenalty(const Vector& penalties, const Vector& errors,
                                    v1::Report& report);

// `count` numbers that fall from `high` to `low` by a constant ratio.
Vector Falling(double high, double low, Index count);

}  // namespace leadline
