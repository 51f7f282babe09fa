#include "server/campaigns/sheet_writer.h"

#include <cmath>

#include "core/base/status.h"
#include "core/data/csv_writer.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/sheet_headers.h"

namespace leadline::server {
namespace {

using Trials = std::vector<const v1::Trial*>;

std::vector<Role> ColumnsFor(const campaign::Problem& problem, const Trials& trials) {
  std::vector<Role> columns = {{Role::kTrialId}, {Role::kCampaign}};
  for (const v1::Parameter& parameter : campaign::ResolvedDefinition(problem).parameters()) {
    columns.push_back({Role::kParameter, parameter.name()});
  }
  std::vector<std::string> outputs = campaign::OutputNames(problem);
  std::set<Role> used;
  for (const std::string& output : outputs) {
    used.insert({Role::kReading, output});
  }
  for (const v1::Trial* trial : trials) {
    std::map<std::string, int> replicates;
    for (const v1::Reading& reading : trial->result().readings()) {
      const int replicate = ++replicates[reading.name()];
      if (used.insert({Role::kReading, reading.name(), replicate}).second && replicate == 1) {
        outputs.push_back(reading.name());
      }
      if (reading.error() > 0) {
        used.insert({Role::kError, reading.name(), replicate});
      }
    }
    for (const v1::Label& label : trial->result().labels()) {
      used.insert({Role::kLabel, label.name()});
    }
  }
  for (const std::string& output : outputs) {
    for (int replicate = 1; used.contains({Role::kReading, output, replicate}); ++replicate) {
      columns.push_back({Role::kReading, output, replicate});
      if (used.contains({Role::kError, output, replicate})) {
        columns.push_back({Role::kError, output, replicate});
      }
    }
  }
  columns.push_back({Role::kOutcome});
  columns.insert(columns.end(), used.lower_bound({Role::kLabel}), used.end());
  if (std::ranges::none_of(columns,
                           [](const Role& role) { return LooseName(role.name) == "notes"; })) {
    columns.push_back({Role::kLabel, "notes"});
  }
  return columns;
}

double NumberIn(const v1::Trial& trial, const Role& role) {
  int replicate = 0;
  for (const v1::Reading& reading : trial.result().readings()) {
    if (reading.name() == role.name && ++replicate == role.replicate) {
      return role.kind == Role::kReading ? reading.value()
             : reading.error() > 0       ? reading.error()
                                         : NAN;
    }
  }
  return NAN;
}

void WriteCell(const std::string& name, const v1::CampaignDefinition& definition,
               const v1::Trial& trial, const Role& role, CsvWriter& writer) {
  if (role.kind == Role::kTrialId) {
    writer.Text(std::to_string(trial.id()));
  } else if (role.kind == Role::kCampaign) {
    writer.Text(name);
  } else if (role.kind == Role::kOutcome) {
    writer.Text(trial.state());
  } else if (role.kind == Role::kLabel) {
    const v1::Label* label = FindNamed(trial.result().labels(), role.name);
    writer.Text(label != nullptr ? label->text() : "");
  } else if (role.kind != Role::kParameter) {
    writer.Number(NumberIn(trial, role));
  } else if (const v1::Value* value = UsedSetting(definition, trial, role.name);
             value != nullptr && !value->text().empty()) {
    writer.Text(value->text());
  } else {
    writer.Number(value != nullptr ? value->number() : NAN);
  }
}

}  // namespace

absl::StatusOr<v1::ExportTrialsResponse> WriteSheet(const campaign::Snapshot& snapshot,
                                                    const v1::ExportTrialsRequest& request) {
  const std::string& mark = request.decimal_mark();
  if (!mark.empty() && mark != "." && mark != ",") {
    return InvalidArgument("decimal_mark is %s; give \".\" or \",\"", Quoted(mark));
  }
  Trials trials;
  for (const auto& trial : snapshot.trials) {
    if (request.state().empty() || trial->state() == request.state()) {
      trials.push_back(trial.get());
    }
  }
  const Headers headers(snapshot);
  std::vector<Role> columns = ColumnsFor(*snapshot.problem, trials);
  std::erase_if(columns, [&](const Role& role) { return headers.Write(role).empty(); });
  if (columns.size() * trials.size() > kMostSheetCells) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the sheet would pass %d cells; export one state, or use ListTrials", kMostSheetCells));
  }

  CsvWriter writer({.decimal_comma = mark == ",", .byte_order_mark = true});
  for (const Role& role : columns) {
    writer.Text(headers.Write(role));
  }
  writer.EndRow();
  for (const v1::Trial* trial : trials) {
    for (const Role& role : columns) {
      WriteCell(request.campaign(), campaign::ResolvedDefinition(*snapshot.problem), *trial, role,
                writer);
    }
    writer.EndRow();
  }
  v1::ExportTrialsResponse response;
  response.set_content(std::move(writer).Finish());
  response.set_trials(static_cast<int>(trials.size()));
  return response;
}

}  // namespace leadline::server
