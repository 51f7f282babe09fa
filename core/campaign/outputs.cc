#include "core/campaign/outputs.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/campaign/definition.h"
#include "core/formula/formula.h"

namespace leadline::campaign {
namespace {

using Kind = FormulaNode::Kind;

constexpr size_t kMostOutputs = 32;

std::optional<double> Constant(const Formula& formula, const FormulaNode& node) {
  if (node.kind == Kind::kNegate && formula.child(node, 0).kind == Kind::kNumber) {
    return -formula.child(node, 0).number;
  }
  return node.kind == Kind::kNumber ? std::optional(node.number) : std::nullopt;
}

absl::Status Bound(const std::string& name, double bound, bool upper,
                   std::vector<Output>& outputs) {
  auto output = std::find_if(outputs.begin(), outputs.end(), [&](const Output& each) {
    return absl::EqualsIgnoreCase(each.name, name);
  });
  if (output == outputs.end()) {
    if (outputs.size() >= kMostOutputs) {
      return InvalidArgument("a campaign models at most %d outputs; drop some limits",
                             kMostOutputs);
    }
    output = outputs.insert(outputs.end(), Output{name});
  }
  if (upper == (output->sign > 0)) {
    output->high = std::min(output->high, output->sign * bound);
  } else {
    output->low = std::max(output->low, output->sign * bound);
  }
  if (output->low >= output->high) {
    return InvalidArgument("the limits on %s leave no room between them; widen them", Quoted(name));
  }
  return absl::OkStatus();
}

absl::Status ApplyLimit(const Formula& formula, const FormulaNode& node,
                        std::vector<Output>& outputs) {
  if (node.kind == Kind::kAnd) {
    RETURN_IF_ERROR(ApplyLimit(formula, formula.child(node, 0), outputs));
    return ApplyLimit(formula, formula.child(node, 1), outputs);
  }
  const bool less = node.kind == Kind::kLess || node.kind == Kind::kLessOrEqual;
  if (less || node.kind == Kind::kGreater || node.kind == Kind::kGreaterOrEqual) {
    for (const int side : {0, 1}) {
      const FormulaNode& name = formula.child(node, side);
      const std::optional<double> bound = Constant(formula, formula.child(node, 1 - side));
      if (name.kind == Kind::kName && bound) {
        return Bound(name.text, *bound, less == (side == 0), outputs);
      }
    }
  }
  return InvalidArgument(
      "a limit compares one output with a number, as in impurity <= 0.5 or 6 <= ph <= 8");
}

}  // namespace

absl::StatusOr<std::vector<Output>> CompileOutputs(const v1::CampaignDefinition& definition) {
  std::vector<Output> outputs;
  for (const v1::Objective& objective : definition.objectives()) {
    outputs.push_back(
        {objective.name(), objective.goal() == kMaximize ? -1.0 : 1.0,
         objective.goal() == kTarget ? std::optional(objective.target()) : std::nullopt});
  }
  for (const std::string& limit : definition.limits()) {
    const absl::StatusOr<Formula> formula = ParseFormula(limit);
    RETURN_IF_ERROR(
        Within("limits: " + Quoted(limit),
               formula.ok() ? ApplyLimit(*formula, formula->root(), outputs) : formula.status()));
  }
  for (const v1::Parameter& parameter : definition.parameters()) {
    for (const Output& output : outputs) {
      if (absl::EqualsIgnoreCase(output.name, parameter.name())) {
        return InvalidArgument("limits: %s is a parameter, not a measured output; move it to rules",
                               Quoted(output.name));
      }
    }
  }
  return outputs;
}

}  // namespace leadline::campaign
