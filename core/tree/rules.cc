#include "core/tree/rules.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "core/base/status.h"
#include "core/model/report.h"

namespace leadline::tree {
namespace {

constexpr int kOutlineDepth = 4;
// A report travels with every listing of its model.
constexpr size_t kMostRules = 256;
constexpr size_t kMostRuleBytes = 200'000;

// What some splits on one input let through.
struct Condition {
  double above = -HUGE_VAL;
  double up_to = kLargestFinite;
  bool gaps = true;
  // Only these categories or, if there are none, all but the excluded ones.
  std::vector<int32_t> listed;
  std::vector<int32_t> excluded;

  void Narrow(const Node& split, bool right) {
    if (split.categories.empty()) {
      (right ? above : up_to) = split.threshold;
      gaps = gaps && split.gaps_right == right;
    } else if (right) {
      listed = split.categories;
    } else if (listed.empty()) {
      excluded.insert(excluded.end(), split.categories.begin(), split.categories.end());
      std::ranges::sort(excluded);
    } else {
      std::erase_if(listed,
                    [&](int32_t one) { return std::ranges::binary_search(split.categories, one); });
    }
  }
};

std::string BoundText(const InputValues& values, double bound) {
  if (values.schema->type() == v1::COLUMN_TYPE_DATE) {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%E*S", absl::UnixEpoch() + absl::Seconds(bound),
                            absl::UTCTimeZone());
  }
  // Halfway between two short decimals is a short decimal, but for rounding.
  return absl::StrFormat("%.15g", bound);
}

std::string NameOf(const TrainingSet& set, int input) {
  const InputValues& values = set.input(input);
  int first = input;
  while (first > 0 && set.input(first - 1).schema == values.schema) {
    --first;
  }
  return values.schema->shape().empty()
             ? values.schema->name()
             : absl::StrFormat("%s[%d]", values.schema->name(), input - first);
}

std::string ConditionText(const TrainingSet& set, int input, const Condition& condition) {
  const InputValues& values = set.input(input);
  const std::string name = NameOf(set, input);
  if (values.categorical()) {
    const auto spell = [&](std::string* text, int32_t category) {
      const auto& levels = values.schema->levels();
      text->append(category < levels.size() ? Quoted(levels[category]) : "missing");
    };
    const bool lists = !condition.listed.empty();
    return absl::StrFormat(
        "%s %s {%s}", name, lists ? "in" : "not in",
        absl::StrJoin(lists ? condition.listed : condition.excluded, ", ", spell));
  }
  const bool has_low = std::isfinite(condition.above);
  const bool has_high = condition.up_to < kLargestFinite;
  if (condition.above == kLargestFinite || (!has_low && !has_high)) {
    return name + (condition.gaps ? " is missing" : " is not missing");
  }
  std::string text = name;
  if (has_low) {
    const std::string low = BoundText(values, condition.above);
    text = has_high ? absl::StrCat(low, " < ", name) : absl::StrCat(name, " > ", low);
  }
  if (has_high) {
    absl::StrAppend(&text, " <= ", BoundText(values, condition.up_to));
  }
  return condition.gaps && values.gaps > 0 ? absl::StrCat("(", text, " or missing)") : text;
}

std::string ValueText(const TrainingSet& set, const Node& node) {
  return set.classes > 0 ? set.target.levels(static_cast<int>(node.value))
                         : absl::StrFormat("%g", node.value * set.unit);
}

void Outline(const TrainingSet& set, const Nodes& nodes, const Node& split,
             std::vector<std::string>& lines) {
  for (const bool right : {false, true}) {
    const Node& child = nodes[split.left + (right ? 1 : 0)];
    Condition condition;
    condition.Narrow(split, right);
    lines.push_back(std::string(2 * split.depth, ' ') + ConditionText(set, split.input, condition));
    if (child.is_leaf() || child.depth == kOutlineDepth) {
      absl::StrAppendFormat(&lines.back(), ": %s (rows: %d%s)", ValueText(set, child), child.rows(),
                            child.is_leaf() ? "" : ", split further");
    } else {
      Outline(set, nodes, child, lines);
    }
  }
}

std::string RuleText(const TrainingSet& set, const Nodes& nodes, const Node& leaf) {
  std::map<int32_t, Condition> conditions;
  for (const Node* node = nodes.data(); node != &leaf;) {
    const bool right = leaf.begin >= nodes[node->left].end;
    conditions[node->input].Narrow(*node, right);
    node = &nodes[node->left + (right ? 1 : 0)];
  }
  const auto spell = [&](std::string* text, const auto& entry) {
    text->append(ConditionText(set, entry.first, entry.second));
  };
  return conditions.empty() ? "always" : absl::StrJoin(conditions, " and ", spell);
}

}  // namespace

absl::Status ReportRules(const TrainingSet& set, const Nodes& nodes, v1::Report& report) {
  std::vector<std::string> lines;
  if (nodes[0].is_leaf()) {
    lines.push_back("always: " + ValueText(set, nodes[0]));
  } else {
    Outline(set, nodes, nodes[0], lines);
  }
  (*report.mutable_details())["rules"] = absl::StrJoin(lines, "\n");

  std::vector<int32_t> leaves = Reachable(nodes);
  std::erase_if(leaves, [&](int32_t at) { return !nodes[at].is_leaf(); });
  std::ranges::stable_sort(leaves, std::greater(), [&](int32_t at) { return nodes[at].weight; });
  TextColumnBuilder rules;
  TextColumnBuilder classes;
  Column numbers{.name = "prediction"};
  Column rows{.name = "rows"};
  size_t bytes = 0;
  for (size_t i = 0; i < std::min(leaves.size(), kMostRules) && bytes < kMostRuleBytes; ++i) {
    const Node& leaf = nodes[leaves[i]];
    const std::string rule = RuleText(set, nodes, leaf);
    bytes += rule.size();
    rules.Add(rule);
    classes.Add(ValueText(set, leaf));
    numbers.numbers.push_back(leaf.value * set.unit);
    rows.numbers.push_back(leaf.rows());
  }
  return AddTable("rules",
                  {std::move(rules).Build("rule"),
                   set.classes > 0 ? std::move(classes).Build("prediction") : numbers, rows},
                  report);
}

}  // namespace leadline::tree
