#include "core/campaign/space/rules.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/formula/formula.h"

namespace leadline::campaign {
namespace {

using Node = Expression::Node;
using Op = Expression::Op;

// Turns one rule into demands.
class DemandCollector {
 public:
  DemandCollector(const Expression& rule, int index, const Point& point, Random& random,
                  Demands& demands)
      : rule_(rule), index_(index), random_(random), demands_(demands) {
    rule.Evaluate(point, kRuleTolerance, values_);
  }

  // Demands that a condition be `wanted`.
  void Require(int index, bool wanted) {
    const Node& node = rule_.node(index);
    if (node.op == Op::kNot) {
      Require(node.children[0], !wanted);
    } else if (node.op == (wanted ? Op::kAnd : Op::kOr)) {
      for (const int child : node.children) {
        Require(child, wanted);
      }
    } else if (node.op == Op::kAnd || node.op == Op::kOr) {
      const auto met = std::find_if(node.children.begin(), node.children.end(),
                                    [&](int child) { return Is(child, wanted); });
      const int any = node.children[random_.Below(static_cast<int>(node.children.size()))];
      Require(met == node.children.end() ? any : *met, wanted);
    } else if (node.op != Op::kEqual && !wanted) {
      Compare(node.op == Op::kLess ? Op::kLessOrEqual : Op::kLess, node.children[1],
              node.children[0]);
    } else if (wanted && rule_.node(node.children[0]).op != Op::kCategory) {
      Compare(node.op, node.children[0], node.children[1]);
    } else if (!Is(index, wanted)) {
      demands_.redraws.push_back(rule_.VariablesOf(index));
    }
  }

 private:
  [[nodiscard]] bool Is(int index, bool wanted) const { return (values_.of[index] != 0) == wanted; }

  [[nodiscard]] bool IsZero(int index) const {
    return rule_.node(index).op == Op::kConstant && rule_.node(index).constant == 0;
  }

  // Whether a node counts nonzero variables, as count_nonzero(a, b) and (a > 0) + (b != 0) do.
  bool CountedAxes(int index, std::vector<int>& axes) const {
    const Node& node = rule_.node(index);
    const auto take = [&](int child) {
      axes.push_back(rule_.node(child).variable);
      return rule_.node(child).op == Op::kVariable;
    };
    switch (node.op) {
      case Op::kCountNonzero:
        return std::all_of(node.children.begin(), node.children.end(), take);
      case Op::kSum:
        return std::all_of(node.children.begin(), node.children.end(),
                           [&](int child) { return CountedAxes(child, axes); });
      case Op::kLess:
        return IsZero(node.children[0]) && take(node.children[1]);
      case Op::kNot: {
        const Node& inner = rule_.node(node.children[0]);
        return inner.op == Op::kEqual && IsZero(inner.children[1]) && take(inner.children[0]);
      }
      default:
        return false;
    }
  }

  void Compare(Op op, int lesser, int greater) {
    if (op == Op::kEqual && rule_.node(lesser).op == Op::kConstant) {
      std::swap(lesser, greater);
    }
    const double bound = values_.of[greater];
    if (rule_.node(greater).op == Op::kConstant) {
      if (std::vector<int> axes; CountedAxes(lesser, axes)) {
        const double most = op == Op::kLess ? std::ceil(bound) - 1 : std::floor(bound);
        const auto count = static_cast<double>(axes.size());
        demands_.sparsities.push_back(
            {std::move(axes), static_cast<int>(std::clamp(most, 0.0, count))});
        return;
      }
      if (op == Op::kEqual && rule_.node(lesser).op == Op::kVariable) {
        demands_.pins.push_back({rule_.node(lesser).variable, bound});
        return;
      }
    }
    demands_.comparisons.push_back({index_, op, lesser, greater});
  }

  const Expression& rule_;
  int index_;
  Random& random_;
  Demands& demands_;
  Expression::Values values_;
};

absl::StatusOr<Expression> CompileRule(const std::string& source,
                                       const std::vector<Variable>& variables) {
  ASSIGN_OR_RETURN(const Formula formula, ParseFormula(source));
  ASSIGN_OR_RETURN(Expression rule, Expression::Bind(formula, variables));
  if (!rule.IsCondition(rule.root())) {
    return InvalidArgument("this is a number, not a condition; compare it, as in a + b <= 1");
  }
  if (rule.VariablesOf(rule.root()).empty()) {
    return InvalidArgument("it names no parameter; a name with spaces goes in `backticks`");
  }
  return rule;
}

}  // namespace

absl::StatusOr<Rules> Rules::Compile(const std::vector<std::string>& sources, const Axes& axes) {
  std::vector<Variable> variables;
  for (const Axis& axis : axes) {
    const auto& levels = axis.parameter().levels();
    variables.push_back({axis.name(), {levels.begin(), levels.end()}});
  }
  Rules rules;
  int nodes = 0;
  for (const std::string& source : sources) {
    absl::StatusOr<Expression> rule = CompileRule(source, variables);
    RETURN_IF_ERROR(Within("rules: " + Quoted(source), rule.status()));
    // Every candidate point is checked against every rule, several times.
    constexpr int kMostNodes = 20000;
    nodes += rule->root() + 1;
    if (nodes > kMostNodes) {
      return InvalidArgument("rules: together they have over %d terms; shorten them", kMostNodes);
    }
    rules.rules_.push_back(*std::move(rule));
  }
  return rules;
}

int Rules::FirstBroken(const Point& point, double tolerance) const {
  Expression::Values values;
  for (int i = 0; i < size(); ++i) {
    if (rules_[i].Evaluate(point, tolerance, values) == 0) {
      return i;
    }
  }
  return -1;
}

Demands Rules::DemandsAt(const Point& point, Random& random) const {
  Demands demands;
  for (int i = 0; i < size(); ++i) {
    DemandCollector(rules_[i], i, point, random, demands).Require(rules_[i].root(), true);
  }
  return demands;
}

}  // namespace leadline::campaign
