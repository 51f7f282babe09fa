#include "server/campaigns/adopt.h"

#include <cmath>
#include <map>
#include <set>

#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/inputs.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/matching.h"
#include "server/campaigns/sheet_headers.h"

namespace leadline::server {
namespace {

std::set<std::string> NamesOf(const campaign::Problem& problem) {
  const std::vector<std::string> outputs = campaign::OutputNames(problem);
  std::set<std::string> names(outputs.begin(), outputs.end());
  for (const v1::Parameter& parameter : campaign::ResolvedDefinition(problem).parameters()) {
    names.insert(parameter.name());
  }
  return names;
}

std::set<std::string> NamesInTrials(const Draft& draft) {
  std::set<std::string> names;
  const auto collect = [&](const auto& entries) {
    for (const auto& entry : entries) {
      names.insert(entry.name());
    }
  };
  for (int id = 1; id <= draft.head().trials(); ++id) {
    collect(draft.trial(id).parameters());
    collect(draft.trial(id).result().readings());
    collect(draft.trial(id).result().labels());
  }
  return names;
}

// What names in the trials stand for. One that rivals another, as "tar (%)" does "tar (mg)", stands
// for nothing.
std::map<std::string, Role> NewRoles(const campaign::Problem& before, const Draft& draft) {
  const std::set<std::string> old_names = NamesOf(before);
  const Headers headers(draft.definition(), campaign::OutputNames(draft.problem()));
  std::map<Role, std::vector<std::string>> claims;
  for (const std::string& name : NamesInTrials(draft)) {
    const Role role = headers.RoleOf(name);
    if ((role.kind == Role::kParameter || role.kind == Role::kReading ||
         role.kind == Role::kError) &&
        !old_names.contains(role.name)) {
      claims[role].push_back(name);
    }
  }
  std::map<std::string, Role> roles;
  for (const auto& [role, names] : claims) {
    if (const std::string* name = names.size() == 1 ? names.data() : MatchName(role.name, names)) {
      roles[*name] = role;
    }
  }
  return roles;
}

// One word such as "<LOD" makes labels of a whole column that rides along, numbers and all.
std::optional<double> NumberIn(const std::string& label) {
  if (const std::optional<double> plain = PlainNumber(label, '.')) {
    return plain;
  }
  const NumberReading read = NumberReading::Of(label);
  if (read.with_point && read.with_comma && *read.with_point != *read.with_comma) {
    return std::nullopt;
  }
  return read.with_point ? read.with_point : read.with_comma;
}

class Adopter {
 public:
  Adopter(const campaign::Problem& before, const Draft& draft)
      : draft_(draft), roles_(NewRoles(before, draft)) {}

  void Adopt(v1::Trial& trial) {
    Respell(*trial.mutable_parameters());
    Respell(*trial.mutable_result());
    for (v1::Amendment& change : *trial.mutable_history()) {
      Respell(*change.mutable_previous());
    }
    EraseIf(*trial.mutable_result()->mutable_readings(), [&](const v1::Reading& reading) {
      return TakeAsSetting(reading.name(), NumberText(reading.value()), trial);
    });
    EraseIf(*trial.mutable_result()->mutable_labels(), [&](const v1::Label& label) {
      return TakeAsSetting(label.name(), label.text(), trial);
    });
  }

 private:
  [[nodiscard]] const std::string* NewName(const std::string& name, Role::Kind kind) const {
    const auto found = roles_.find(name);
    return found != roles_.end() && found->second.kind == kind ? &found->second.name : nullptr;
  }

  // The level in the definition's spelling, if it has one.
  void RespellLevel(v1::Value& value) {
    const auto [entry, fresh] = levels_.try_emplace({value.name(), value.text()}, value.text());
    if (fresh) {
      const auto checked =
          campaign::CheckSettings(draft_.problem(), {&value, &value + 1}, /*complete=*/false);
      entry->second = checked.ok() ? checked->Get(0).text() : value.text();
    }
    value.set_text(entry->second);
  }

  void Respell(campaign::Values& settings) {
    for (v1::Value& value : settings) {
      if (const std::string* name = NewName(value.name(), Role::kParameter)) {
        value.set_name(*name);
      }
      if (!value.text().empty()) {
        RespellLevel(value);
      }
    }
  }

  void Respell(v1::Result& result) {
    Respell(*result.mutable_actual());
    EraseIf(*result.mutable_labels(), [&](const v1::Label& label) {
      const bool measures = NewName(label.name(), Role::kReading) != nullptr ||
                            NewName(label.name(), Role::kError) != nullptr;
      const std::optional<double> number = measures ? NumberIn(label.text()) : std::nullopt;
      if (!number || std::abs(*number) > kLargestToSquare) {
        return false;
      }
      v1::Reading& reading = *result.add_readings();
      reading.set_name(label.name());
      reading.set_value(*number);
      return true;
    });
    GatherReplicates(*result.mutable_readings());
  }

  // Makes "tar", "tar #2" and "tar sd" the replicates and error bars of a new output.
  void GatherReplicates(Entries<v1::Reading>& readings) const {
    std::multimap<Role, v1::Reading> gathered;
    EraseIf(readings, [&](const v1::Reading& reading) {
      if (NewName(reading.name(), Role::kReading) == nullptr) {
        return false;
      }
      gathered.emplace(roles_.at(reading.name()), reading);
      return true;
    });
    EraseIf(readings, [&](const v1::Reading& bar) {
      const std::string* name = NewName(bar.name(), Role::kError);
      if (name == nullptr || bar.value() < 0) {
        return false;
      }
      const Role role = {Role::kReading, *name, roles_.at(bar.name()).replicate};
      const auto owner = gathered.find(role);
      if (gathered.count(role) != 1 || owner->second.error() > 0) {
        return false;
      }
      owner->second.set_error(bar.value());
      return true;
    });
    for (auto& [role, reading] : gathered) {
      reading.set_name(role.name);
      *readings.Add() = std::move(reading);
    }
  }

  bool TakeAsSetting(const std::string& column, const std::string& cell, v1::Trial& trial) {
    const std::string* name = NewName(column, Role::kParameter);
    if (name == nullptr || FindNamed(trial.parameters(), *name) != nullptr) {
      return false;
    }
    v1::Value value;
    value.set_name(*name);
    if (!FindNamed(draft_.definition().parameters(), *name)->levels().empty()) {
      value.set_text(cell);
      RespellLevel(value);
    } else if (const std::optional<double> number = NumberIn(cell)) {
      value.set_number(*number);
    } else {
      return false;
    }
    *trial.add_parameters() = std::move(value);
    return true;
  }

  const Draft& draft_;
  const std::map<std::string, Role> roles_;
  // By parameter and level as a trial spells it.
  std::map<std::pair<std::string, std::string>, std::string> levels_;
};

}  // namespace

absl::Status AdoptCarried(const campaign::Problem& before, Draft& draft) {
  Adopter adopter(before, draft);
  for (int id = 1; id <= draft.head().trials(); ++id) {
    const v1::Trial& old = draft.trial(id);
    v1::Trial trial = old;
    adopter.Adopt(trial);
    if (!Equal(trial.parameters(), old.parameters()) || !Equal(trial.result(), old.result())) {
      RETURN_IF_ERROR(draft.Put(std::move(trial)).status());
    }
  }
  return absl::OkStatus();
}

}  // namespace leadline::server
