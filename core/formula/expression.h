// A formula bound to its variables, ready to evaluate and differentiate.
//
// Conditions are the numbers 1 and 0. The functions are abs, sqrt, exp, log, log10, lgamma, sin,
// cos, min, max, sum and count_nonzero, and `pi` is a constant unless a variable has that name.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formula/formula.h"
#include "core/numeric/matrix.h"

namespace leadline {

// A variable with levels is a category: its value is a level's index, and it can only be compared
// for equality, with a text or with another category.
struct Variable {
  std::string name;
  std::vector<std::string> levels = {};
};

class Expression {
 public:
  enum class Op {
    kConstant,
    kVariable,
    kCategory,
    kSum,
    kNegate,
    kMultiply,
    kDivide,
    kPower,
    kAbs,
    kSqrt,
    kExp,
    kLog,
    kLog10,
    kLogGamma,
    kSin,
    kCos,
    kMin,
    kMax,
    kCountNonzero,
    // The conditions. `a > b` is held as `b < a`, and `a != b` as `not (a == b)`.
    kEqual,
    kLess,
    kLessOrEqual,
    kAnd,
    kOr,
    kNot,
  };

  struct Node {
    Op op = Op::kConstant;
    std::vector<int> children = {};
    double constant = 0;
    int variable = -1;
    // For a category, a number for each level that is the same wherever the text is the same.
    std::vector<double> symbols = {};
  };

  // Every node's value at one point, and the size of the terms that were summed to reach it.
  struct Values {
    std::vector<double> of;
    std::vector<double> magnitudes;
  };

  static absl::StatusOr<Expression> Bind(const Formula& formula,
                                         const std::vector<Variable>& variables);
  static absl::StatusOr<Expression> Parse(std::string_view text,
                                          const std::vector<Variable>& variables);

  // Children come before their parents.
  [[nodiscard]] const Node& node(int index) const { return nodes_[index]; }
  [[nodiscard]] int root() const { return static_cast<int>(nodes_.size()) - 1; }
  [[nodiscard]] bool IsCondition(int index) const { return nodes_[index].op >= Op::kEqual; }
  // The variables that a node depends on, each once.
  [[nodiscard]] std::vector<int> VariablesOf(int index) const;

  // Returns the root's value. Two sides are equal if they differ by at most `tolerance` times the
  // size of their terms, so that 0.1 + 0.2 == 0.3. A comparison with NaN is false.
  double Evaluate(const Vector& x, double tolerance, Values& values) const;
  // The same for one node, once its children have their values.
  void EvaluateNode(int index, const Vector& x, double tolerance, Values& values) const;

  // The derivatives of `result` = op(a, b) with respect to a and b. A sole operand is `a`.
  static std::pair<double, double> Partials(Op op, double a, double b, double result);
  // Adds `scale` times a node's gradient. Conditions and counts have none.
  void AddGradient(int index, const Values& values, double scale, Vector& gradient) const;

 private:
  explicit Expression(std::vector<Node> nodes) : nodes_(std::move(nodes)) {}

  std::vector<Node> nodes_;
};

}  // namespace leadline
