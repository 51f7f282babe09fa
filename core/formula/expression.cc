#include "core/formula/expression.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/numeric/special.h"

namespace leadline {
namespace {

using Op = Expression::Op;

double Arithmetic(Op op, double a, double b) {
  switch (op) {
    case Op::kNegate:
      return -a;
    case Op::kMultiply:
      return a * b;
    case Op::kDivide:
      return a / b;
    case Op::kPower:
      return std::pow(a, b);
    case Op::kAbs:
      return std::abs(a);
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kLog10:
      return std::log10(a);
    case Op::kLogGamma:
      return LogGamma(a);
    case Op::kSin:
      return std::sin(a);
    default:
      return std::cos(a);
  }
}

bool Compare(Op op, double a, double b, double slack) {
  const bool equal = a == b || (std::isfinite(slack) && std::abs(a - b) <= slack);
  return op == Op::kEqual ? equal : op == Op::kLess ? a < b && !equal : a < b || equal;
}

}  // namespace

std::vector<int> Expression::VariablesOf(int index) const {
  std::vector<int> variables;
  for (std::vector<int> unseen = {index}; !unseen.empty();) {
    const Node& node = nodes_[unseen.back()];
    unseen.pop_back();
    unseen.insert(unseen.end(), node.children.begin(), node.children.end());
    if (node.variable >= 0) {
      variables.push_back(node.variable);
    }
  }
  std::sort(variables.begin(), variables.end());
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return variables;
}

[[gnu::flatten]] double Expression::Evaluate(const Vector& x, double tolerance,
                                             Values& values) const {
  values.of.resize(nodes_.size());
  values.magnitudes.resize(nodes_.size());
  for (int index = 0; index <= root(); ++index) {
    EvaluateNode(index, x, tolerance, values);
  }
  return values.of.back();
}

void Expression::EvaluateNode(int index, const Vector& x, double tolerance, Values& values) const {
  std::vector<double>& of = values.of;
  const auto by_value = [&](int a, int b) { return of[a] < of[b]; };
  const auto nonzero = [&](int child) { return of[child] != 0; };
  const Node& node = nodes_[index];
  const std::vector<int>& children = node.children;
  double magnitude = 0;
  switch (node.op) {
    case Op::kConstant:
      of[index] = node.constant;
      break;
    case Op::kVariable:
      of[index] = x[node.variable];
      break;
    case Op::kCategory: {
      const auto level = static_cast<size_t>(x[node.variable]);
      of[index] = level < node.symbols.size() ? node.symbols[level] : -1;
      break;
    }
    case Op::kSum:
      of[index] = 0;
      for (const int child : children) {
        of[index] += of[child];
        magnitude += values.magnitudes[child];
      }
      break;
    case Op::kMin:
      of[index] = of[*std::min_element(children.begin(), children.end(), by_value)];
      break;
    case Op::kMax:
      of[index] = of[*std::max_element(children.begin(), children.end(), by_value)];
      break;
    case Op::kCountNonzero:
      of[index] = static_cast<double>(std::count_if(children.begin(), children.end(), nonzero));
      break;
    case Op::kEqual:
    case Op::kLess:
    case Op::kLessOrEqual: {
      const bool exact =
          nodes_[children[0]].op == Op::kCategory || nodes_[children[1]].op == Op::kCategory;
      const double size = std::max(values.magnitudes[children[0]], values.magnitudes[children[1]]);
      of[index] = Compare(node.op, of[children[0]], of[children[1]], exact ? 0 : tolerance * size);
      break;
    }
    case Op::kAnd:
      of[index] = std::all_of(children.begin(), children.end(), nonzero);
      break;
    case Op::kOr:
      of[index] = std::any_of(children.begin(), children.end(), nonzero);
      break;
    case Op::kNot:
      of[index] = !nonzero(children[0]);
      break;
    default:
      of[index] = Arithmetic(node.op, of[children.front()], of[children.back()]);
  }
  values.magnitudes[index] = std::max(magnitude, std::abs(of[index]));
}

std::pair<double, double> Expression::Partials(Op op, double a, double b, double result) {
  switch (op) {
    case Op::kNegate:
      return {-1, 0};
    case Op::kMultiply:
      return {b, a};
    case Op::kDivide:
      return {1 / b, -result / b};
    case Op::kPower:
      return {b * std::pow(a, b - 1), a > 0 ? result * std::log(a) : 0};
    case Op::kAbs:
      return {std::copysign(1.0, a), 0};
    case Op::kSqrt:
      return {0.5 / result, 0};
    case Op::kExp:
      return {result, 0};
    case Op::kLog:
      return {1 / a, 0};
    case Op::kLog10:
      return {std::numbers::log10e / a, 0};
    case Op::kLogGamma:
      return {Digamma(a), 0};
    case Op::kSin:
      return {std::cos(a), 0};
    case Op::kCos:
      return {-std::sin(a), 0};
    default:
      return {0, 0};
  }
}

void Expression::AddGradient(int index, const Values& values, double scale,
                             Vector& gradient) const {
  const Node& node = nodes_[index];
  if (node.op == Op::kVariable) {
    gradient[node.variable] += scale;
  } else if (node.op == Op::kSum) {
    for (const int child : node.children) {
      AddGradient(child, values, scale, gradient);
    }
  } else if (node.op == Op::kMin || node.op == Op::kMax) {
    const auto chosen = std::find_if(node.children.begin(), node.children.end(), [&](int child) {
      return values.of[child] == values.of[index];
    });
    if (chosen != node.children.end()) {
      AddGradient(*chosen, values, scale, gradient);
    }
  } else if (!node.children.empty()) {
    const int first = node.children.front();
    const int last = node.children.back();
    const auto [by_first, by_last] =
        Partials(node.op, values.of[first], values.of[last], values.of[index]);
    if (by_first != 0) {
      AddGradient(first, values, scale * by_first, gradient);
    }
    if (by_last != 0) {
      AddGradient(last, values, scale * by_last, gradient);
    }
  }
}

}  // namespace leadline
