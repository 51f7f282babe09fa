#include "server/campaigns/results.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/words.h"
#include "core/data/inputs.h"
#include "core/data/table.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

using campaign::kAbandoned;
using campaign::kMeasured;

const std::vector<std::string> kOutcomes = {kMeasured, campaign::kInfeasible, campaign::kFault,
                                            kAbandoned};

absl::StatusOr<v1::Reading> CleanReading(const campaign::Problem& problem, v1::Reading reading,
                                         const std::vector<std::string>& outputs) {
  if (FindNamed(campaign::ResolvedDefinition(problem).parameters(), reading.name()) != nullptr) {
    return InvalidArgument("reading %s is a parameter; give the setting really used in actual",
                           Quoted(reading.name()));
  }
  if (!(std::abs(reading.value()) <= kLargestToSquare)) {
    return InvalidArgument(
        "reading %s is %s; give a number within ±%g, leave out an output that was not measured, "
        "or give the outcome \"infeasible\" or \"fault\"",
        Quoted(reading.name()), NumberText(reading.value()), kLargestToSquare);
  }
  if (reading.error() < 0 || !(reading.error() <= kLargestToSquare)) {
    return InvalidArgument("the error of reading %s is %s; give a standard error, or 0 if unknown",
                           Quoted(reading.name()), NumberText(reading.error()));
  }
  if (const std::string* output = MatchName(reading.name(), outputs)) {
    reading.set_name(*output);
  }
  return reading;
}

// `base` with the outputs, settings and labels that `change` names replaced.
v1::Result Overlay(v1::Result base, const v1::Result& change) {
  base.set_outcome(change.outcome());
  EraseIf(*base.mutable_readings(), [&](const v1::Reading& reading) {
    return FindNamed(change.readings(), reading.name()) != nullptr;
  });
  base.mutable_readings()->MergeFrom(change.readings());
  for (const v1::Value& value : change.actual()) {
    SetNamed(value, *base.mutable_actual());
  }
  for (const v1::Label& label : change.labels()) {
    SetNamed(label, *base.mutable_labels());
  }
  return base;
}

// `known` is what the trial has already, which a correction need not repeat.
absl::Status CheckOutcome(const campaign::Problem& problem, const v1::Result& given,
                          const v1::Result& known) {
  const std::vector<std::string> outputs = campaign::OutputNames(problem);
  const bool measures = HasAnyOutput(given, outputs);
  const bool corrects = (known.outcome() == kMeasured || HasAnyOutput(known, outputs)) &&
                        std::ranges::all_of(given.readings(), [&](const v1::Reading& reading) {
                          return FindNamed(known.readings(), reading.name()) != nullptr;
                        });
  if (given.outcome() == kMeasured && !measures && !corrects) {
    return NoOutputError(given, outputs);
  }
  if (given.outcome() == kAbandoned && measures) {
    return InvalidArgument(
        "outcome \"abandoned\" means never run, but the result has readings; leave out one or the "
        "other");
  }
  return absl::OkStatus();
}

// Whether the trial has, or once had, this result.
bool WasTold(const v1::Trial& trial, const v1::Result& told) {
  const auto says = [&](const v1::Result& result) { return Equal(Overlay(result, told), result); };
  return says(trial.result()) ||
         std::ranges::any_of(trial.history(),
                             [&](const v1::Amendment& change) { return says(change.previous()); });
}

bool HasOutcome(const v1::Trial& trial) {
  return trial.state() != campaign::kPending && trial.state() != campaign::kExpired;
}

}  // namespace

absl::StatusOr<campaign::Values> CheckBeside(const Draft& draft, const v1::Trial& trial,
                                             const campaign::Values& given) {
  const auto is_own = [&](const v1::Value& value) {
    const v1::Value* used = UsedSetting(draft.definition(), trial, value.name());
    const v1::Value* planned = FindNamed(trial.parameters(), value.name());
    const bool dropped = planned != nullptr && std::isfinite(value.number()) &&
                         planned->text().empty() == value.text().empty() &&
                         FindNamed(draft.definition().parameters(), value.name()) == nullptr;
    return dropped || (used != nullptr && Equal(*used, value)) ||
           (planned != nullptr && Equal(*planned, value));
  };
  campaign::Values own;
  campaign::Values others;
  for (const v1::Value& value : given) {
    *(is_own(value) && FindNamed(own, value.name()) == nullptr ? own : others).Add() = value;
  }
  ASSIGN_OR_RETURN(others, campaign::CheckSettings(draft.problem(), others, /*complete=*/false));
  for (const v1::Value& value : others) {
    if (FindNamed(own, value.name()) != nullptr) {
      return InvalidArgument("%s is given twice; give it once", Quoted(value.name()));
    }
  }
  own.MergeFrom(others);
  return own;
}

absl::StatusOr<v1::Result> Clean(const Draft& draft, int trial_id, const v1::Result& given) {
  const campaign::Problem& problem = draft.problem();
  if (given.ByteSizeLong() > kMostResultBytes ||
      given.readings_size() + given.labels_size() + given.actual_size() > kMostResultEntries) {
    return InvalidArgument("a result may have %d entries and %d bytes; keep raw data elsewhere",
                           kMostResultEntries, kMostResultBytes);
  }
  v1::Result result;
  if (!LooseName(given.outcome()).empty()) {
    const std::string* outcome = MatchName(given.outcome(), kOutcomes);
    if (outcome == nullptr) {
      return InvalidArgument("outcome %s is not known; use one of %s", Quoted(given.outcome()),
                             absl::StrJoin(kOutcomes, ", "));
    }
    result.set_outcome(*outcome);
  }
  const std::vector<std::string> outputs = campaign::OutputNames(problem);
  for (const v1::Reading& reading : given.readings()) {
    if (!reading.name().empty()) {
      ASSIGN_OR_RETURN(*result.add_readings(), CleanReading(problem, reading, outputs));
    }
  }
  if (!given.actual().empty()) {
    const v1::Trial* trial = &v1::Trial::default_instance();
    if (trial_id != 0) {
      ASSIGN_OR_RETURN(trial, draft.Find(trial_id));
    }
    const auto actual = CheckBeside(draft, *trial, given.actual());
    RETURN_IF_ERROR(Within("actual", actual.status()));
    *result.mutable_actual() = *actual;
  }
  for (const v1::Label& label : given.labels()) {
    if (!label.name().empty() && !label.text().empty()) {
      SetNamed(label, *result.mutable_labels());
    }
  }
  return result;
}

bool HasAnyOutput(const v1::Result& result, const std::vector<std::string>& outputs) {
  return std::ranges::any_of(outputs, [&](const std::string& output) {
    return FindNamed(result.readings(), output) != nullptr;
  });
}

bool HasResult(const v1::Result& result, const std::vector<std::string>& outputs) {
  return HasAnyOutput(result, outputs) ||
         (!result.outcome().empty() && result.outcome() != campaign::kMeasured);
}

absl::Status NoOutputError(const v1::Result& result, const std::vector<std::string>& outputs) {
  if (result.readings().empty()) {
    return InvalidArgument(
        "the result is blank; give a reading named %s, or the outcome \"infeasible\", \"fault\" "
        "or \"abandoned\"",
        Quoted(outputs.front()));
  }
  const std::string& name = result.readings(0).name();
  return InvalidArgument("reading %s is not an output of this campaign%s", Quoted(name),
                         DidYouMean(name, outputs));
}

bool IsOpen(const v1::Trial& trial) { return !HasOutcome(trial) || trial.state() == kAbandoned; }

absl::StatusOr<const v1::Trial*> Revise(Draft& draft, const v1::Trial& trial,
                                        const std::string& state, v1::Result result,
                                        const std::string& reason) {
  if (state == trial.state() && Equal(result, trial.result())) {
    return &trial;
  }
  v1::Trial revised = trial;
  if (HasOutcome(trial)) {
    v1::Amendment& amendment = *revised.add_history();
    amendment.set_at(draft.now());
    amendment.set_reason(reason);
    amendment.set_previous_state(trial.state());
    *amendment.mutable_previous() = trial.result();
  }
  if (IsOpen(trial) && state != trial.state()) {
    revised.set_closed_at(draft.now());
  }
  revised.set_state(state);
  *revised.mutable_result() = std::move(result);
  return draft.Put(std::move(revised));
}

absl::StatusOr<const v1::Trial*> TellTrial(Draft& draft, const v1::TellRequest& request) {
  ASSIGN_OR_RETURN(const v1::Trial* trial, draft.Find(request.trial_id()));
  ASSIGN_OR_RETURN(v1::Result told, Clean(draft, trial->id(), request.result()));
  if (told.outcome().empty()) {
    told.set_outcome(kMeasured);
  }
  RETURN_IF_ERROR(CheckOutcome(draft.problem(), told, v1::Result()));
  if (WasTold(*trial, told)) {
    return trial;
  }
  if (!IsOpen(*trial)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "trial %d is already closed as %s, with another result; use Amend to change it",
        trial->id(), trial->state()));
  }
  return Revise(draft, *trial, told.outcome(), Overlay(trial->result(), told), "a late result");
}

absl::StatusOr<const v1::Trial*> AmendTrial(Draft& draft, const v1::AmendRequest& request) {
  ASSIGN_OR_RETURN(const v1::Trial* trial, draft.Find(request.trial_id()));
  if (!HasOutcome(*trial)) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "trial %d is %s, and has no result to amend; use Tell", trial->id(), trial->state()));
  }
  ASSIGN_OR_RETURN(v1::Result change, Clean(draft, trial->id(), request.result()));
  const bool blank = Equal(change, v1::Result());
  if (request.retract() && !blank) {
    return InvalidArgument("retract is set and a result is given; leave out one or the other");
  }
  v1::Result base = trial->result();
  if (request.retract()) {
    base.clear_outcome();
    base.clear_readings();
    return Revise(draft, *trial, campaign::kRetracted, std::move(base), request.reason());
  }
  if (blank) {
    return InvalidArgument("the result is blank; give the corrected result, or set retract");
  }
  if (change.outcome().empty()) {
    change.set_outcome(change.readings().empty() && !base.outcome().empty() ? base.outcome()
                                                                            : kMeasured);
  }
  if (change.outcome() != base.outcome() && change.outcome() != kMeasured) {
    base.clear_readings();
  }
  RETURN_IF_ERROR(CheckOutcome(draft.problem(), change, base));
  return Revise(draft, *trial, change.outcome(), Overlay(std::move(base), change),
                request.reason());
}

absl::Status CheckState(const std::string& state) {
  std::vector<std::string> states = {campaign::kPending, campaign::kExpired, campaign::kRetracted};
  states.insert(states.end(), kOutcomes.begin(), kOutcomes.end());
  if (state.empty() || std::ranges::find(states, state) != states.end()) {
    return absl::OkStatus();
  }
  return InvalidArgument("state %s is not known; use one of %s", Quoted(state),
                         absl::StrJoin(states, ", "));
}

}  // namespace leadline::server
