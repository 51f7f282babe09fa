#pragma once

#include "core/base/random.h"
#include "core/numeric/cholesky.h"

namespace leadline {

// Independent standard normal numbers.
Matrix StandardNormals(Index rows, Index columns, Random& random);

// A multivariate normal distribution with a mean of 0.
class Multinormal {
 public:
  explicit Multinormal(Cholesky covariance);

  [[nodiscard]] const Cholesky& covariance() const { return covariance_; }

  // Adds the log density of each of `rows`, which it overwrites.
  void AddLogDensities(MatrixView rows, Eigen::Ref<Vector> sums) const;
  [[nodiscard]] Vector Draw(Random& random) const;

 private:
  Cholesky covariance_;
  double log_peak_;
};

}  // namespace leadline
