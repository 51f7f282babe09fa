#include "server/campaigns/sheet_results.h"

#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/words.h"
#include "core/data/cell.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/matching.h"

namespace leadline::server {
namespace {

// A number that would not survive as one: it has a leading zero, or too many digits.
bool LooksLikeCode(const std::string& text) {
  constexpr size_t kLongCode = 12;
  return text.find_first_not_of("0123456789") == std::string::npos &&
         ((text.size() > 1 && text[0] == '0') || text.size() >= kLongCode);
}

bool HoldsReadings(CsvFile& file, const Column& column) {
  static const std::set<std::string> kFreeText = {"comment", "comments", "note", "notes",
                                                  "remarks"};
  return !NamesAnIdentifier(column.name) && !kFreeText.contains(LooseName(column.name)) &&
         std::ranges::none_of(column.levels, LooksLikeCode) && file.Numbers(column).ok();
}

bool WasRetracted(const v1::Trial& trial) {
  return trial.state() == campaign::kRetracted ||
         std::ranges::count(trial.history(), campaign::kRetracted, &v1::Amendment::previous_state) >
             0;
}

class Reader {
 public:
  Reader(const Draft& draft, CsvFile& file)
      : draft_(draft), file_(file), rows_(file.table.rows()) {}

  absl::StatusOr<std::vector<IncomingRow>> Read() && {
    ASSIGN_OR_RETURN(std::vector<Role> roles, Headers(draft_.TakeSnapshot()).Assign(file_));
    PlaceColumns(roles);
    RETURN_IF_ERROR(CheckColumns(roles));
    std::vector<campaign::Values*> settings;
    for (size_t row = 0; row < rows_.size(); ++row) {
      rows_[row].where = absl::StrFormat("line %d", file_.lines[row]);
      settings.push_back(rows_[row].row.mutable_parameters());
    }
    RETURN_IF_ERROR(ReadSettings(file_, roles, draft_.definition(), settings));
    // In order of kind, so that ids come first, and replicates in order of number.
    for (const auto& [role, column] : columns_) {
      RETURN_IF_ERROR(ReadColumn(role, *column));
    }
    RETURN_IF_ERROR(CheckNoRetraction());
    RETURN_IF_ERROR(CheckSettingsAreOurs());
    return std::move(rows_);
  }

 private:
  void PlaceColumns(std::vector<Role>& roles) {
    std::vector<std::string> unknown;
    for (size_t i = 0; i < roles.size(); ++i) {
      const Column& column = file_.table.columns()[i];
      if (roles[i].kind == Role::kUnknown) {
        roles[i] = {HoldsReadings(file_, column) ? Role::kReading : Role::kLabel, column.name};
        if (!column.levels.empty()) {
          unknown.push_back(column.name);
        }
      }
      columns_.emplace(roles[i], &column);
    }
    if (!unknown.empty()) {
      file_.notes.push_back("these columns are kept with the trials, but not modelled: " +
                            QuotedList(unknown));
    }
  }

  [[nodiscard]] absl::Status CheckColumns(const std::vector<Role>& roles) const {
    const std::vector<std::string> outputs = campaign::OutputNames(draft_.problem());
    const auto is_output = [&](const Role& role) {
      return role.kind == Role::kReading && std::ranges::find(outputs, role.name) != outputs.end();
    };
    // A sheet of outcomes or barcodes is fine, but not one whose results have a misspelt header.
    const bool has_readings = std::ranges::count(roles, Role::kReading, &Role::kind) > 0;
    if (std::ranges::none_of(roles, is_output) &&
        (has_readings ||
         !(columns_.contains({Role::kOutcome}) || columns_.contains({Role::kTrialId})))) {
      return NoColumn(file_, outputs.front());
    }
    return columns_.contains({Role::kTrialId})
               ? absl::OkStatus()
               : CheckEveryParameter(file_, roles, draft_.definition());
  }

  [[nodiscard]] absl::Status Fault(size_t row, const Column& column,
                                   const std::string& problem) const {
    return InvalidArgument("line %d, column %s: %s %s", file_.lines[row], Quoted(column.name),
                           Quoted(column.text(row)), problem);
  }

  absl::Status ReadColumn(const Role& role, const Column& column) {
    switch (role.kind) {
      case Role::kTrialId:
        return ReadIds(column);
      case Role::kCampaign:
        return ReadCampaign(column);
      case Role::kOutcome:
        ReadOutcomes(column);
        break;
      case Role::kReading:
        return ReadReadings(role, column);
      case Role::kLabel:
        for (size_t row = 0; row < rows_.size(); ++row) {
          AddLabel(row, role.name, column);
        }
        break;
      default:
        break;
    }
    return absl::OkStatus();
  }

  absl::Status ReadIds(const Column& column) {
    ASSIGN_OR_RETURN(const Column ids, file_.Numbers(column));
    for (size_t row = 0; row < rows_.size(); ++row) {
      const double id = ids.numbers[row];
      if (std::isnan(id)) {
        continue;
      }
      if (id != std::floor(id) || id < 1 || id > draft_.head().trials()) {
        return Fault(row, column,
                     absl::StrFormat("is not a trial of campaign %s; for an experiment that it did "
                                     "not suggest, leave the cell blank or rename the column",
                                     Quoted(draft_.name())));
      }
      rows_[row].row.set_trial_id(static_cast<int>(id));
    }
    return absl::OkStatus();
  }

  absl::Status ReadCampaign(const Column& column) {
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (column.text(row).empty() || SameText(std::string(column.text(row)), draft_.name())) {
        continue;
      }
      if (rows_[row].row.trial_id() != 0) {
        return Fault(row, column,
                     absl::StrFormat("is not this campaign, %s; to take another campaign's rows as "
                                     "earlier results, delete their trial_id column",
                                     Quoted(draft_.name())));
      }
      AddLabel(row, column.name, column);
    }
    return absl::OkStatus();
  }

  // Export writes each trial's state here, and not every state is an outcome.
  void ReadOutcomes(const Column& column) {
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string word(column.text(row));
      if (!IsGapAmongLabels(word) &&
          !MatchName(word, {campaign::kPending, campaign::kExpired, campaign::kRetracted})) {
        rows_[row].row.mutable_result()->set_outcome(word);
      }
    }
  }

  absl::Status ReadReadings(const Role& role, const Column& column) {
    ASSIGN_OR_RETURN(const Column values, file_.Numbers(column));
    Column errors = {.numbers = std::vector<double>(rows_.size(), NAN)};
    if (const auto bars = columns_.find({Role::kError, role.name, role.replicate});
        bars != columns_.end()) {
      ASSIGN_OR_RETURN(errors, file_.Numbers(*bars->second));
    }
    for (size_t row = 0; row < rows_.size(); ++row) {
      const bool filled = !std::isnan(values.numbers[row]);
      rows_[row].filled[role.name].push_back(filled);
      if (filled) {
        v1::Reading& reading = *rows_[row].row.mutable_result()->add_readings();
        reading.set_name(role.name);
        reading.set_value(values.numbers[row]);
        reading.set_error(std::isnan(errors.numbers[row]) ? 0 : errors.numbers[row]);
      }
    }
    return absl::OkStatus();
  }

  void AddLabel(size_t row, const std::string& name, const Column& column) {
    if (!column.text(row).empty()) {
      v1::Label& label = *rows_[row].row.mutable_result()->add_labels();
      label.set_name(name);
      label.set_text(std::string(column.text(row)));
    }
  }

  // "retracted" is passed over as a state that Export wrote, so one that was typed must be refused.
  [[nodiscard]] absl::Status CheckNoRetraction() const {
    const auto outcomes = columns_.find({Role::kOutcome});
    for (size_t row = 0; row < rows_.size() && outcomes != columns_.end(); ++row) {
      if (LooseName(std::string(outcomes->second->text(row))) != campaign::kRetracted) {
        continue;
      }
      const v1::ResultRow& given = rows_[row].row;
      if (given.trial_id() != 0 ? !WasRetracted(draft_.trial(given.trial_id()))
                                : !given.result().readings().empty()) {
        return Fault(
            row, *outcomes->second,
            "cannot be set from a sheet; retract the trial, or write \"fault\" to keep its "
            "readings out of the model");
      }
    }
    return absl::OkStatus();
  }

  // Whether most of a row's settings are nothing like its trial's.
  [[nodiscard]] bool IsForeign(const v1::ResultRow& row) const {
    const v1::CampaignDefinition& definition = draft_.definition();
    const v1::Trial& trial = draft_.trial(row.trial_id());
    const auto far = std::ranges::count_if(row.parameters(), [&](const v1::Value& shown) {
      const v1::Parameter& parameter = *FindNamed(definition.parameters(), shown.name());
      const auto far_from = [&](const v1::Value* known) {
        return known != nullptr && FarApart(parameter, shown, *known);
      };
      return far_from(UsedSetting(definition, trial, shown.name())) &&
             far_from(PlannedSetting(definition, trial.parameters(), shown.name()));
    });
    return 2 * far > row.parameters_size();
  }

  // Catches a sheet from a campaign of the same name, or without the column that names one, and a
  // sheet in which only some columns were sorted.
  [[nodiscard]] absl::Status CheckSettingsAreOurs() const {
    std::vector<const IncomingRow*> foreign;
    size_t with_ids = 0;
    for (const IncomingRow& row : rows_) {
      with_ids += row.row.trial_id() != 0 ? 1 : 0;
      if (row.row.trial_id() != 0 && IsForeign(row.row)) {
        foreign.push_back(&row);
      }
    }
    const size_t least = columns_.contains({Role::kCampaign}) ? 3 : 1;
    if (foreign.size() < least || 2 * foreign.size() <= with_ids) {
      return absl::OkStatus();
    }
    return InvalidArgument(
        "%s: the settings are far from those of trial %d, as on %d of %d rows, so the sheet seems "
        "to be from another campaign or partly sorted; to take its rows as new experiments, delete "
        "the trial_id column",
        foreign[0]->where, foreign[0]->row.trial_id(), foreign.size(), with_ids);
  }

  const Draft& draft_;
  CsvFile& file_;
  std::vector<IncomingRow> rows_;
  std::map<Role, const Column*> columns_;
};

}  // namespace

absl::StatusOr<std::vector<IncomingRow>> SheetRows(const Draft& draft, CsvFile& file) {
  if (file.table.rows() > kMostTrials) {
    return InvalidArgument("the sheet has %d rows, and a campaign holds at most %d trials",
                           file.table.rows(), kMostTrials);
  }
  if (file.table.rows() == 0) {
    file.notes.emplace_back("the sheet has no rows below its header");
  }
  return Reader(draft, file).Read();
}

}  // namespace leadline::server
