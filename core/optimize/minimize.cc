#include "core/optimize/minimize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/base/status.h"
#include "core/optimize/walk.h"

namespace leadline {
namespace {

std::optional<StepRule> RuleOf(std::string_view optimizer) {
  constexpr std::array<std::pair<std::string_view, StepRule>, 8> kRules = {{
      {"gradient_descent", StepRule::kPlain},
      {"sgd", StepRule::kPlain},
      {"minibatch", StepRule::kPlain},
      {"momentum", StepRule::kMomentum},
      {"nesterov", StepRule::kNesterov},
      {"adagrad", StepRule::kAdaGrad},
      {"rmsprop", StepRule::kRmsProp},
      {"adam", StepRule::kAdam},
  }};
  for (const auto& [name, rule] : kRules) {
    if (name == optimizer) {
      return rule;
    }
  }
  return std::nullopt;
}

}  // namespace

Matrix Loss::Hessian(const Vector& x) {
  // About the cube root of the rounding error, which balances it against the truncation error.
  constexpr double kStep = 0x1p-17;
  // Near the edge of the function's domain, a step may have to shrink this often to stay inside.
  constexpr int kMostTries = 6;
  Matrix hessian(x.size(), x.size());
  Vector above(x.size());
  Vector below(x.size());
  for (Index i = 0; i < x.size(); ++i) {
    double step = kStep * std::max(1.0, std::abs(x[i]));
    hessian.col(i).setConstant(NAN);
    for (int tried = 0; tried < kMostTries; ++tried, step /= 256) {
      const Vector shift = step * Vector::Unit(x.size(), i);
      if (std::isfinite(Evaluate(x + shift, above) + Evaluate(x - shift, below))) {
        hessian.col(i) = (above - below) / (2 * step);
        break;
      }
    }
  }
  return (hessian + hessian.transpose()) / 2;
}

bool Descent::first_order() const { return RuleOf(optimizer).has_value(); }

std::string Minimum::Summary() const {
  switch (end) {
    case DescentEnd::kConverged:
      return absl::StrFormat("converged at iteration %d", iterations);
    case DescentEnd::kOutOfBudget:
      return absl::StrFormat(
          "had not converged at iteration %d; raise max_iterations, or change the optimizer",
          iterations);
    case DescentEnd::kStalled:
      return absl::StrFormat(
          "found no lower point after iteration %d, with a gradient of %.2g; if that is only "
          "rounding, raise tolerance",
          iterations, at.gradient.lpNorm<Eigen::Infinity>());
    default:
      return absl::StrFormat("diverged after iteration %d; lower learning_rate, or set clip",
                             iterations);
  }
}

Iterate Walk::Evaluate(Vector x) {
  Iterate point{.x = std::move(x)};
  point.gradient.setZero(point.x.size());
  point.value = point.x.allFinite() ? loss.Evaluate(point.x, point.gradient) : NAN;
  ++reached.evaluations;
  if (!std::isfinite(point.value) || !point.gradient.allFinite()) {
    point.value = HUGE_VAL;
  }
  return point;
}

absl::Status Walk::MoveTo(Iterate next) {
  reached.at = std::move(next);
  ++reached.iterations;
  if (descent.observe) {
    descent.observe(here());
  }
  return context.Step(static_cast<double>(reached.iterations) / descent.max_iterations,
                      here().value);
}

bool Walk::Finished() {
  const bool flat = (here().gradient.array().abs() <= descent.tolerance).all();
  reached.end = flat ? DescentEnd::kConverged : DescentEnd::kOutOfBudget;
  return flat || reached.iterations >= descent.max_iterations;
}

absl::StatusOr<Minimum> Minimize(Loss& loss, Vector start, const Descent& descent,
                                 const Context& context) {
  Walk walk{loss, descent, context};
  walk.reached.at = walk.Evaluate(std::move(start));
  RETURN_IF_ERROR(context.Check());
  if (std::isinf(walk.here().value)) {
    return InvalidArgument("start: the value or its gradient is not finite there; start elsewhere");
  }
  if (descent.observe) {
    descent.observe(walk.here());
  }
  if (const std::optional<StepRule> rule = RuleOf(descent.optimizer)) {
    RETURN_IF_ERROR(WalkFirstOrder(walk, *rule));
  } else if (descent.optimizer == "newton") {
    RETURN_IF_ERROR(WalkNewton(walk));
  } else {
    RETURN_IF_ERROR(descent.optimizer == "bfgs" ? WalkBfgs(walk) : WalkLbfgs(walk));
  }
  RETURN_IF_ERROR(context.Check());
  return std::move(walk.reached);
}

}  // namespace leadline
