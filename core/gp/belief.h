#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// What is known of a function once it has been observed, exactly or approximately.
class Belief {
 public:
  virtual ~Belief() = default;

  // The kernel's hyperparameters, and then the variance of the noise that all rows share.
  [[nodiscard]] virtual const Vector& values() const = 0;
  [[nodiscard]] double shared_noise() const { return values()[values().size() - 1]; }
  [[nodiscard]] virtual double jitter() const = 0;
  [[nodiscard]] virtual double LogMarginalLikelihood() const = 0;
  // How many numbers it holds, beside the observations.
  [[nodiscard]] virtual int64_t numbers() const = 0;

  // How much of the function's distribution to work out.
  enum class Detail { kMean, kVariance, kCovariance };
  struct Moments {
    Vector mean;
    // Never negative.
    Vector variance;
    Matrix covariance;
  };
  [[nodiscard]] virtual absl::StatusOr<Moments> At(const Matrix& points, Detail detail,
                                                   const Context& context) const = 0;

 protected:
  Belief() = default;
  Belief(const Belief&) = default;
  Belief& operator=(const Belief&) = default;
};

}  // namespace leadline
