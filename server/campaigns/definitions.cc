#include "server/campaigns/definitions.h"

#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include "core/base/status.h"
#include "core/campaign/words.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::util::MessageDifferencer;

std::string FieldText(const Message& message, const FieldDescriptor* field, int index) {
  if (field->is_repeated() && index >= message.GetReflection()->FieldSize(message, field)) {
    return "absent";
  }
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintFieldValueToString(message, field, index, &text);
  std::erase(text, '"');
  if (text.ends_with(' ')) {
    text.pop_back();
  }
  return field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE ||
                 field->cpp_type() == FieldDescriptor::CPPTYPE_STRING
             ? Quoted(text)
             : text;
}

// Stops at the first differing field, and says what it is on each side.
class FirstDifference : public MessageDifferencer::Reporter {
 public:
  using Path = std::vector<MessageDifferencer::SpecificField>;

  void ReportAdded(const Message& a, const Message& b, const Path& path) override {
    ReportModified(a, b, path);
  }
  void ReportDeleted(const Message& a, const Message& b, const Path& path) override {
    ReportModified(a, b, path);
  }
  // `a` and `b` are the messages that hold the last field of the path.
  void ReportModified(const Message& a, const Message& b, const Path& path) override {
    if (!words_.empty()) {
      return;
    }
    int index = -1;
    for (const auto& step : path) {
      index = std::max(step.index, step.new_index);
      words_ += (words_.empty() ? "" : ".") + std::string(step.field->name());
      words_ += index >= 0 ? absl::StrFormat("[%d]", index) : "";
    }
    const FieldDescriptor* field = path.back().field;
    absl::StrAppendFormat(&words_, " is %s in the campaign and %s here", FieldText(a, field, index),
                          FieldText(b, field, index));
  }

  [[nodiscard]] const std::string& words() const { return words_; }

 private:
  std::string words_;
};

std::string MessageDifference(const Message& stored, const Message& given,
                              const FieldDescriptor* ignored = nullptr) {
  FirstDifference first;
  MessageDifferencer differencer;
  if (ignored != nullptr) {
    differencer.IgnoreField(ignored);
  }
  differencer.ReportDifferencesTo(&first);
  differencer.Compare(stored, given);
  return first.words();
}

bool IsCategorical(const v1::Parameter& parameter) { return !parameter.levels().empty(); }

// For the parameters or the objectives of a campaign and of its warm start.
template <typename Entry>
absl::Status CheckSameUnits(const Entries<Entry>& ours, const Entries<Entry>& theirs) {
  for (const Entry& own : ours) {
    const Entry* other = FindNamed(theirs, own.name());
    if (other != nullptr && !own.unit().empty() && !other->unit().empty() &&
        !SameUnit(own.unit(), other->unit())) {
      return InvalidArgument(
          "warm_start: %s is in %s there and in %s here, and nothing is converted; use one unit",
          Quoted(own.name()), Quoted(other->unit()), Quoted(own.unit()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string Difference(const v1::CampaignDefinition& stored, const v1::CampaignDefinition& given) {
  for (const v1::Parameter& parameter : stored.parameters()) {
    const v1::Parameter* other = FindNamed(given.parameters(), parameter.name());
    const std::string difference = other == nullptr ? "it is in the campaign but not here"
                                                    : MessageDifference(parameter, *other);
    if (!difference.empty()) {
      return absl::StrFormat("parameter %s: %s", Quoted(parameter.name()), difference);
    }
  }
  for (const v1::Parameter& parameter : given.parameters()) {
    if (FindNamed(stored.parameters(), parameter.name()) == nullptr) {
      return absl::StrFormat("parameter %s: it is here but not in the campaign",
                             Quoted(parameter.name()));
    }
  }
  return MessageDifference(stored, given, stored.GetDescriptor()->FindFieldByName("parameters"));
}

void CarryPastValues(const v1::CampaignDefinition& stored, v1::CampaignDefinition& given) {
  for (const v1::Value& past : stored.past_values()) {
    if (FindNamed(given.parameters(), past.name()) != nullptr &&
        FindNamed(given.past_values(), past.name()) == nullptr) {
      *given.add_past_values() = past;
    }
  }
}

void ReleaseInferredDomains(const v1::CampaignDefinition& stored, v1::CampaignDefinition& given) {
  const auto unchanged = [&](const v1::Parameter& parameter) {
    const v1::Parameter* old = FindNamed(stored.parameters(), parameter.name());
    // Properties are in the order of the levels, so those must stay.
    return old != nullptr && parameter.properties().empty() && old->low() == parameter.low() &&
           old->high() == parameter.high() &&
           std::ranges::equal(old->values(), parameter.values()) &&
           std::ranges::equal(old->levels(), parameter.levels());
  };
  if (!std::ranges::all_of(given.parameters(), [&](const v1::Parameter& parameter) {
        return parameter.context() || unchanged(parameter);
      })) {
    return;
  }
  for (v1::Parameter& parameter : *given.mutable_parameters()) {
    if (!parameter.context()) {
      parameter.clear_low();
      parameter.clear_high();
      parameter.clear_values();
      parameter.clear_levels();
    }
  }
}

absl::Status CheckTrialsFit(const Draft& draft, const v1::CampaignDefinition& definition) {
  for (int id = 1; id <= draft.head().trials(); ++id) {
    for (const v1::Parameter& parameter : definition.parameters()) {
      const v1::Value* value = UsedSetting(definition, draft.trial(id), parameter.name());
      if (value == nullptr) {
        return InvalidArgument(
            "trial %d has no value for parameter %s; state in past_values what it was in the "
            "trials so far",
            id, Quoted(parameter.name()));
      }
      if (value->text().empty() == IsCategorical(parameter)) {
        return InvalidArgument(
            "parameter %s cannot change between numbers and categories, since trial %d has used "
            "it; add a parameter with another name",
            Quoted(parameter.name()), id);
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<campaign::Trials> WarmStartTrials(const campaign::Snapshot& source,
                                                 const campaign::Problem& problem) {
  const v1::CampaignDefinition& theirs = campaign::ResolvedDefinition(*source.problem);
  const v1::CampaignDefinition& ours = campaign::ResolvedDefinition(problem);
  if (std::ranges::none_of(ours.parameters(), [&](const v1::Parameter& parameter) {
        return FindNamed(theirs.parameters(), parameter.name()) != nullptr;
      })) {
    return InvalidArgument(
        "warm_start: campaign %s shares no parameter with this one; give them the same names",
        Quoted(ours.warm_start()));
  }
  const std::vector<std::string> our_outputs = campaign::OutputNames(problem);
  const std::vector<std::string> their_outputs = campaign::OutputNames(*source.problem);
  if (std::ranges::find_first_of(our_outputs, their_outputs) == our_outputs.end()) {
    return InvalidArgument(
        "warm_start: campaign %s shares no output with this one; give them the same names",
        Quoted(ours.warm_start()));
  }
  RETURN_IF_ERROR(CheckSameUnits(ours.parameters(), theirs.parameters()));
  RETURN_IF_ERROR(CheckSameUnits(ours.objectives(), theirs.objectives()));
  campaign::Trials related;
  for (const auto& trial : source.trials) {
    if (trial->state() != campaign::kMeasured) {
      continue;
    }
    auto hint = std::make_shared<v1::Trial>();
    hint->set_id(trial->id());
    hint->set_state(trial->state());
    for (const v1::Parameter& parameter : theirs.parameters()) {
      if (const v1::Value* value = UsedSetting(theirs, *trial, parameter.name())) {
        *hint->add_parameters() = *value;
      }
    }
    hint->mutable_result()->set_outcome(campaign::kMeasured);
    *hint->mutable_result()->mutable_readings() = trial->result().readings();
    related.push_back(std::move(hint));
  }
  return related;
}

}  // namespace leadline::server
