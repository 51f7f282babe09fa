#include "clients/cli/definition_flags.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "clients/cli/assignment.h"
#include "clients/cli/campaign_text.h"
#include "clients/cli/files.h"
#include "core/data/json.h"

namespace leadline::cli {
namespace {

// The entry of that name in a repeated field, or its end.
template <typename Entries>
auto Named(Entries& entries, const std::string& name) {
  return std::find_if(entries.begin(), entries.end(),
                      [&](const auto& entry) { return entry.name() == name; });
}

template <typename Entries>
void Erase(Entries& entries, const std::string& name) {
  if (const auto found = Named(entries, name); found != entries.end()) {
    entries.erase(found);
  }
}

absl::StatusOr<v1::Parameter*> ParameterNamed(v1::CampaignDefinition& definition,
                                              const std::string& name) {
  ASSIGN_OR_RETURN(const int index, FindParameter(definition, name));
  return definition.mutable_parameters(index);
}

// Sets what a parameter may be, from "20..90", "1,2,5", "XPhos,SPhos" or "1,4-dioxane|THF".
absl::Status SetDomain(const Assignment& given, v1::Parameter& parameter) {
  const bool barred = given.value.find('|') != std::string::npos;
  parameter.clear_low();
  parameter.clear_high();
  parameter.clear_values();
  parameter.clear_levels();
  parameter.clear_properties();
  if (const size_t dots = given.value.find(".."); dots != std::string::npos && !barred) {
    ASSIGN_OR_RETURN(const double low, ParseNumber(given.value.substr(0, dots), given.name));
    ASSIGN_OR_RETURN(const double high, ParseNumber(given.value.substr(dots + 2), given.name));
    parameter.set_low(low);
    parameter.set_high(high);
    return absl::OkStatus();
  }
  parameter.clear_step();
  parameter.clear_integer();
  parameter.clear_log();
  for (const auto item : absl::StrSplit(given.value, barred ? '|' : ',', absl::SkipWhitespace())) {
    const std::string text(absl::StripAsciiWhitespace(item));
    const absl::StatusOr<double> number = ParseNumber(text, given.name);
    if (number.ok() && !barred) {
      parameter.add_values(*number);
    } else {
      parameter.add_levels(text);
    }
  }
  if (!parameter.values().empty() && !parameter.levels().empty()) {
    return InvalidArgument("%s: %s mixes numbers and words; put | between such categories",
                           Quoted(given.name), Quoted(given.value));
  }
  // Otherwise a range written another way would pass as a category.
  if (parameter.levels_size() == 1 && !barred &&
      given.value.find_first_not_of("0123456789.eE+-: ") == std::string::npos) {
    return InvalidArgument("%s: write the range %s as LOW..HIGH", Quoted(given.name),
                           Quoted(given.value));
  }
  return absl::OkStatus();
}

// Descriptors follow their levels. A new level leaves one short, which the server refuses unless
// --descriptor gives it again.
void CarryDescriptors(const v1::Parameter& before, v1::Parameter& parameter) {
  for (const v1::LevelProperty& old : before.properties()) {
    v1::LevelProperty& property = *parameter.add_properties();
    property.set_name(old.name());
    for (const std::string& level : parameter.levels()) {
      const auto place = std::ranges::find(before.levels(), level) - before.levels().begin();
      if (place < std::min(before.levels_size(), old.values_size())) {
        property.add_values(old.values(static_cast<int>(place)));
      }
    }
  }
}

absl::Status AddDescriptor(const std::string& text, v1::CampaignDefinition& definition) {
  ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
  const size_t colon = given.name.rfind(':');
  if (colon == std::string::npos) {
    return InvalidArgument("--descriptor %s is not of the form PARAMETER:NAME=1,2,3", Quoted(text));
  }
  ASSIGN_OR_RETURN(auto* parameter, ParameterNamed(definition, given.name.substr(0, colon)));
  const std::string name = given.name.substr(colon + 1);
  Erase(*parameter->mutable_properties(), name);
  v1::LevelProperty& property = *parameter->add_properties();
  property.set_name(name);
  for (const auto item : absl::StrSplit(given.value, ',')) {
    ASSIGN_OR_RETURN(const double number, ParseNumber(std::string(item), given.name));
    property.add_values(number);
  }
  return absl::OkStatus();
}

absl::Status SetUnit(const std::string& text, v1::CampaignDefinition& definition) {
  ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
  const auto objective = Named(*definition.mutable_objectives(), given.name);
  if (objective != definition.mutable_objectives()->end()) {
    objective->set_unit(given.value);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(auto* parameter, ParameterNamed(definition, given.name));
  parameter->set_unit(given.value);
  return absl::OkStatus();
}

// Formulas that are given replace all those before. An empty one leaves none.
void Replace(const std::vector<std::string>& given,
             google::protobuf::RepeatedPtrField<std::string>& formulas) {
  if (!given.empty()) {
    formulas.Clear();
    std::ranges::remove_copy(given, google::protobuf::RepeatedFieldBackInserter(&formulas), "");
  }
}

}  // namespace

DefinitionFlags::DefinitionFlags(Command& command)
    : parameters_(command.List("-p,--parameter",
                               "NAME=20..90 for a range; NAME=1,2,5 or NAME=A,B for a choice. "
                               "Put | between categories that hold commas or look like numbers")),
      steps_(command.List("--step", "NAME=STEP: keep a range to a grid")),
      integers_(command.List("--integer", "NAME: keep a range to whole numbers")),
      logs_(command.List("--log", "NAME: search a range by its logarithm")),
      contexts_(command.List("--context", "NAME: an input that is measured, not chosen")),
      shared_(command.List("--shared", "NAME: an input with one value for a whole batch")),
      max_moves_(command.List("--max-move", "NAME=SIZE: the most that it may change in a step")),
      descriptors_(command.List("--descriptor", "PARAMETER:NAME=1,2,3: a number for each level")),
      maximize_(command.List("--maximize", "An output to make large")),
      minimize_(command.List("--minimize", "An output to make small")),
      targets_(command.List("--target", "NAME=VALUE: an output to bring close to a value")),
      units_(command.List("--unit", "NAME=UNIT, for a parameter or an objective")),
      rules_(command.List("--rule", "A formula that suggestions obey, such as 'a + b <= 1'")),
      limits_(command.List("--limit", "A bound on an output, such as 'impurity <= 0.5'")),
      candidates_(command.Text("--candidates", "A CSV file of the only possible experiments")),
      decimal_mark_(command.Text("--decimal-mark", kDecimalMarkHelp)),
      budget_(command.Integer("--budget", "How many experiments in all; 0 for no limit", 0)),
      seed_(command.Integer("--seed", "The same seed and results give the same suggestions", 0)),
      acquisition_(command.Text("--acquisition", "improvement, or variance to map the space")),
      effort_(command.Text("--effort", "thorough, or fast to answer soonest")),
      warm_start_(command.Text("--warm-start", "A related campaign whose results are a hint")),
      description_(command.Text("--description", "Free text")),
      exploration_margin_(command.Number("--exploration-margin", "The least gain that counts")),
      expire_after_(command.Number("--expire-after", "Seconds until a pending trial expires")),
      removed_(command.List("--remove", "NAME: a parameter to drop")),
      past_values_(command.List("--past", "NAME=VALUE: what a new parameter was until now")),
      json_(command.Text("--definition", "A JSON file to start from, as `show --json` prints")) {}

absl::Status DefinitionFlags::Apply(v1::CampaignDefinition& definition,
                                    v1::Sheet& candidates) const {
  if (json_) {
    ASSIGN_OR_RETURN(const std::string json, ReadFile(*json_));
    definition.Clear();
    RETURN_IF_ERROR(Within(*json_, FromJson(json, definition)));
  }
  RETURN_IF_ERROR(ApplyParameters(definition));
  RETURN_IF_ERROR(ApplyObjectives(definition));
  if (candidates_ && std::ranges::all_of(definition.parameters(), [&](const auto& parameter) {
        return std::ranges::count(contexts_, parameter.name()) > 0;
      })) {
    RETURN_IF_ERROR(ListModifiedColumns(definition));
  }
  RETURN_IF_ERROR(ApplyModifiers(definition));
  RETURN_IF_ERROR(ApplyPastValues(definition));
  for (const std::string& text : descriptors_) {
    RETURN_IF_ERROR(AddDescriptor(text, definition));
  }
  for (const std::string& text : units_) {
    RETURN_IF_ERROR(SetUnit(text, definition));
  }
  ApplySettings(definition);
  if (candidates_) {
    definition.clear_candidates();
    ASSIGN_OR_RETURN(candidates, ReadSheet(*candidates_, decimal_mark_));
  }
  return absl::OkStatus();
}

absl::Status DefinitionFlags::ApplyParameters(v1::CampaignDefinition& definition) const {
  auto& parameters = *definition.mutable_parameters();
  for (const std::string& name : removed_) {
    RETURN_IF_ERROR(FindParameter(definition, name).status());
    Erase(parameters, name);
    Erase(*definition.mutable_past_values(), name);
  }
  std::vector<std::string> seen;
  for (const std::string& text : parameters_) {
    ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
    if (std::ranges::count(seen, given.name) > 0) {
      return InvalidArgument("parameter %s is given twice", Quoted(given.name));
    }
    seen.push_back(given.name);
    const auto found = Named(parameters, given.name);
    v1::Parameter& parameter = found == parameters.end() ? *parameters.Add() : *found;
    parameter.set_name(given.name);
    const v1::Parameter before = parameter;
    RETURN_IF_ERROR(SetDomain(given, parameter));
    CarryDescriptors(before, parameter);
  }
  return absl::OkStatus();
}

absl::Status DefinitionFlags::ListModifiedColumns(v1::CampaignDefinition& definition) const {
  std::vector<std::string> names = shared_;
  names.insert(names.end(), logs_.begin(), logs_.end());
  for (const auto* texts : {&units_, &max_moves_}) {
    for (const std::string& text : *texts) {
      ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
      names.push_back(given.name);
    }
  }
  for (const std::string& name : names) {
    if (Named(definition.parameters(), name) == definition.parameters().end() &&
        Named(definition.objectives(), name) == definition.objectives().end()) {
      definition.add_parameters()->set_name(name);
    }
  }
  return absl::OkStatus();
}

absl::Status DefinitionFlags::ApplyModifiers(v1::CampaignDefinition& definition) const {
  for (const auto& [names, set] : {std::pair(&integers_, &v1::Parameter::set_integer),
                                   std::pair(&logs_, &v1::Parameter::set_log),
                                   std::pair(&contexts_, &v1::Parameter::set_context),
                                   std::pair(&shared_, &v1::Parameter::set_shared)}) {
    for (const std::string& name : *names) {
      ASSIGN_OR_RETURN(auto* parameter, ParameterNamed(definition, name));
      (parameter->*set)(true);
    }
  }
  for (const auto& [texts, set] : {std::pair(&steps_, &v1::Parameter::set_step),
                                   std::pair(&max_moves_, &v1::Parameter::set_max_move)}) {
    for (const std::string& text : *texts) {
      ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
      ASSIGN_OR_RETURN(auto* parameter, ParameterNamed(definition, given.name));
      ASSIGN_OR_RETURN(const double size, ParseNumber(given.value, given.name));
      (parameter->*set)(size);
    }
  }
  return absl::OkStatus();
}

absl::Status DefinitionFlags::ApplyObjectives(v1::CampaignDefinition& definition) const {
  if (maximize_.empty() && minimize_.empty() && targets_.empty()) {
    return absl::OkStatus();
  }
  const auto before = std::exchange(*definition.mutable_objectives(), {});
  const auto add = [&](const std::string& name, const char* goal, double target) {
    v1::Objective& objective = *definition.add_objectives();
    objective.set_name(name);
    objective.set_goal(goal);
    objective.set_target(target);
    if (const auto old = Named(before, name); old != before.end()) {
      objective.set_unit(old->unit());
    }
  };
  for (const std::string& name : maximize_) {
    add(name, "maximize", 0);
  }
  for (const std::string& name : minimize_) {
    add(name, "minimize", 0);
  }
  for (const std::string& text : targets_) {
    ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
    ASSIGN_OR_RETURN(const double target, ParseNumber(given.value, given.name));
    add(given.name, "target", target);
  }
  return absl::OkStatus();
}

absl::Status DefinitionFlags::ApplyPastValues(v1::CampaignDefinition& definition) const {
  ASSIGN_OR_RETURN(const Values values, ParseSettings(past_values_, definition));
  for (const v1::Value& value : values) {
    Erase(*definition.mutable_past_values(), value.name());
    *definition.add_past_values() = value;
  }
  return absl::OkStatus();
}

void DefinitionFlags::ApplySettings(v1::CampaignDefinition& definition) const {
  Replace(rules_, *definition.mutable_rules());
  Replace(limits_, *definition.mutable_limits());
  definition.set_budget(budget_.value_or(definition.budget()));
  definition.set_seed(seed_.value_or(definition.seed()));
  definition.set_acquisition(acquisition_.value_or(definition.acquisition()));
  definition.set_effort(effort_.value_or(definition.effort()));
  definition.set_warm_start(warm_start_.value_or(definition.warm_start()));
  definition.set_description(description_.value_or(definition.description()));
  definition.set_exploration_margin(exploration_margin_.value_or(definition.exploration_margin()));
  definition.set_expire_after_seconds(expire_after_.value_or(definition.expire_after_seconds()));
}

}  // namespace leadline::cli
