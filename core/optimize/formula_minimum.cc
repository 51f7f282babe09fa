#include "core/optimize/formula_minimum.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/formula/expression.h"
#include "core/model/options.h"
#include "core/optimize/minimize.h"

namespace leadline {
namespace {

constexpr int kMostVariables = 1000;

class FormulaLoss final : public Loss {
 public:
  explicit FormulaLoss(Expression formula) : formula_(std::move(formula)) {
    const Expression::Node& root = formula_.node(formula_.root());
    terms_ = root.op == Expression::Op::kSum ? root.children : std::vector{formula_.root()};
  }

  double Evaluate(const Vector& x, Vector& gradient) override {
    const double value = formula_.Evaluate(x, 0, values_);
    gradient.setZero();
    formula_.AddGradient(formula_.root(), values_, 1, gradient);
    return value;
  }

  [[nodiscard]] Index terms() const override { return terms_.size(); }

  void Estimate(const Vector& x, std::span<const int64_t> batch, Vector& gradient) override {
    formula_.Evaluate(x, 0, values_);
    gradient.setZero();
    for (const int64_t term : batch) {
      formula_.AddGradient(terms_[term], values_, static_cast<double>(terms()) / batch.size(),
                           gradient);
    }
  }

 private:
  Expression formula_;
  std::vector<int> terms_;
  Expression::Values values_;
};

absl::StatusOr<std::vector<Variable>> VariablesOf(const v1::MinimizeRequest& request) {
  if (request.start().empty() || request.start_size() > kMostVariables) {
    return InvalidArgument("start names %d variables; give from 1 to %d, each with a first value",
                           request.start_size(), kMostVariables);
  }
  std::vector<Variable> variables;
  for (const v1::NamedValue& given : request.start()) {
    if (given.name().empty() || std::ranges::count(variables, given.name(), &Variable::name) > 0) {
      return InvalidArgument("start: the name %s is empty or repeated; name each variable once",
                             Quoted(given.name()));
    }
    if (!std::isfinite(given.value())) {
      return InvalidArgument("start: %s is %s; give a finite number", Quoted(given.name()),
                             NumberText(given.value()));
    }
    variables.push_back({given.name()});
  }
  return variables;
}

}  // namespace

absl::StatusOr<v1::MinimizeResponse> MinimizeFormula(const v1::MinimizeRequest& request,
                                                     Context context) {
  v1::MinimizeOptions options = request.options();
  RETURN_IF_ERROR(ResolveOptions(options));
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, VariablesOf(request));
  absl::StatusOr<Expression> formula = Expression::Parse(request.formula(), variables);
  RETURN_IF_ERROR(Within("formula", formula.status()));
  if (const int most = kMostTrajectoryNumbers / (request.start_size() + 2);
      options.max_iterations() > most) {
    return InvalidArgument(
        "option max_iterations: the trajectory would be too long; give at most %d", most);
  }

  v1::MinimizeResponse response;
  Vector start(variables.size());
  for (int i = 0; i < start.size(); ++i) {
    start[i] = request.start(i).value();
    response.mutable_trajectory()->add_columns()->set_name(variables[i].name);
  }
  Descent descent = Descent::Of(options);
  descent.observe = [&](const Iterate& point) {
    for (int i = 0; i < point.x.size(); ++i) {
      response.mutable_trajectory()->mutable_columns(i)->add_numbers(point.x[i]);
    }
    response.add_values(point.value);
    response.add_gradient_norms(point.gradient.stableNorm());
  };
  FormulaLoss loss(*std::move(formula));
  context.seed = request.seed();
  ASSIGN_OR_RETURN(const Minimum minimum, Minimize(loss, start, descent, context));

  *response.mutable_point() = request.start();
  for (int i = 0; i < start.size(); ++i) {
    response.mutable_point(i)->set_value(minimum.at.x[i]);
  }
  response.set_value(minimum.at.value);
  response.set_converged(minimum.converged());
  response.set_summary(options.optimizer() + " " + minimum.Summary());
  response.set_iterations(minimum.iterations);
  response.set_evaluations(minimum.evaluations);
  return response;
}

}  // namespace leadline
