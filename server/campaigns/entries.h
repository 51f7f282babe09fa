// Lists of named entries: settings, readings, labels and parameters.
#pragma once

#include <algorithm>
#include <string>

#include "core/campaign/campaign.h"

namespace leadline::server {

template <typename Entry>
using Entries = google::protobuf::RepeatedPtrField<Entry>;

// The first entry of this name, or null.
template <typename Entry>
const Entry* FindNamed(const Entries<Entry>& entries, const std::string& name) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.name() == name; });
  return found == entries.end() ? nullptr : &*found;
}

// Replaces the entry of the same name, or appends.
template <typename Entry>
void SetNamed(const Entry& entry, Entries<Entry>& entries) {
  for (Entry& old : entries) {
    if (old.name() == entry.name()) {
      old = entry;
      return;
    }
  }
  *entries.Add() = entry;
}

template <typename Entry, typename Predicate>
void EraseIf(Entries<Entry>& entries, Predicate predicate) {
  entries.erase(std::remove_if(entries.begin(), entries.end(), predicate), entries.end());
}

inline bool Equal(const v1::Value& a, const v1::Value& b) {
  return a.name() == b.name() && a.number() == b.number() && a.text() == b.text();
}

inline bool Equal(const v1::Reading& a, const v1::Reading& b) {
  return a.name() == b.name() && a.value() == b.value() && a.error() == b.error();
}

inline bool Equal(const v1::Label& a, const v1::Label& b) {
  return a.name() == b.name() && a.text() == b.text();
}

// The same entries in any order.
template <typename Entry>
bool Equal(const Entries<Entry>& a, const Entries<Entry>& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end(),
                             [](const Entry& x, const Entry& y) { return Equal(x, y); });
}

inline bool Equal(const v1::Result& a, const v1::Result& b) {
  return a.outcome() == b.outcome() && Equal(a.readings(), b.readings()) &&
         Equal(a.actual(), b.actual()) && Equal(a.labels(), b.labels());
}

// The value that a parameter was given when the trial was suggested or added, or else its stated
// past value; null if there is neither.
inline const v1::Value* PlannedSetting(const v1::CampaignDefinition& definition,
                                       const campaign::Values& planned, const std::string& name) {
  const v1::Value* value = FindNamed(planned, name);
  return value != nullptr ? value : FindNamed(definition.past_values(), name);
}

// The value that a parameter really had in a trial, or null.
inline const v1::Value* UsedSetting(const v1::CampaignDefinition& definition,
                                    const v1::Trial& trial, const std::string& name) {
  const v1::Value* value = FindNamed(trial.result().actual(), name);
  return value != nullptr ? value : PlannedSetting(definition, trial.parameters(), name);
}

}  // namespace leadline::server
