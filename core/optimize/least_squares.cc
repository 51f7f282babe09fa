#include "core/optimize/least_squares.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/cholesky.h"

namespace leadline {
namespace {

// Less is lost in the rounding of J' * J. With more, steps are too short to matter.
constexpr double kLeastDamping = 1e-13;
constexpr double kMostDamping = 1e10;
// What a step that succeeds divides the damping by, and one that fails multiplies it by.
constexpr double kFall = 3;
constexpr double kRise = 4;
// A step that bends by more than this share of its length has left the region of the model.
constexpr double kMostBend = 0.5;
// The share of a step over which the residuals' curvature is measured.
constexpr double kProbe = 0.1;

}  // namespace

absl::StatusOr<std::optional<double>> LevenbergMarquardt::Step(LeastSquares& problem, Vector& x,
                                                               const Vector& units,
                                                               const Context& context) {
  const Index n = x.size();
  ASSIGN_OR_RETURN(Matrix gram, problem.Gram(x));
  const Vector gradient = gram.row(n).head(n).transpose().cwiseProduct(units);
  gram = (units.asDiagonal() * gram.topLeftCorner(n, n) * units.asDiagonal()).eval();
  const Vector diagonal = gram.diagonal();
  const double scale = diagonal.mean();
  if (!std::isfinite(scale) || scale == 0 || !gradient.allFinite()) {
    return std::nullopt;
  }
  const Vector residuals = problem.Residuals(x);
  for (double damping = damping_; damping < kMostDamping; damping *= kRise) {
    gram.diagonal() = diagonal.array() + damping * scale;
    ASSIGN_OR_RETURN(const Cholesky factor, Cholesky::Of(gram, context));
    const Vector velocity = -factor.Solve(gradient);
    const Vector probe = kProbe * velocity.cwiseProduct(units);
    const Vector curvature =
        (problem.Residuals(x + probe) - 2 * residuals + problem.Residuals(x - probe)) /
        (kProbe * kProbe);
    const Vector bend = -0.5 * factor.Solve(problem.Pull(x, curvature).cwiseProduct(units));
    const Vector moved = x + (velocity + bend).cwiseProduct(units);
    const double value = bend.norm() <= kMostBend * velocity.norm()
                             ? problem.Residuals(moved).squaredNorm()
                             : INFINITY;
    RETURN_IF_ERROR(context.Check());
    if (value < residuals.squaredNorm()) {
      x = moved;
      damping_ = factor.jitter() > 0 ? damping * kRise : std::max(damping / kFall, kLeastDamping);
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace leadline
