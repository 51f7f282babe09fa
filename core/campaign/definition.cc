#include "core/campaign/definition.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/candidate_columns.h"

namespace leadline::campaign {
namespace {

constexpr int kMostParameters = 200;
constexpr int kMostOutputs = 16;
constexpr int kMostRules = 1000;
constexpr int kMostLevels = 10000;
// Levels with properties need a table of the distances between them.
constexpr int kMostDescribedLevels = 2000;
constexpr int kMostCandidates = 200000;
constexpr int kMostNameBytes = 500;
constexpr double kLargestBound = 1e100;
constexpr double kMostSteps = 1e12;

template <typename List, typename Predicate>
void EraseIf(List& list, Predicate blank) {
  list.erase(std::remove_if(list.begin(), list.end(), blank), list.end());
}

bool BlankText(const std::string& text) { return absl::StripAsciiWhitespace(text).empty(); }

void DropBlanks(v1::CampaignDefinition& definition) {
  const auto all_zero = [](const auto& message) { return message.ByteSizeLong() == 0; };
  const auto unnamed = [](const auto& entry) { return entry.name().empty(); };
  for (v1::Parameter& parameter : *definition.mutable_parameters()) {
    EraseIf(*parameter.mutable_levels(), BlankText);
    EraseIf(*parameter.mutable_properties(), all_zero);
  }
  for (v1::Point& candidate : *definition.mutable_candidates()) {
    EraseIf(*candidate.mutable_values(), unnamed);
  }
  EraseIf(*definition.mutable_parameters(), all_zero);
  EraseIf(*definition.mutable_objectives(), all_zero);
  EraseIf(*definition.mutable_candidates(), all_zero);
  EraseIf(*definition.mutable_past_values(), unnamed);
  EraseIf(*definition.mutable_rules(), BlankText);
  EraseIf(*definition.mutable_limits(), BlankText);
}

absl::Status CheckCount(const char* field, int count, int most) {
  return count <= most
             ? absl::OkStatus()
             : InvalidArgument("%s: %d were given, and the most is %d", field, count, most);
}

absl::Status CheckNumber(const char* field, double value) {
  return std::abs(value) <= kLargestBound
             ? absl::OkStatus()
             : InvalidArgument("%s is %g; give a finite number within +-%g", field, value,
                               kLargestBound);
}

absl::Status CheckNotNegative(const char* field, double value) {
  RETURN_IF_ERROR(CheckNumber(field, value));
  return value >= 0 ? absl::OkStatus() : InvalidArgument("%s is %g; give 0 or more", field, value);
}

// An empty word becomes the first choice, if `has_default`.
absl::Status ResolveWord(const char* field, std::string& word,
                         const std::vector<std::string>& choices, bool has_default) {
  word = word.empty() && has_default ? choices[0] : absl::AsciiStrToLower(word);
  if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
    return InvalidArgument("%s is %s%s", field, Quoted(word), DidYouMean(word, choices));
  }
  return absl::OkStatus();
}

absl::Status CheckLevels(const v1::Parameter& parameter) {
  RETURN_IF_ERROR(CheckCount("levels", parameter.levels_size(),
                             parameter.properties().empty() ? kMostLevels : kMostDescribedLevels));
  if (parameter.log() || parameter.integer() || parameter.max_move() > 0) {
    return InvalidArgument("log, integer and max_move are for numbers, and this has levels");
  }
  absl::flat_hash_set<std::string> seen;
  for (const std::string& level : parameter.levels()) {
    if (!seen.insert(level).second) {
      return InvalidArgument("the level %s is listed twice; remove one", Quoted(level));
    }
  }
  RETURN_IF_ERROR(CheckCount("properties", parameter.properties_size(), kMostDescribedLevels));
  for (const v1::LevelProperty& property : parameter.properties()) {
    if (property.values_size() != parameter.levels_size()) {
      return InvalidArgument("the property %s has %d values; give one for each of the %d levels",
                             Quoted(property.name()), property.values_size(),
                             parameter.levels_size());
    }
    for (const double value : property.values()) {
      RETURN_IF_ERROR(Within("property " + Quoted(property.name()), CheckNumber("a value", value)));
    }
  }
  return absl::OkStatus();
}

absl::Status ResolveValues(v1::Parameter& parameter) {
  auto& values = *parameter.mutable_values();
  RETURN_IF_ERROR(CheckCount("values", values.size(), kMostLevels));
  for (const double value : values) {
    RETURN_IF_ERROR(CheckNumber("one of the values", value));
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (parameter.log() && values[0] <= 0) {
    return InvalidArgument("log needs values above 0, and one is %g", values[0]);
  }
  return absl::OkStatus();
}

absl::Status CheckRange(const v1::Parameter& parameter) {
  const double low = parameter.low();
  const double high = parameter.high();
  const double step = parameter.step() == 0 && parameter.integer() ? 1 : parameter.step();
  RETURN_IF_ERROR(CheckNumber("low", low));
  RETURN_IF_ERROR(CheckNumber("high", high));
  RETURN_IF_ERROR(CheckNotNegative("step", step));
  if (low >= high) {
    return InvalidArgument(
        "low (%s) must be below high (%s); to hold it still, give one of `values`", NumberText(low),
        NumberText(high));
  }
  if (parameter.log() && low <= 0) {
    return InvalidArgument("log needs a low above 0, and it is %g", low);
  }
  if (parameter.integer() && (low != std::round(low) || step != std::round(step))) {
    return InvalidArgument("integer needs a whole low and step, and they are %g and %g", low, step);
  }
  if (step > (high - low) * (1 + 1e-9)) {
    return InvalidArgument("step (%g) is wider than the range; make it at most %g", step,
                           high - low);
  }
  if (step > 0 && std::max(std::abs(low), std::abs(high)) / step > kMostSteps) {
    return InvalidArgument("step (%g) is too fine for these bounds; leave it out", step);
  }
  if (parameter.max_move() > 0 && parameter.max_move() < step) {
    return InvalidArgument("max_move (%g) is less than one step (%g), so it could never move",
                           parameter.max_move(), step);
  }
  return absl::OkStatus();
}

absl::Status ResolveParameter(v1::Parameter& parameter) {
  RETURN_IF_ERROR(CheckNotNegative("max_move", parameter.max_move()));
  if (parameter.context() && (parameter.shared() || parameter.max_move() > 0)) {
    return InvalidArgument("a context input is not chosen, so it cannot have shared or max_move");
  }
  const bool ranged = parameter.low() != 0 || parameter.high() != 0 || parameter.step() != 0;
  if (ranged + !parameter.values().empty() + !parameter.levels().empty() != 1) {
    return InvalidArgument("give exactly one of a range (low and high), values or levels");
  }
  if (!parameter.levels().empty()) {
    return CheckLevels(parameter);
  }
  if (!parameter.properties().empty()) {
    return InvalidArgument("properties describe levels, and this has none");
  }
  return ranged ? CheckRange(parameter) : ResolveValues(parameter);
}

absl::Status ResolveObjective(v1::Objective& objective) {
  RETURN_IF_ERROR(
      ResolveWord("goal", *objective.mutable_goal(), {kMaximize, kMinimize, kTarget}, false));
  if (objective.goal() != kTarget && objective.target() != 0) {
    return InvalidArgument("target is %g but goal is %s; set goal to \"target\"",
                           objective.target(), Quoted(objective.goal()));
  }
  return CheckNumber("target", objective.target());
}

// Names become columns of a sheet, where letter case is not kept apart.
absl::Status ClaimName(const std::string& name, absl::flat_hash_set<std::string>& taken) {
  if (BlankText(name) || name.size() > kMostNameBytes) {
    return InvalidArgument("give it a name, of at most %d bytes", kMostNameBytes);
  }
  if (!taken.insert(absl::AsciiStrToLower(absl::StripAsciiWhitespace(name))).second) {
    return InvalidArgument("another parameter or objective has this name; rename one");
  }
  return absl::OkStatus();
}

absl::Status ResolveSettings(v1::CampaignDefinition& definition) {
  RETURN_IF_ERROR(ResolveWord("acquisition", *definition.mutable_acquisition(),
                              {kImprovement, kVariance}, true));
  RETURN_IF_ERROR(ResolveWord("effort", *definition.mutable_effort(), {kThorough, kFast}, true));
  RETURN_IF_ERROR(CheckNotNegative("budget", definition.budget()));
  RETURN_IF_ERROR(CheckNotNegative("expire_after_seconds", definition.expire_after_seconds()));
  RETURN_IF_ERROR(CheckNotNegative("exploration_margin", definition.exploration_margin()));
  if (definition.exploration_margin() > 0 && definition.objectives_size() > 1) {
    return InvalidArgument(
        "exploration_margin is in one objective's units; with several, leave it 0");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::CampaignDefinition> ResolveDefinition(v1::CampaignDefinition definition) {
  DropBlanks(definition);
  RETURN_IF_ERROR(CheckCount("candidates", definition.candidates_size(), kMostCandidates));
  RETURN_IF_ERROR(CheckCount("parameters", definition.parameters_size(), kMostParameters));
  RETURN_IF_ERROR(CheckCount("objectives", definition.objectives_size(), kMostOutputs));
  RETURN_IF_ERROR(CheckCount("limits", definition.limits_size(), kMostOutputs));
  RETURN_IF_ERROR(CheckCount("rules", definition.rules_size(), kMostRules));
  if (!definition.candidates().empty() && LeavesParametersToCandidates(definition)) {
    RETURN_IF_ERROR(InferParameters(definition));
    RETURN_IF_ERROR(
        CheckCount("columns of candidates", definition.parameters_size(), kMostParameters));
  }
  if (definition.parameters().empty()) {
    return InvalidArgument(
        "parameters: there are none; give at least one, or a list of candidates");
  }
  if (definition.objectives().empty()) {
    return InvalidArgument("objectives: there are none; name an output to maximize or minimize");
  }

  absl::flat_hash_set<std::string> names;
  for (v1::Parameter& parameter : *definition.mutable_parameters()) {
    const std::string field = "parameter " + Quoted(parameter.name());
    RETURN_IF_ERROR(Within(field, ClaimName(parameter.name(), names)));
    RETURN_IF_ERROR(Within(field, ResolveParameter(parameter)));
  }
  for (v1::Objective& objective : *definition.mutable_objectives()) {
    const std::string field = "objective " + Quoted(objective.name());
    RETURN_IF_ERROR(Within(field, ClaimName(objective.name(), names)));
    RETURN_IF_ERROR(Within(field, ResolveObjective(objective)));
  }
  RETURN_IF_ERROR(ResolveSettings(definition));
  return definition;
}

}  // namespace leadline::campaign
