#include "core/distribution/estimation.h"

#include <cmath>
#include <optional>

#include "core/base/status.h"
#include "core/formula/expression.h"
#include "core/numeric/cholesky.h"
#include "core/optimize/minimize.h"

namespace leadline {
namespace {

// Minus the log posterior for each row, in steps from an origin. The steps' units are powers of
// two, so that finite differences are exact even far from 0.
class Posterior final : public Loss {
 public:
  Posterior(const Likelihood& likelihood, std::optional<Expression> prior)
      : likelihood_(likelihood), prior_(std::move(prior)), origin_(likelihood.start) {
    units_ = origin_.unaryExpr([](double x) { return x == 0 ? 1 : PowerOfTwo(std::abs(x)); });
  }

  [[nodiscard]] const Vector& origin() const { return origin_; }
  [[nodiscard]] const Vector& units() const { return units_; }

  double Evaluate(const Vector& x, Vector& gradient) override {
    const Vector parameters = origin_ + units_.cwiseProduct(x);
    gradient.setZero();
    double value = likelihood_.mean(parameters, gradient);
    if (prior_) {
      value += prior_->Evaluate(parameters, 0, values_) / likelihood_.weight;
      prior_->AddGradient(prior_->root(), values_, 1 / likelihood_.weight, gradient);
    }
    gradient = -gradient.cwiseProduct(units_);
    return -value;
  }

  // At the origin.
  [[nodiscard]] const Matrix& hessian() const { return hessian_; }
  // Whether the units were near enough to the present ones for that to be accurate.
  [[nodiscard]] bool settled() const { return settled_; }

  // Near the origin it hardly changes, and takes many passes over the rows to find again.
  Matrix Hessian(const Vector& x) override {
    constexpr double kNear = 0.1;
    return settled_ && x.norm() < kNear ? hessian_ : Loss::Hessian(x);
  }

  // Moves the origin by `step`, finds the Hessian there, and chooses units in which its diagonal is
  // about 1.
  void Recentre(const Vector& step) {
    constexpr double kNearEnough = 16;
    origin_ += units_.cwiseProduct(step);
    const Matrix found = Loss::Hessian(Vector::Zero(step.size()));
    const Vector factors = found.diagonal().unaryExpr([](double curvature) {
      return std::isnormal(curvature) ? PowerOfTwo(1 / std::sqrt(std::abs(curvature))) : 1;
    });
    units_.array() *= factors.array();
    hessian_ = factors.asDiagonal() * found * factors.asDiagonal();
    settled_ = factors.maxCoeff() <= kNearEnough && factors.minCoeff() >= 1 / kNearEnough;
  }

  // At the origin, from steps so much longer.
  Matrix CoarseHessian(double stretch) {
    units_ *= stretch;
    const Matrix found = Loss::Hessian(Vector::Zero(units_.size()));
    units_ /= stretch;
    return found / (stretch * stretch);
  }

 private:
  static double PowerOfTwo(double x) { return std::ldexp(1.0, std::ilogb(x)); }

  const Likelihood& likelihood_;
  std::optional<Expression> prior_;
  Expression::Values values_;
  Vector origin_;
  Vector units_;
  Matrix hessian_;
  bool settled_ = false;
};

absl::StatusOr<Expression> BindPrior(const std::string& text,
                                     const std::vector<std::string>& names) {
  std::vector<Variable> variables;
  variables.reserve(names.size());
  for (const std::string& name : names) {
    variables.push_back({name});
  }
  return Expression::Parse(text, variables);
}

// Leaves the origin at the best point found.
absl::Status Climb(Posterior& posterior, const Context& context) {
  // The units are chosen again after each round, since the curvature changes along the way.
  constexpr int kMostRounds = 30;
  const Descent descent{.optimizer = "newton", .max_iterations = 15, .tolerance = 1e-10};
  const Vector zero = Vector::Zero(posterior.origin().size());
  posterior.Recentre(zero);
  for (int round = 0; round < kMostRounds; ++round) {
    ASSIGN_OR_RETURN(const Minimum found,
                     Minimize(posterior, zero, descent, {.cancelled = context.cancelled}));
    const Vector before = posterior.origin();
    posterior.Recentre(found.at.x);
    if (posterior.settled() && (found.converged() || posterior.origin() == before)) {
      break;
    }
  }
  return context.Check();
}

// Along a narrow ridge, rounding can swamp the curvature. It then changes with the step's length.
bool IsReliable(const Vector& variances, Posterior& posterior) {
  constexpr double kNarrow = 1e4;
  constexpr double kStretch = 16;
  constexpr double kAgreement = 0.05;
  if (variances.cwiseProduct(posterior.hessian().diagonal()).maxCoeff() < kNarrow) {
    return true;
  }
  const auto coarse = Cholesky::Of(posterior.CoarseHessian(kStretch));
  return coarse.ok() &&
         ((coarse->Inverse().diagonal().array() / variances.array() - 1).abs() < kAgreement).all();
}

}  // namespace

absl::StatusOr<Vector> Maximise(const Likelihood& likelihood, Fitting& fitting) {
  std::optional<Expression> prior;
  if (fitting.options.has_prior()) {
    absl::StatusOr<Expression> bound = BindPrior(fitting.options.prior(), likelihood.names);
    RETURN_IF_ERROR(Within("option prior", bound.status()));
    prior = *std::move(bound);
  }
  Posterior posterior(likelihood, std::move(prior));
  const Vector zero = Vector::Zero(likelihood.start.size());
  Vector gradient = zero;
  if (!std::isfinite(posterior.Evaluate(zero, gradient)) || !gradient.allFinite()) {
    RETURN_IF_ERROR(fitting.context.Check());
    return InvalidArgument(
        "the likelihood or prior of %s is not finite where the search starts; check the formulas, "
        "and option start if there is one",
        Quoted(likelihood.column));
  }
  RETURN_IF_ERROR(Climb(posterior, fitting.context));

  // It has converged if the curvature is upward, and one more step would be a speck of an error.
  constexpr double kSpeck = 0.01;
  Vector errors = Vector::Constant(zero.size(), NAN);
  posterior.Evaluate(zero, gradient);
  const auto factor = Cholesky::Of(posterior.hessian());
  if (factor.ok() && factor->jitter() == 0 &&
      likelihood.weight * gradient.dot(factor->Solve(gradient)) < kSpeck * kSpeck &&
      IsReliable(factor->Inverse().diagonal(), posterior)) {
    errors = (factor->Inverse().diagonal() / likelihood.weight)
                 .cwiseSqrt()
                 .cwiseProduct(posterior.units());
  } else {
    fitting.report.set_converged(false);
    fitting.report.add_warnings(
        absl::StrFormat("the fit of %s did not reach a clear peak, so it has no standard errors; a "
                        "parameter may be "
                        "at its limit, or the data may not decide it",
                        Quoted(likelihood.column)));
  }
  for (Index k = 0; k < zero.size(); ++k) {
    fitting.estimates.push_back(
        {likelihood.column, likelihood.names[k], posterior.origin()[k], errors[k]});
  }
  fitting.parameters += zero.size();
  RETURN_IF_ERROR(fitting.context.Check());
  return posterior.origin();
}

}  // namespace leadline
