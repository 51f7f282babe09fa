// Expression::Bind: resolves a formula's names, checks its types, and reduces it to few operations.
#include <algorithm>
#include <array>
#include <numbers>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/formula/expression.h"

namespace leadline {
namespace {

using Kind = FormulaNode::Kind;
using Node = Expression::Node;
using Op = Expression::Op;

struct Function {
  const char* name;
  Op op;
  bool variadic;
};

constexpr std::array<Function, 12> kFunctions = {{
    {"abs", Op::kAbs, false},
    {"sqrt", Op::kSqrt, false},
    {"exp", Op::kExp, false},
    {"log", Op::kLog, false},
    {"log10", Op::kLog10, false},
    {"lgamma", Op::kLogGamma, false},
    {"sin", Op::kSin, false},
    {"cos", Op::kCos, false},
    {"min", Op::kMin, true},
    {"max", Op::kMax, true},
    {"sum", Op::kSum, true},
    {"count_nonzero", Op::kCountNonzero, true},
}};

// `a in [b, c]` repeats `a`, so a short formula could otherwise grow without bound.
constexpr size_t kMostNodes = 5 * Formula::kMostNodes;

class Binder {
 public:
  Binder(const Formula& formula, const std::vector<Variable>& variables)
      : formula_(formula), variables_(variables) {}

  std::vector<Node> TakeNodes() { return std::move(nodes_); }

  // Binds a node that must be a number or a condition, and returns its index.
  absl::StatusOr<int> Number(const FormulaNode& node) {
    if (nodes_.size() > kMostNodes) {
      return FormulaError(node.position, "the formula is too large; split it into several");
    }
    switch (node.kind) {
      case Kind::kNumber:
        return Add({.constant = node.number});
      case Kind::kName:
        return Name(node);
      case Kind::kCall:
        return Call(node);
      case Kind::kAdd:
      case Kind::kSubtract:
        return Sum(node);
      case Kind::kNegate:
        return Apply(Op::kNegate, node.children);
      case Kind::kMultiply:
        return Apply(Op::kMultiply, node.children);
      case Kind::kDivide:
        return Apply(Op::kDivide, node.children);
      case Kind::kPower:
        return Apply(Op::kPower, node.children);
      case Kind::kNot:
        return Apply(Op::kNot, node.children);
      case Kind::kAnd:
        return Apply(Op::kAnd, node.children);
      case Kind::kOr:
        return Apply(Op::kOr, node.children);
      case Kind::kLess:
        return Apply(Op::kLess, node.children);
      case Kind::kLessOrEqual:
        return Apply(Op::kLessOrEqual, node.children);
      case Kind::kGreater:
        return Apply(Op::kLess, {node.children[1], node.children[0]});
      case Kind::kGreaterOrEqual:
        return Apply(Op::kLessOrEqual, {node.children[1], node.children[0]});
      case Kind::kEqual:
      case Kind::kNotEqual: {
        ASSIGN_OR_RETURN(const int equal, Equal(formula_.child(node, 0), formula_.child(node, 1)));
        return node.kind == Kind::kEqual ? equal : Add({Op::kNot, {equal}});
      }
      case Kind::kIn:
        return In(formula_.child(node, 0), formula_.child(node, 1));
      case Kind::kText:
        return FormulaError(node.position, Quoted(node.text) +
                                               " is text, which can only be compared with a "
                                               "category; a name goes in `backticks`");
      default:
        return FormulaError(node.position, "a number is needed here");
    }
  }

 private:
  int Add(Node node) {
    nodes_.push_back(std::move(node));
    return static_cast<int>(nodes_.size()) - 1;
  }

  // -1 unless the node names a variable.
  [[nodiscard]] int VariableOf(const FormulaNode& node) const {
    const auto found = std::find_if(
        variables_.begin(), variables_.end(),
        [&](const Variable& each) { return node.kind == Kind::kName && each.name == node.text; });
    return found == variables_.end() ? -1 : static_cast<int>(found - variables_.begin());
  }

  [[nodiscard]] bool IsCategory(const FormulaNode& node) const {
    const int variable = VariableOf(node);
    return variable >= 0 && !variables_[variable].levels.empty();
  }

  double Symbol(const std::string& text) {
    return symbols_.try_emplace(text, symbols_.size()).first->second;
  }

  absl::StatusOr<int> Name(const FormulaNode& node) {
    if (IsCategory(node)) {
      return FormulaError(node.position, Quoted(node.text) +
                                             " is a category, not a number; compare "
                                             "it with ==, != or in");
    }
    if (const int variable = VariableOf(node); variable >= 0) {
      return Add({.op = Op::kVariable, .variable = variable});
    }
    if (node.text == "pi") {
      return Add({.constant = std::numbers::pi});
    }
    std::vector<std::string> names;
    names.reserve(variables_.size());
    for (const Variable& variable : variables_) {
      names.push_back(FormulaName(variable.name));
    }
    return FormulaError(node.position, absl::StrCat("unknown name ", Quoted(node.text),
                                                    DidYouMean(node.text, names)));
  }

  absl::StatusOr<int> Apply(Op op, const std::vector<int>& operands) {
    Node result{op};
    for (const int operand : operands) {
      ASSIGN_OR_RETURN(const int child, Number(formula_.nodes[operand]));
      if (op >= Op::kAnd && nodes_[child].op < Op::kEqual) {
        return FormulaError(formula_.nodes[operand].position,
                            "and, or and not take conditions, such as x > 0");
      }
      result.children.push_back(child);
    }
    return Add(std::move(result));
  }

  // One flat sum for a whole chain, so that a long one does not nest.
  absl::StatusOr<int> Sum(const FormulaNode& node) {
    Node sum{Op::kSum};
    const FormulaNode* rest = &node;
    for (; rest->kind == Kind::kAdd || rest->kind == Kind::kSubtract;
         rest = &formula_.child(*rest, 0)) {
      ASSIGN_OR_RETURN(const int term, Number(formula_.child(*rest, 1)));
      sum.children.push_back(rest->kind == Kind::kAdd ? term : Add({Op::kNegate, {term}}));
    }
    ASSIGN_OR_RETURN(const int first, Number(*rest));
    sum.children.push_back(first);
    std::reverse(sum.children.begin(), sum.children.end());
    return Add(std::move(sum));
  }

  absl::StatusOr<int> Call(const FormulaNode& node) {
    std::vector<std::string> names;
    for (const Function& function : kFunctions) {
      names.emplace_back(function.name);
      if (node.text != function.name) {
        continue;
      }
      const bool listed = node.children.size() == 1 && formula_.child(node, 0).kind == Kind::kList;
      const std::vector<int>& arguments = listed ? formula_.child(node, 0).children : node.children;
      if (arguments.empty() || (!function.variadic && arguments.size() > 1)) {
        return FormulaError(node.position,
                            node.text + (function.variadic ? " takes one or more arguments"
                                                           : " takes one argument"));
      }
      return Apply(function.op, arguments);
    }
    return FormulaError(node.position, absl::StrCat("unknown function ", Quoted(node.text),
                                                    DidYouMean(node.text, names)));
  }

  int Category(const FormulaNode& node) {
    Node category{.op = Op::kCategory, .variable = VariableOf(node)};
    for (const std::string& level : variables_[category.variable].levels) {
      category.symbols.push_back(Symbol(level));
    }
    return Add(std::move(category));
  }

  absl::StatusOr<int> Level(const FormulaNode& category, const FormulaNode& node) {
    if (IsCategory(node)) {
      return Category(node);
    }
    if (node.kind != Kind::kText && node.kind != Kind::kNumber) {
      return FormulaError(node.position,
                          "a level of " + Quoted(category.text) + " is needed here, in quotes");
    }
    const std::string text = node.kind == Kind::kText ? node.text : NumberText(node.number);
    const std::vector<std::string>& levels = variables_[VariableOf(category)].levels;
    if (std::find(levels.begin(), levels.end(), text) == levels.end()) {
      return FormulaError(node.position, absl::StrCat(Quoted(category.text), " has no level ",
                                                      Quoted(text), DidYouMean(text, levels)));
    }
    return Add({.constant = Symbol(text)});
  }

  absl::StatusOr<int> Equal(const FormulaNode& a, const FormulaNode& b) {
    if (IsCategory(a)) {
      ASSIGN_OR_RETURN(const int level, Level(a, b));
      return Add({Op::kEqual, {Category(a), level}});
    }
    if (IsCategory(b)) {
      return Equal(b, a);
    }
    ASSIGN_OR_RETURN(const int left, Number(a));
    ASSIGN_OR_RETURN(const int right, Number(b));
    return Add({Op::kEqual, {left, right}});
  }

  absl::StatusOr<int> In(const FormulaNode& value, const FormulaNode& list) {
    Node any{Op::kOr};
    for (const int item : list.children) {
      ASSIGN_OR_RETURN(const int equal, Equal(value, formula_.nodes[item]));
      any.children.push_back(equal);
    }
    if (any.children.empty()) {
      return FormulaError(list.position, "the list is empty");
    }
    return Add(std::move(any));
  }

  const Formula& formula_;
  const std::vector<Variable>& variables_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::string, double> symbols_;
};

}  // namespace

absl::StatusOr<Expression> Expression::Bind(const Formula& formula,
                                            const std::vector<Variable>& variables) {
  Binder binder(formula, variables);
  RETURN_IF_ERROR(binder.Number(formula.root()).status());
  return Expression(binder.TakeNodes());
}

absl::StatusOr<Expression> Expression::Parse(std::string_view text,
                                             const std::vector<Variable>& variables) {
  ASSIGN_OR_RETURN(const Formula formula, ParseFormula(text));
  return Bind(formula, variables);
}

}  // namespace leadline
