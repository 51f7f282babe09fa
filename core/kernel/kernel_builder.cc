// From a formula to a Kernel: the terms' names, their arguments, and each argument's default range.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/formula/formula.h"
#include "core/kernel/kernel.h"
#include "core/kernel/terms.h"

namespace leadline {
namespace {

using Kind = FormulaNode::Kind;
using Role = Hyperparameter::Role;

constexpr int kMostTerms = 100;
constexpr int kMostHyperparameters = 20'000;
constexpr int kHighestDegree = 10;

enum class Argument {
  kVariance,
  kLengthscale,
  kGamma,
  kAngle,
  kPeriod,
  kCentre,
  kOrigin,
  kAlpha,
  kOffset,
  kDegree,
  kShift,
  kAligned
};

bool IsCentre(Argument argument) {
  return argument == Argument::kCentre || argument == Argument::kOrigin;
}

bool CanBeFitted(Argument argument) {
  return !IsCentre(argument) && argument != Argument::kDegree && argument != Argument::kShift &&
         argument != Argument::kAligned;
}

struct ArgumentRule {
  Argument argument;
  std::string name;
  Index Slots::* slot;
  bool per_input = false;
};

struct TermRule {
  std::string name;
  std::vector<ArgumentRule> arguments;
  TermPointer (*make)(Slots);
  bool numbers_only = false;
};

template <Radial Profile>
TermPointer MakeProfile(Slots slots) {
  return MakeRadial(Profile, std::move(slots));
}

std::vector<TermRule> TermRules() {
  const ArgumentRule variance{Argument::kVariance, "variance", &Slots::variance};
  const ArgumentRule length{Argument::kLengthscale, "lengthscale", &Slots::lengthscales, true};
  // Another way to give a lengthscale: gamma = 1 / (2 lengthscale^2).
  const ArgumentRule gamma{Argument::kGamma, "gamma", &Slots::lengthscales, true};
  // A periodic term's lengthscale is measured around the circle, and has no units.
  const ArgumentRule angle{Argument::kAngle, "lengthscale", &Slots::lengthscales, true};
  const ArgumentRule period{Argument::kPeriod, "period", &Slots::periods, true};
  const ArgumentRule centre{Argument::kCentre, "center", &Slots::centres, true};
  // A centre that is 0 unless given.
  const ArgumentRule origin{Argument::kOrigin, "center", &Slots::centres, true};
  const ArgumentRule alpha{Argument::kAlpha, "alpha", &Slots::alpha};
  const ArgumentRule offset{Argument::kOffset, "offset", &Slots::offset};
  const ArgumentRule degree{Argument::kDegree, "degree", &Slots::degree};
  const ArgumentRule shift{Argument::kShift, "shift", &Slots::shift};
  const ArgumentRule aligned{Argument::kAligned, "aligned", &Slots::aligned};
  return {{"rbf", {length, gamma, variance}, MakeProfile<Radial::kRbf>},
          {"matern52", {length, variance}, MakeProfile<Radial::kMatern52>},
          {"matern32", {length, variance}, MakeProfile<Radial::kMatern32>},
          {"matern12", {length, variance}, MakeProfile<Radial::kMatern12>},
          {"rational_quadratic", {length, alpha, variance}, MakeRationalQuadratic},
          {"periodic", {period, angle, variance}, MakePeriodic, true},
          {"linear", {length, centre, offset, variance}, MakePolynomial},
          {"polynomial", {degree, length, centre, offset, variance}, MakePolynomial},
          {"cosine", {length, origin, variance}, MakeCosine},
          {"shifted", {shift, aligned, length, centre, variance}, MakeShifted, true},
          {"constant", {variance}, MakeConstant}};
}

// A product needs only one variance, so by default its first factor carries the scale.
enum class Scale { kOfTarget, kRelative, kOne };

Hyperparameter Fixed(double value) { return {.typical = value, .low = value, .high = value}; }

Hyperparameter Around(double typical, double down, double up) {
  return {.typical = typical, .low = typical / down, .high = typical * up};
}

template <typename Rules>
absl::StatusOr<const typename Rules::value_type*> Named(const Rules& rules, const FormulaNode& node,
                                                        const std::string& missing) {
  std::vector<std::string> names;
  for (const auto& rule : rules) {
    if (rule.name == node.text) {
      return &rule;
    }
    names.push_back(rule.name);
  }
  return FormulaError(node.position, missing + Quoted(node.text) + DidYouMean(node.text, names));
}

}  // namespace

class KernelBuilder {
 public:
  KernelBuilder(Formula formula, const std::vector<EncodedInput>& inputs, double variance)
      : formula_(std::move(formula)), inputs_(inputs), variance_(variance) {
    kernel_.between_.emplace_back();
  }

  absl::StatusOr<Kernel> Build() && {
    const auto joins = std::count_if(
        formula_.nodes.begin(), formula_.nodes.end(),
        [](const auto& node) { return node.kind == Kind::kAdd || node.kind == Kind::kMultiply; });
    if (joins >= kMostTerms) {
      return InvalidArgument("it has %d terms, and the limit is %d", joins + 1, kMostTerms);
    }
    ASSIGN_OR_RETURN(kernel_.root_, Read(formula_.root(), Scale::kOfTarget));
    return std::move(kernel_);
  }

 private:
  absl::StatusOr<TermPointer> Read(const FormulaNode& node, Scale scale) {
    switch (node.kind) {
      case Kind::kAdd: {
        ASSIGN_OR_RETURN(TermPointer left, Read(formula_.child(node, 0), scale));
        Write(" + ");
        ASSIGN_OR_RETURN(TermPointer right,
                         Read(formula_.child(node, 1), std::min(scale, Scale::kRelative)));
        return MakeSum(std::move(left), std::move(right));
      }
      case Kind::kMultiply: {
        const int first = formula_.child(node, 1).kind == Kind::kNumber ? 1 : 0;
        ASSIGN_OR_RETURN(TermPointer left, Factor(formula_.child(node, first), scale));
        Write(" * ");
        ASSIGN_OR_RETURN(TermPointer right, Factor(formula_.child(node, 1 - first), Scale::kOne));
        return MakeProduct(std::move(left), std::move(right));
      }
      case Kind::kNumber: {
        Slots slots;
        slots.variance = kernel_.parameters_.size();
        Add(Fixed(node.number));
        return MakeConstant(slots);
      }
      case Kind::kName:
      case Kind::kCall:
        return Call(node, scale);
      default:
        return FormulaError(node.position, "a kernel is terms such as rbf(), joined by + and *");
    }
  }

  absl::StatusOr<TermPointer> Factor(const FormulaNode& node, Scale scale) {
    Write(node.kind == Kind::kAdd ? "(" : "");
    absl::StatusOr<TermPointer> term = Read(node, scale);
    Write(node.kind == Kind::kAdd ? ")" : "");
    return term;
  }

  absl::StatusOr<TermPointer> Call(const FormulaNode& call, Scale scale) {
    ASSIGN_OR_RETURN(const TermRule* rule, Named(rules_, call, "there is no kernel "));
    Write(rule->name + "(");
    Slots slots;
    ASSIGN_OR_RETURN(slots.inputs, Inputs(call, rule->numbers_only));
    std::vector<const FormulaNode*> given(rule->arguments.size());
    for (const int child : call.children) {
      if (const FormulaNode& node = formula_.nodes[child]; node.kind == Kind::kKeyword) {
        ASSIGN_OR_RETURN(const ArgumentRule* argument,
                         Named(rule->arguments, node, rule->name + " has no argument "));
        const FormulaNode*& value = given[argument - rule->arguments.data()];
        if (value != nullptr) {
          return FormulaError(node.position, node.text + " is given twice");
        }
        value = &formula_.child(node, 0);
      }
    }
    for (size_t i = 0; i < given.size(); ++i) {
      Write((i > 0 ? ", " : "") + rule->arguments[i].name + "=");
      // A gamma follows its lengthscale among the rules, and stands in for it.
      const bool either =
          i + 1 < given.size() && rule->arguments[i + 1].argument == Argument::kGamma;
      if (either && given[i] != nullptr && given[i + 1] != nullptr) {
        return FormulaError(given[i + 1]->position, "give lengthscale or gamma, not both");
      }
      const size_t used = either && given[i + 1] != nullptr ? i + 1 : i;
      RETURN_IF_ERROR(AddArgument(rule->arguments[used], given[used], scale, slots));
      i += either ? 1 : 0;
    }
    Write(")");
    if (slots.shift >= 0) {
      if (kernel_.parameters_[slots.shift].typical >= slots.inputs.size()) {
        return FormulaError(
            call.position,
            absl::StrFormat("shift must be less than the number of inputs, which is %d",
                            slots.inputs.size()));
      }
      kernel_.semidefinite_ &= kernel_.parameters_[slots.aligned].typical >= 1;
    }
    if (kernel_.parameters_.size() > kMostHyperparameters) {
      return InvalidArgument("it has more than %d hyperparameters; use fewer inputs or terms",
                             kMostHyperparameters);
    }
    return rule->make(std::move(slots));
  }

  // The columns that a call names, or else all that it can use.
  absl::StatusOr<std::vector<Slots::Input>> Inputs(const FormulaNode& call, bool numbers_only) {
    std::vector<Slots::Input> chosen;
    for (const int child : call.children) {
      const FormulaNode& node = formula_.nodes[child];
      if (node.kind == Kind::kKeyword) {
        break;
      }
      if ((node.kind != Kind::kName && node.kind != Kind::kText) || call.text == "constant") {
        return FormulaError(node.position, "give a hyperparameter with its name, as in variance=2");
      }
      RETURN_IF_ERROR(AddColumn(node, chosen));
      if (numbers_only && chosen.back().categorical) {
        return FormulaError(node.position, Quoted(node.text) + " holds categories, which have no " +
                                               (call.text == "periodic" ? "period" : "neighbours"));
      }
    }
    if (!chosen.empty() || call.text == "constant") {
      return chosen;
    }
    for (Index k = 0; k < inputs_.size(); ++k) {
      if (!numbers_only || !inputs_[k].categorical) {
        chosen.push_back({k, inputs_[k].categorical});
      }
    }
    if (chosen.empty()) {
      return FormulaError(call.position, call.text + " needs an input that holds numbers");
    }
    return chosen;
  }

  absl::Status AddColumn(const FormulaNode& node, std::vector<Slots::Input>& chosen) {
    ASSIGN_OR_RETURN(const EncodedInput* found, Named(inputs_, node, "there is no input "));
    const Index first = found - inputs_.data();
    if (std::any_of(chosen.begin(), chosen.end(),
                    [&](const auto& input) { return input.column == first; })) {
      return FormulaError(node.position, Quoted(node.text) + " is named twice");
    }
    for (Index k = first; k < inputs_.size() && inputs_[k].name == node.text; ++k) {
      chosen.push_back({k, inputs_[k].categorical});
    }
    Write(FormulaName(node.text) + ", ");
    return absl::OkStatus();
  }

  absl::Status AddArgument(const ArgumentRule& rule, const FormulaNode* given, Scale scale,
                           Slots& slots) {
    const size_t count = rule.per_input ? slots.inputs.size() : 1;
    const bool listed = given != nullptr && given->kind == Kind::kList;
    if (listed && given->children.size() != count) {
      return FormulaError(given->position,
                          absl::StrFormat("%s has %d values, but needs %d", rule.name,
                                          given->children.size(), count));
    }
    slots.*rule.slot = kernel_.parameters_.size();
    for (size_t k = 0; k < count; ++k) {
      Hyperparameter parameter = Default(rule.argument, scale, slots, k);
      if (given != nullptr) {
        RETURN_IF_ERROR(Constrain(rule, listed ? formula_.child(*given, k) : *given, parameter));
      }
      Add(parameter);
    }
    return absl::OkStatus();
  }

  // The ranges seldom bind on real data, and keep the matrix far enough from singular.
  [[nodiscard]] Hyperparameter Default(Argument argument, Scale scale, const Slots& slots,
                                       size_t k) const {
    const auto of_input = [&](Hyperparameter parameter, Role role) {
      parameter.role = role;
      parameter.input = slots.inputs[k].column;
      parameter.unit = inputs_[parameter.input].scale;
      parameter.origin = IsCentre(argument) ? inputs_[parameter.input].centre : 0;
      return parameter;
    };
    // Two random points are then about one lengthscale apart, however many inputs there are.
    const double length = std::sqrt(static_cast<double>(slots.inputs.size()));
    switch (argument) {
      case Argument::kVariance:
        return scale == Scale::kOne ? Fixed(1)
                                    : Around(scale == Scale::kOfTarget ? variance_ : 1, 1e8, 1e4);
      case Argument::kLengthscale:
      case Argument::kGamma:
        return of_input(Around(length, 1e5, 1e4), Role::kLengthscale);
      case Argument::kAngle:
        return Around(length, 1e2, 1e3);
      case Argument::kPeriod:
        return of_input(Around(1, 1e4, 1e2), Role::kPeriod);
      case Argument::kCentre:
        return of_input(Fixed(0), Role::kOther);
      case Argument::kOrigin: {
        const EncodedInput& input = inputs_[slots.inputs[k].column];
        return of_input(Fixed(-input.centre / input.scale), Role::kOther);
      }
      case Argument::kShift:
        return Fixed(1);
      case Argument::kAligned:
        return Fixed(0);
      case Argument::kAlpha:
      case Argument::kOffset:
        return Around(1, 1e4, 1e4);
      case Argument::kDegree:
        break;
    }
    return Fixed(2);
  }

  // A number fixes the hyperparameter, and between(low, high) bounds its fit.
  absl::Status Constrain(const ArgumentRule& rule, const FormulaNode& node,
                         Hyperparameter& parameter) const {
    const bool range = node.kind == Kind::kCall && node.text == "between" &&
                       node.children.size() == 2 && CanBeFitted(rule.argument);
    ASSIGN_OR_RETURN(double low, Number(rule, range ? formula_.child(node, 0) : node));
    ASSIGN_OR_RETURN(double high, Number(rule, range ? formula_.child(node, 1) : node));
    if (range && (low <= 0 || low > high)) {
      return FormulaError(node.position, "between(low, high) needs 0 < low <= high");
    }
    if (rule.argument == Argument::kGamma) {
      std::tie(low, high) = std::pair(std::sqrt(0.5 / high), std::sqrt(0.5 / low));
    }
    parameter.low = (low - parameter.origin) / parameter.unit;
    parameter.high = (high - parameter.origin) / parameter.unit;
    if (parameter.typical <= parameter.low || parameter.typical >= parameter.high) {
      parameter.typical =
          parameter.fixed() ? parameter.low : std::sqrt(parameter.low) * std::sqrt(parameter.high);
    }
    return absl::OkStatus();
  }

  [[nodiscard]] absl::StatusOr<double> Number(const ArgumentRule& rule,
                                              const FormulaNode& node) const {
    const bool negated = node.kind == Kind::kNegate;
    const FormulaNode& digits = negated ? formula_.child(node, 0) : node;
    if (digits.kind != Kind::kNumber) {
      return FormulaError(node.position, rule.name + " must be a number here");
    }
    const double value = negated ? -digits.number : digits.number;
    const auto refuse = [&](const std::string& need) {
      return FormulaError(node.position, absl::StrFormat("%s is %s, but must be %s", rule.name,
                                                         NumberText(value), need));
    };
    if (rule.argument == Argument::kDegree &&
        (value != std::round(value) || value < 1 || value > kHighestDegree)) {
      return refuse(absl::StrFormat("a whole number from 1 to %d", kHighestDegree));
    }
    if (rule.argument == Argument::kShift && value != std::round(value)) {
      return refuse("a whole number");
    }
    const bool may_be_zero =
        rule.argument == Argument::kOffset || rule.argument == Argument::kAligned;
    if (may_be_zero ? value < 0 : !IsCentre(rule.argument) && value <= 0) {
      return refuse("positive");
    }
    return value;
  }

  void Write(const std::string& text) { kernel_.between_.back() += text; }

  void Add(const Hyperparameter& parameter) {
    kernel_.parameters_.push_back(parameter);
    kernel_.between_.emplace_back();
  }

  const std::vector<TermRule> rules_ = TermRules();
  const Formula formula_;
  const std::vector<EncodedInput>& inputs_;
  const double variance_;
  Kernel kernel_;
};

absl::StatusOr<Kernel> Kernel::Parse(std::string_view formula,
                                     const std::vector<EncodedInput>& inputs, double variance) {
  ASSIGN_OR_RETURN(Formula parsed, ParseFormula(formula));
  return KernelBuilder(std::move(parsed), inputs, variance).Build();
}

}  // namespace leadline
