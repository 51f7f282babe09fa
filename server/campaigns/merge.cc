#include "server/campaigns/merge.h"

#include <set>

#include "core/campaign/words.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/matching.h"
#include "server/campaigns/results.h"

namespace leadline::server {
namespace {

using Readings = std::vector<v1::Reading>;

Readings Named(const v1::Result& result, const std::string& name) {
  Readings readings;
  std::ranges::copy_if(result.readings(), std::back_inserter(readings),
                       [&](const v1::Reading& reading) { return reading.name() == name; });
  return readings;
}

// A table with one cell for each output shows replicates as their mean.
bool IsMeanOf(const Readings& given, const Readings& replicates) {
  double mean = 0;
  for (const v1::Reading& reading : replicates) {
    mean += reading.value() / replicates.size();
  }
  return given.size() == 1 && replicates.size() > 1 && given[0].error() == 0 &&
         SameReading(given[0].value(), mean);
}

// Lays one output's replicates over those that a trial has. A value that is there already is no
// change, whichever column it is in. Any other replaces one that the row no longer shows, unless
// that one's own column is blank, and is otherwise a further replicate.
Readings MergeReplicates(Readings kept, const Readings& given, const std::vector<bool>& filled) {
  if (filled.size() <= 1 && IsMeanOf(given, kept)) {
    return kept;
  }
  std::vector<bool> taken(kept.size());
  const auto take = [&](const v1::Reading& reading, auto eligible) {
    for (size_t i = 0; i < taken.size(); ++i) {
      if (!taken[i] && eligible(i)) {
        taken[i] = true;
        if (!SameReading(reading.value(), kept[i].value())) {
          kept[i].set_value(reading.value());
        }
        if (reading.error() > 0 && !SameReading(reading.error(), kept[i].error())) {
          kept[i].set_error(reading.error());
        }
        return true;
      }
    }
    return false;
  };
  Readings changed;
  for (const v1::Reading& reading : given) {
    if (!take(reading, [&](size_t i) { return SameReading(reading.value(), kept[i].value()); })) {
      changed.push_back(reading);
    }
  }
  for (const v1::Reading& reading : changed) {
    if (!take(reading, [&](size_t i) { return i >= filled.size() || filled[i]; })) {
      kept.push_back(reading);
    }
  }
  return kept;
}

// `base` with the row's readings of one output.
v1::Result WithOutput(v1::Result base, const IncomingRow& row, const std::string& name) {
  const auto filled = row.filled.find(name);
  const Readings merged =
      MergeReplicates(Named(base, name), Named(row.row.result(), name),
                      filled == row.filled.end() ? std::vector<bool>() : filled->second);
  EraseIf(*base.mutable_readings(), [&](const v1::Reading& old) { return old.name() == name; });
  base.mutable_readings()->Add(merged.begin(), merged.end());
  return base;
}

// Whether `says` holds for a result that Amend has since replaced.
template <typename Says>
bool Corrected(const v1::Trial& trial, Says says) {
  return std::ranges::any_of(trial.history(), [&](const v1::Amendment& change) {
    return change.reason() != kChangedByAdd && says(change.previous());
  });
}

// The row's settings that are not those planned become `actual`.
void MergeSettings(const v1::CampaignDefinition& definition, const v1::Trial& trial,
                   const v1::ResultRow& row, Merge& merge) {
  v1::Result& merged = merge.result;
  const bool predates_outcome = !IsOpen(trial) && row.result().outcome() != trial.state();
  for (const v1::Parameter& parameter : definition.parameters()) {
    const v1::Value* stated = FindNamed(row.result().actual(), parameter.name());
    const v1::Value* shown = stated ? stated : FindNamed(row.parameters(), parameter.name());
    const v1::Value* planned = PlannedSetting(definition, trial.parameters(), parameter.name());
    const auto says = [&](const v1::Result& result) {
      const v1::Value* actual = FindNamed(result.actual(), parameter.name());
      const v1::Value* used = actual != nullptr ? actual : planned;
      return used != nullptr &&
             (stated ? Equal(*stated, *used) : SameSetting(parameter, *shown, *used));
    };
    if (shown == nullptr || says(merged)) {
      continue;
    }
    const bool as_planned = stated == nullptr && says(v1::Result());
    if (Corrected(trial, says) || (as_planned && predates_outcome)) {
      merge.outdated.push_back(parameter.name());
      continue;
    }
    EraseIf(*merged.mutable_actual(),
            [&](const v1::Value& value) { return value.name() == parameter.name(); });
    if (!says(merged)) {
      *merged.add_actual() = *shown;
    }
  }
}

}  // namespace

Merge Merged(const campaign::Problem& problem, const v1::Trial& trial, const IncomingRow& row) {
  const v1::Result& given = row.row.result();
  const std::vector<std::string> outputs = campaign::OutputNames(problem);
  Merge merge = {trial.result()};
  v1::Result& merged = merge.result;

  bool measures = false;
  std::set<std::string> seen;
  for (const v1::Reading& reading : given.readings()) {
    const auto says = [&](const v1::Result& result) {
      return Equal(WithOutput(result, row, reading.name()), result);
    };
    if (!seen.insert(reading.name()).second || says(merged)) {
      continue;
    }
    if (Corrected(trial, says)) {
      merge.outdated.push_back(reading.name());
    } else {
      merged = WithOutput(std::move(merged), row, reading.name());
      measures = measures || std::ranges::find(outputs, reading.name()) != outputs.end();
    }
  }

  // An exported "abandoned" may be left standing beside a result that came late.
  const auto same_outcome = [&](const v1::Result& old) { return old.outcome() == given.outcome(); };
  const bool stated = !given.outcome().empty() && given.outcome() != campaign::kMeasured &&
                      !(given.outcome() == campaign::kAbandoned && HasAnyOutput(merged, outputs)) &&
                      (same_outcome(merged) || !Corrected(trial, same_outcome));
  const bool reinstated = given.outcome() == campaign::kMeasured && HasAnyOutput(given, outputs) &&
                          HasAnyOutput(merged, outputs) && !Corrected(trial, same_outcome);
  if (stated) {
    merged.set_outcome(given.outcome());
  } else if (measures || reinstated) {
    merged.set_outcome(campaign::kMeasured);
  }

  MergeSettings(campaign::ResolvedDefinition(problem), trial, row.row, merge);
  for (const v1::Label& label : given.labels()) {
    const auto says = [&](const v1::Result& result) {
      const v1::Label* known = FindNamed(result.labels(), label.name());
      return known != nullptr && SameText(label.text(), known->text());
    };
    if (says(merged)) {
      continue;
    }
    if (Corrected(trial, says)) {
      merge.outdated.push_back(label.name());
    } else {
      SetNamed(label, *merged.mutable_labels());
    }
  }
  return merge;
}

}  // namespace leadline::server
