// Newton's method and the quasi-Newton methods (Nocedal & Wright, chapters 3, 6 and 7).
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/base/status.h"
#include "core/numeric/cholesky.h"
#include "core/numeric/decompositions.h"
#include "core/optimize/lbfgs.h"
#include "core/optimize/walk.h"

namespace leadline {
namespace {

// Values that differ by less than this share of their size may differ only by rounding.
constexpr double kRounding = 1e-14;

// A point along `direction` that meets the weak Wolfe conditions, or at least the first of them.
// Where rounding hides the gain, a flatter slope is enough (Hager & Zhang, 2005).
std::optional<Iterate> SearchLine(Walk& walk, const Vector& direction) {
  constexpr double kSufficientDecrease = 1e-4;
  constexpr double kCurvature = 0.9;
  constexpr int kMostTrials = 60;
  const Iterate& here = walk.here();
  const double slope = here.gradient.dot(direction);
  std::optional<Iterate> found;
  double step = 1;
  for (int tried = 0; tried < kMostTrials && walk.context.Check().ok(); ++tried) {
    Iterate trial = walk.Evaluate(here.x + step * direction);
    const double rise = trial.value - here.value;
    if (trial.x == here.x) {
      break;
    }
    if (std::abs(rise) <= kRounding * std::abs(here.value) &&
        std::abs(trial.gradient.dot(direction)) <= -kCurvature * slope) {
      return trial;
    }
    if (rise < 0 && rise <= kSufficientDecrease * step * slope) {
      found = std::move(trial);
      if (step < 1 || found->gradient.dot(direction) >= kCurvature * slope) {
        break;
      }
      step *= 2;
    } else if (found) {
      break;
    } else {
      step /= 2;
    }
  }
  return found;
}

Vector Downhill(const Iterate& here) { return -here.gradient.stableNormalized(); }

Vector NewtonDirection(const Matrix& hessian, const Iterate& here) {
  // Scaled to a unit diagonal, so that the variables' units do not decide what is singular.
  const Eigen::ArrayXd sizes = hessian.diagonal().array().abs();
  const Vector scales = (sizes > 0).select(sizes.rsqrt(), 1);
  const Matrix scaled = scales.asDiagonal() * hessian * scales.asDiagonal();
  const Vector slope = scales.cwiseProduct(here.gradient);
  if (const auto factor = Cholesky::Of(scaled); factor.ok()) {
    return -scales.cwiseProduct(factor->Solve(slope));
  }
  const auto eigen = SymmetricEigen::Of(scaled);
  if (!eigen.ok() || eigen->values.isZero(0)) {
    return Downhill(here);
  }
  constexpr double kFlattest = 1e-8;
  const Vector curvatures =
      eigen->values.cwiseAbs().cwiseMax(kFlattest * eigen->values.cwiseAbs().maxCoeff());
  const Vector along = (eigen->vectors.transpose() * slope).cwiseQuotient(curvatures);
  return -scales.cwiseProduct(eigen->vectors * along);
}

}  // namespace

absl::Status WalkNewton(Walk& walk) {
  while (!walk.Finished()) {
    const Matrix hessian = walk.loss.Hessian(walk.here().x);
    RETURN_IF_ERROR(walk.context.Check());
    std::optional<Iterate> next = SearchLine(
        walk, hessian.allFinite() ? NewtonDirection(hessian, walk.here()) : Downhill(walk.here()));
    if (!next) {
      walk.reached.end = DescentEnd::kStalled;
      break;
    }
    RETURN_IF_ERROR(walk.MoveTo(*std::move(next)));
  }
  return absl::OkStatus();
}

absl::Status WalkBfgs(Walk& walk) {
  // Empty until a step has shown some curvature.
  Matrix inverse;
  while (!walk.Finished()) {
    const Iterate& here = walk.here();
    std::optional<Iterate> next =
        SearchLine(walk, inverse.size() > 0 ? Vector(-inverse * here.gradient) : Downhill(here));
    if (!next && inverse.size() == 0) {
      walk.reached.end = DescentEnd::kStalled;
      break;
    }
    if (!next) {
      inverse = Matrix();
      continue;
    }
    const Vector step = next->x - here.x;
    const Vector change = next->gradient - here.gradient;
    if (const double curvature = step.dot(change); curvature > 0) {
      if (inverse.size() == 0) {
        inverse = Matrix::Identity(step.size(), step.size()) * (curvature / change.squaredNorm());
      }
      const Vector bent = inverse * change / curvature;
      const Vector half = (1 + change.dot(bent)) / (2 * curvature) * step - bent;
      inverse.noalias() += half * step.transpose();
      inverse.noalias() += step * half.transpose();
    }
    RETURN_IF_ERROR(walk.MoveTo(*std::move(next)));
  }
  return absl::OkStatus();
}

absl::Status WalkLbfgs(Walk& walk) {
  // The points tried in this iteration, one of which ends it.
  std::vector<Iterate> tried;
  const auto objective = [&](const Vector& x, Vector& gradient) {
    if (!walk.context.Check().ok()) {
      return HUGE_VAL;
    }
    const Iterate& point = x == walk.here().x ? walk.here() : tried.emplace_back(walk.Evaluate(x));
    gradient = point.gradient;
    return point.value;
  };
  absl::Status status;
  const auto keep_going = [&](int /*iteration*/, double value) {
    status = walk.MoveTo(std::move(*std::ranges::find(tried, value, &Iterate::value)));
    tried.clear();
    return status.ok();
  };
  const Vector unbounded = Vector::Constant(walk.here().x.size(), HUGE_VAL);
  const LbfgsEnd end = MinimizeLbfgs(objective, walk.here().x, -unbounded, unbounded,
                                     {.max_iterations = walk.descent.max_iterations,
                                      .max_evaluations = std::numeric_limits<int>::max(),
                                      .gradient_tolerance = walk.descent.tolerance,
                                      .value_tolerance = 0,
                                      .inverse_hessian = walk.descent.inverse_hessian,
                                      .keep_going = keep_going})
                           .end;
  // Its line search compares values alone, so rounding can stop it just short of the tolerance.
  if (!walk.Finished() && end != LbfgsEnd::kStopped) {
    constexpr Index kMostToFinish = 2000;
    if (walk.here().x.size() <= kMostToFinish) {
      return WalkBfgs(walk);
    }
    walk.reached.end = DescentEnd::kStalled;
  }
  return status;
}

}  // namespace leadline
