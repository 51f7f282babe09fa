#include "core/physics/binder.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"

namespace leadline::physics {
namespace {

using Kind = FormulaNode::Kind;

struct Function {
  std::string_view name;
  int arguments;
  Expr (*make)(Expr, Expr);
};

template <Op Operation>
Expr Plain(Expr a, Expr /*none*/) {
  return Apply(Operation, a);
}

constexpr Function kFunctions[] = {
    {"abs", 1, [](Expr a, Expr) { return Abs(a); }},
    {"sqrt", 1, Plain<Op::kSqrt>},
    {"exp", 1, Plain<Op::kExp>},
    {"log", 1, Plain<Op::kLog>},
    {"log10", 1, [](Expr a, Expr) { return std::numbers::log10e * Apply(Op::kLog, a); }},
    {"sin", 1, Plain<Op::kSin>},
    {"cos", 1, Plain<Op::kCos>},
    {"tan", 1, [](Expr a, Expr) { return Apply(Op::kSin, a) / Apply(Op::kCos, a); }},
    {"sinh", 1, Plain<Op::kSinh>},
    {"cosh", 1, Plain<Op::kCosh>},
    {"tanh", 1, Plain<Op::kTanh>},
    {"atan", 1, Plain<Op::kAtan>},
    {"erf", 1, Plain<Op::kErf>},
    {"min", 2, Min},
    {"max", 2, Max},
    // Its second argument is a variable.
    {"diff", 2, [](Expr a, Expr by) { return Derivative(a, by.node().index); }},
};

// The derivatives that a suffix such as "xx" or "r_theta" spells. Longer names are tried first.
std::optional<Orders> ReadSuffix(std::string_view suffix, const Domain& domain) {
  Orders orders = {};
  do {
    int longest = -1;
    for (int v = 0; v < domain.size(); ++v) {
      const bool longer = longest < 0 || domain.names[v].size() > domain.names[longest].size();
      longest = longer && suffix.starts_with(domain.names[v]) ? v : longest;
    }
    if (longest < 0 || Total(orders) > 2 * kMostOrder) {
      return std::nullopt;
    }
    ++orders[longest];
    suffix.remove_prefix(domain.names[longest].size());
    suffix.remove_prefix(suffix.size() > 1 && suffix[0] == '_' ? 1 : 0);
  } while (!suffix.empty());
  return orders;
}

absl::Status CheckOrder(Expr expression, const FormulaNode& node) {
  for (const Expr leaf : LeavesOf(expression, Op::kField)) {
    if (const int order = Total(leaf.node().orders); order > kMostOrder) {
      return FormulaError(
          node.position,
          absl::StrFormat("this is a derivative of order %d, and the highest is %d; give a lower "
                          "one a field and an equation of its own",
                          order, kMostOrder));
    }
  }
  return absl::OkStatus();
}

class Binder {
 public:
  Binder(const Scope& scope, const Formula& formula)
      : scope_(scope), domain_(scope.domain), graph_(scope.graph), formula_(formula) {}

  absl::StatusOr<Expr> Number(const FormulaNode& node) const {
    switch (node.kind) {
      case Kind::kNumber:
        return graph_.Constant(node.number);
      case Kind::kName:
        return Name(node);
      case Kind::kCall:
        return Call(node);
      case Kind::kText:
      case Kind::kList:
      case Kind::kKeyword:
      case Kind::kIn:
        return FormulaError(node.position, "a number is needed here");
      case Kind::kEqual:
      case Kind::kNotEqual:
        return FormulaError(node.position, "only one = is allowed, between the two sides");
      default:
        break;
    }
    // A long sum leans to the left, and is walked down without recursion.
    std::vector<const FormulaNode*> chain = {&node};
    while (IsArithmetic(formula_.child(*chain.back(), 0).kind)) {
      chain.push_back(&formula_.child(*chain.back(), 0));
    }
    ASSIGN_OR_RETURN(Expr result, Number(formula_.child(*chain.back(), 0)));
    for (; !chain.empty(); chain.pop_back()) {
      const FormulaNode& step = *chain.back();
      Expr right = result;
      if (step.children.size() > 1) {
        ASSIGN_OR_RETURN(right, Number(formula_.child(step, 1)));
      }
      result = Combine(step.kind, result, right);
    }
    return result;
  }

 private:
  static bool IsArithmetic(Kind kind) { return kind >= Kind::kAdd && kind <= Kind::kPower; }

  [[nodiscard]] Expr Combine(Kind kind, Expr a, Expr b) const {
    switch (kind) {
      case Kind::kNegate:
        return 0 - a;
      case Kind::kNot:
        return 1 - a;
      case Kind::kAdd:
        return a + b;
      case Kind::kSubtract:
        return a - b;
      case Kind::kDivide:
        return a / b;
      case Kind::kPower:
        return graph_.Apply(Op::kPower, a, b);
      case Kind::kLess:
        return Less(a, b);
      case Kind::kGreater:
        return Less(b, a);
      case Kind::kLessOrEqual:
        return 1 - Less(b, a);
      case Kind::kGreaterOrEqual:
        return 1 - Less(a, b);
      case Kind::kOr:
        return a + b - a * b;
      default:
        return a * b;
    }
  }

  [[nodiscard]] std::vector<std::string> FieldNames() const {
    std::vector<std::string> names = scope_.fields;
    for (const std::string& field : scope_.fields) {
      for (const Orders& orders : UsualDerivatives(domain_.size())) {
        names.push_back(DerivativeName(field, orders, domain_));
      }
    }
    return names;
  }

  absl::StatusOr<Expr> Name(const FormulaNode& node) const {
    if (const int variable = domain_.Find(node.text); variable >= 0) {
      return graph_.Leaf({.op = Op::kCoordinate, .index = variable});
    }
    if (const auto found = scope_.constants.find(node.text); found != scope_.constants.end()) {
      return found->second;
    }
    if (NamesField(node.text)) {
      return Field(node, kAnywhere);
    }
    if (node.text == "pi") {
      return graph_.Constant(std::numbers::pi);
    }
    std::vector<std::string> known = domain_.names;
    known.emplace_back("pi");
    for (const auto& [name, value] : scope_.constants) {
      known.push_back(name);
    }
    std::ranges::copy(FieldNames(), std::back_inserter(known));
    return FormulaError(node.position,
                        absl::StrCat("unknown name ", Quoted(node.text),
                                     ", which is not in domain, constants, unknowns or fields",
                                     DidYouMean(node.text, known)));
  }

  // The field whose normal derivative that names.
  [[nodiscard]] std::optional<Expr> NormalOf(const std::string& name) const {
    const Suffixed last = WaysToRead(name, domain_).back();
    return last.normal && scope_.in_condition ? scope_.FindField(last.stem) : std::nullopt;
  }

  [[nodiscard]] bool NamesField(const std::string& name) const {
    return scope_.FindField(name) || NormalOf(name);
  }

  absl::StatusOr<Expr> Field(const FormulaNode& node, const Site& site) const {
    std::optional<Expr> field = scope_.FindField(node.text);
    if (!field) {
      ASSIGN_OR_RETURN(field, Outward(*NormalOf(node.text), site, node));
    }
    RETURN_IF_ERROR(CheckOrder(*field, node));
    return At(*field, site);
  }

  absl::StatusOr<Expr> Outward(Expr field, const Site& site, const FormulaNode& node) const {
    for (int v = 0; v < domain_.size() && domain_.Dimensions({site}) == domain_.size() - 1; ++v) {
      if (site[v] == domain_.low[v] || site[v] == domain_.high[v]) {
        return (site[v] == domain_.low[v] ? -1 : 1) * Derivative(field, v);
      }
    }
    if (!domain_.level) {
      return FormulaError(node.position,
                          "a normal derivative needs one variable at an end, or a region");
    }
    Expr along = graph_.Constant(0);
    Expr squares = graph_.Constant(0);
    for (int v = 0; v < domain_.size(); ++v) {
      const Expr slope = Derivative(*domain_.level, v);
      along = along + slope * Derivative(field, v);
      squares = squares + slope * slope;
    }
    return along / Apply(Op::kSqrt, squares);
  }

  absl::StatusOr<Expr> Call(const FormulaNode& node) const {
    if (NamesField(node.text)) {
      ASSIGN_OR_RETURN(const Site site, Arguments(node));
      return Field(node, site);
    }
    const auto* function = std::ranges::find(kFunctions, node.text, &Function::name);
    if (function == std::end(kFunctions)) {
      std::vector<std::string> known = FieldNames();
      for (const Function& each : kFunctions) {
        known.emplace_back(each.name);
      }
      return FormulaError(
          node.position,
          absl::StrCat("unknown function ", Quoted(node.text),
                       Name(node).ok() ? "; write * to multiply" : DidYouMean(node.text, known)));
    }
    if (node.children.size() != function->arguments) {
      return FormulaError(
          node.position,
          node.text + (function->arguments == 1 ? " takes one argument" : " takes two arguments"));
    }
    ASSIGN_OR_RETURN(const Expr first, Number(formula_.child(node, 0)));
    Expr second = first;
    if (function->arguments == 2) {
      ASSIGN_OR_RETURN(second, Number(formula_.child(node, 1)));
    }
    if (node.text != "diff") {
      return function->make(first, second);
    }
    if (second.node().op != Op::kCoordinate) {
      return FormulaError(formula_.child(node, 1).position,
                          "a variable is needed here: one of " + QuotedList(domain_.names));
    }
    if (first.Uses(Op::kLess)) {
      return FormulaError(
          node.position,
          "this has a jump or a kink, whose spike no point would find; smooth it with tanh");
    }
    const Expr derivative = function->make(first, second);
    RETURN_IF_ERROR(CheckOrder(derivative, node));
    return derivative;
  }

  // Of u(0, t), or of u(x=0).
  absl::StatusOr<Site> Arguments(const FormulaNode& call) const {
    const int count = static_cast<int>(call.children.size());
    const bool named = count > 0 && formula_.child(call, 0).kind == Kind::kKeyword;
    const std::string form = absl::StrCat(call.text, "(", absl::StrJoin(domain_.names, ", "), ")");
    if (!named && count != domain_.size()) {
      return FormulaError(call.position, "give an argument for each variable, as in " + form);
    }
    Site site = kAnywhere;
    for (int i = 0; i < count; ++i) {
      const FormulaNode& argument = formula_.child(call, i);
      const int v = named ? domain_.Find(argument.text) : i;
      if (v < 0) {
        return FormulaError(argument.position, "unknown variable " + Quoted(argument.text) +
                                                   DidYouMean(argument.text, domain_.names));
      }
      ASSIGN_OR_RETURN(const Expr value, Number(named ? formula_.child(argument, 0) : argument));
      if (value.node() == Node{.op = Op::kCoordinate, .index = v}) {
        continue;
      }
      if (value.node().op != Op::kConstant || !scope_.in_condition) {
        return FormulaError(
            argument.position,
            absl::StrCat("write ", domain_.names[v], scope_.in_condition ? " or a number" : "",
                         " here; the arguments are in the domain's order, as in ", form));
      }
      ASSIGN_OR_RETURN(site[v], WithinEnds(value.node().constant, v, argument));
    }
    return site;
  }

  // A value that is an end but for rounding becomes that end.
  absl::StatusOr<double> WithinEnds(double value, int v, const FormulaNode& argument) const {
    constexpr double kRounding = 1e-9;
    for (const double end : {domain_.low[v], domain_.high[v]}) {
      value = std::abs(value - end) <= kRounding * graph_.width(v) ? end : value;
    }
    if (value >= domain_.low[v] && value <= domain_.high[v]) {
      return value;
    }
    return FormulaError(argument.position,
                        absl::StrFormat("%s is outside the domain, in which %s runs from %s to %s",
                                        NumberText(value), domain_.names[v],
                                        NumberText(domain_.low[v]), NumberText(domain_.high[v])));
  }

  const Scope& scope_;
  const Domain& domain_;
  Graph& graph_;
  const Formula& formula_;
};

}  // namespace

std::vector<Suffixed> WaysToRead(const std::string& name, const Domain& domain) {
  std::vector<Suffixed> ways = {{name}};
  for (size_t at = name.find('_', 1); at != std::string::npos; at = name.find('_', at + 1)) {
    const std::string_view suffix = std::string_view(name).substr(at + 1);
    if (const std::optional<Orders> orders = ReadSuffix(suffix, domain)) {
      ways.push_back({name.substr(0, at), *orders});
    } else if (suffix == "n") {
      ways.push_back({name.substr(0, at), {}, true});
    }
  }
  return ways;
}

std::string DerivativeName(const std::string& field, const Orders& orders, const Domain& domain) {
  std::string name = Total(orders) == 0 ? field : field + "_";
  for (int v = 0; v < domain.size(); ++v) {
    for (int i = 0; i < orders[v]; ++i) {
      name += domain.names[v];
    }
  }
  return name;
}

std::vector<Orders> UsualDerivatives(int variables) {
  std::vector<Orders> all;
  for (int order = 1; order <= kMostOrder; ++order) {
    for (int v = 0; v < variables; ++v) {
      all.emplace_back()[v] = order;
      for (int other = v + 1; order == 2 && other < variables; ++other) {
        all.emplace_back()[v] = 1;
        all.back()[other] = 1;
      }
    }
  }
  return all;
}

bool IsFunction(std::string_view name) {
  return std::ranges::find(kFunctions, name, &Function::name) != std::end(kFunctions);
}

std::optional<Expr> Scope::FindField(const std::string& name) const {
  for (const Suffixed& way : WaysToRead(name, domain)) {
    if (const auto found = std::ranges::find(fields, way.stem);
        found != fields.end() && !way.normal) {
      const auto index = static_cast<int>(found - fields.begin());
      return graph.Leaf({.op = Op::kField, .index = index, .orders = way.orders});
    }
  }
  return std::nullopt;
}

absl::StatusOr<Expr> Scope::Bind(const Formula& formula, const FormulaNode& node) const {
  return Binder(*this, formula).Number(node);
}

absl::StatusOr<Expr> Scope::Level(const Formula& formula, const FormulaNode& node) const {
  const bool joins = node.kind == Kind::kAnd || node.kind == Kind::kOr;
  if (node.kind == Kind::kNot) {
    ASSIGN_OR_RETURN(const Expr level, Level(formula, formula.child(node, 0)));
    return 0 - level;
  }
  if (!joins && (node.kind < Kind::kLess || node.kind > Kind::kGreaterOrEqual)) {
    return FormulaError(node.position, "an inequality is needed here, such as x^2 + y^2 <= 1");
  }
  const auto side = joins ? &Scope::Level : &Scope::Bind;
  ASSIGN_OR_RETURN(const Expr a, (this->*side)(formula, formula.child(node, 0)));
  ASSIGN_OR_RETURN(const Expr b, (this->*side)(formula, formula.child(node, 1)));
  if (joins) {
    return node.kind == Kind::kAnd ? Max(a, b) : Min(a, b);
  }
  if ((a - b).Uses(Op::kField) || (a - b).Uses(Op::kParameter)) {
    return FormulaError(node.position, "this may use only variables and known constants");
  }
  return node.kind <= Kind::kLessOrEqual ? a - b : b - a;
}

}  // namespace leadline::physics
