// The surrogate's covariance function. No one kernel suits every experiment, so it is a sum whose
// weights are inferred:
//
//   constant + smooth * RBF(r) + rough * Matern 3/2(r) + additive * mean over inputs of RQ(r_j)
//
// The terms share a lengthscale and a bend for each input, so an idle input is idle in all of them.
#pragma once

#include <memory>
#include <vector>

#include "core/numeric/matrix.h"

namespace leadline::campaign {

// One column of the surrogate's points, which are on the unit scale.
struct Input {
  bool categorical = false;
  // Multiplies the lengthscale, for example when the data reach beyond the bounds.
  double reach = 1;
  // The distances between levels that have properties. All other levels are kLevelGap apart.
  std::shared_ptr<const Matrix> level_gaps = nullptr;
};

using Inputs = std::vector<Input>;

inline constexpr double kLevelGap = 0.7071;

// Where each hyperparameter lies in their vector. Variances and scales are logarithms. The scalars
// are followed by a lengthscale for each input, and then a bend for each input.
enum Slot : Index {
  kSharedScale,
  kSmoothVariance,
  kRoughVariance,
  kAdditiveVariance,
  kRoughScale,
  kAdditiveScale,
  kNoiseVariance,
  kOutputBend,
  kScalarSlots,
};

inline Index SlotCount(Index inputs) { return kScalarSlots + 2 * inputs; }

class Covariance {
 public:
  Covariance(std::shared_ptr<const Inputs> inputs, const Vector& hyperparameters);

  // The variance at any point.
  [[nodiscard]] double variance() const;

  // Bends and scales points, one to a row. The functions below take points that have been through
  // it.
  [[nodiscard]] Matrix Embed(const Matrix& points) const;

  // Rows of `a` by rows of `b`.
  [[nodiscard]] Matrix Between(const Matrix& a, const Matrix& b) const;

  // The covariances of the rows of `a` with one point that is not embedded, and their derivatives
  // with respect to that point, a column for each input.
  Vector WithPoint(const Matrix& a, const Vector& point, Matrix& derivatives) const;

  // What is computed for some pairs of points, kept for their gradient.
  struct Pairs {
    // A row for each pair and a column for each input.
    Eigen::ArrayXXd gaps;
    // The additive term's derivative with respect to each squared gap.
    Eigen::ArrayXXd additive_slopes;
    Eigen::ArrayXd squares, smooth, smooth_slope, rough, rough_slope, additive, total, scratch;
  };

  // The lower triangle of the covariance of some points, which are not embedded.
  Matrix Among(const Matrix& points, Pairs& pairs) const;

  // After Among, the gradient of sum(weights .* covariance), for symmetric `weights`.
  Vector Gradient(const Matrix& points, const Matrix& weights, Pairs& pairs) const;

 private:
  void FillGaps(Index input, const double* from, double to, Index count, double* gaps) const;
  void Evaluate(Pairs& pairs, bool with_slopes) const;

  std::shared_ptr<const Inputs> inputs_;
  Vector inverse_lengthscales_;
  Vector bends_;
  double smooth_;
  double rough_;
  double additive_;
  // What the rough and additive terms multiply squared gaps by.
  double rough_rate_;
  double additive_rate_;
};

}  // namespace leadline::campaign
