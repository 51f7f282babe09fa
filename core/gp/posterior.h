#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/gp/belief.h"
#include "core/kernel/kernel.h"
#include "core/numeric/cholesky.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Readings of one function, with its prior mean taken off.
struct Observations {
  Matrix x;
  Vector y;
  // Variances, to which the noise that all rows share is added.
  Vector known_noise;

  [[nodiscard]] Index size() const { return y.size(); }
  [[nodiscard]] Observations Rows(const std::vector<Index>& rows) const;
};

// A zero-mean Gaussian process conditioned on observations (Rasmussen & Williams, 2006, algorithm
// 2.1). It takes n^3 / 3 operations to make, holds n^2 numbers, and needs twice that at its peak.
class Posterior final : public Belief {
 public:
  // `values` holds the kernel's hyperparameters and then the variance of the shared noise. `kernel`
  // and `data` must outlive the result.
  static absl::StatusOr<Posterior> Of(const Kernel& kernel, Vector values, const Observations& data,
                                      const Context& context);

  [[nodiscard]] const Vector& values() const override { return values_; }
  [[nodiscard]] double jitter() const override { return factor_.jitter(); }
  [[nodiscard]] int64_t numbers() const override { return data_->size() * (data_->size() + 1); }

  [[nodiscard]] double LogMarginalLikelihood() const override;
  // With respect to the logarithms of the values (their equation 5.9), in 2 n^3 / 3 operations.
  [[nodiscard]] absl::StatusOr<Vector> Gradient(const Context& context) const;
  // About minus the Hessian, for the chosen values: the average information (Gilmour, Thompson &
  // Cullis, 1995). It is never indefinite, and takes only n^2 operations for each.
  [[nodiscard]] absl::StatusOr<Matrix> Information(const std::vector<Index>& chosen,
                                                   const Context& context) const;

  // For each point, the mean takes n operations and the rest n^2.
  [[nodiscard]] absl::StatusOr<Moments> At(const Matrix& points, Detail detail,
                                           const Context& context) const override;

 private:
  Posterior() = default;

  const Kernel* kernel_ = nullptr;
  const Observations* data_ = nullptr;
  Vector values_;
  Cholesky factor_;
  // inverse(K) * y.
  Vector weights_;
};

}  // namespace leadline
