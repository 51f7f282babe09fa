#include "server/campaigns/add.h"

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/campaign/words.h"
#include "server/campaigns/entries.h"
#include "server/campaigns/known_rows.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/matching.h"
#include "server/campaigns/merge.h"
#include "server/campaigns/results.h"

namespace leadline::server {
namespace {

absl::Status CleanRow(const Draft& draft, const std::vector<std::string>& outputs,
                      v1::ResultRow& row) {
  ASSIGN_OR_RETURN(*row.mutable_result(), Clean(draft, row.trial_id(), row.result()));
  if (row.trial_id() != 0) {
    ASSIGN_OR_RETURN(const v1::Trial* trial, draft.Find(row.trial_id()));
    ASSIGN_OR_RETURN(*row.mutable_parameters(), CheckBeside(draft, *trial, row.parameters()));
  } else if (HasResult(row.result(), outputs)) {
    ASSIGN_OR_RETURN(*row.mutable_parameters(),
                     campaign::CheckSettings(draft.problem(), row.parameters(), /*complete=*/true));
  }
  return absl::OkStatus();
}

// A trial's row may be repeated, to hold replicates.
absl::Status JoinReplicate(const IncomingRow& later, IncomingRow& first) {
  if (!later.row.parameters().empty() && !Equal(later.row.parameters(), first.row.parameters())) {
    return InvalidArgument("%s and %s both have trial_id %d, with different settings; correct one",
                           first.where, later.where, first.row.trial_id());
  }
  v1::Result& result = *first.row.mutable_result();
  const v1::Result& more = later.row.result();
  if (!result.outcome().empty() && !more.outcome().empty() && result.outcome() != more.outcome()) {
    return InvalidArgument("%s and %s both have trial_id %d, with different outcomes; correct one",
                           first.where, later.where, first.row.trial_id());
  }
  result.MergeFrom(more);
  if (result.readings_size() + result.labels_size() > kMostResultEntries) {
    return InvalidArgument(
        "%s: trial %d has more than %d readings and labels; keep raw data elsewhere", later.where,
        first.row.trial_id(), kMostResultEntries);
  }
  for (const auto& [output, filled] : later.filled) {
    first.filled[output].insert(first.filled[output].end(), filled.begin(), filled.end());
  }
  return absl::OkStatus();
}

// Leaves one row for each trial id, and the rows without an id that have a result.
absl::StatusOr<std::vector<IncomingRow>> CleanRows(const Draft& draft,
                                                   std::vector<IncomingRow> rows,
                                                   v1::AddResultsResponse& response) {
  const std::vector<std::string> outputs = campaign::OutputNames(draft.problem());
  std::vector<IncomingRow> kept;
  kept.reserve(rows.size());
  std::map<int, size_t> places;
  for (IncomingRow& row : rows) {
    RETURN_IF_ERROR(Within(row.where, CleanRow(draft, outputs, row.row)));
    const int id = row.row.trial_id();
    if (id == 0 && !HasResult(row.row.result(), outputs)) {
      response.set_blank(response.blank() + 1);
    } else if (id == 0 || places.emplace(id, kept.size()).second) {
      kept.push_back(std::move(row));
    } else {
      RETURN_IF_ERROR(JoinReplicate(row, kept[places[id]]));
    }
  }
  return kept;
}

absl::Status AddTrial(Draft& draft, v1::ResultRow row, v1::AddResultsResponse& response) {
  v1::Trial trial;
  trial.set_strategy(campaign::kAdded);
  trial.set_closed_at(draft.now());
  trial.mutable_parameters()->Swap(row.mutable_parameters());
  trial.mutable_result()->Swap(row.mutable_result());
  if (trial.result().outcome().empty()) {
    trial.mutable_result()->set_outcome(campaign::kMeasured);
  }
  trial.set_state(trial.result().outcome());
  response.set_added(response.added() + 1);
  return draft.Put(std::move(trial)).status();
}

absl::Status UpdateTrial(Draft& draft, const v1::Trial& trial, const IncomingRow& row,
                         v1::AddResultsResponse& response) {
  v1::Result merged = Merged(draft.problem(), trial, row).result;
  const std::string state = merged.outcome().empty() ? trial.state() : merged.outcome();
  if (merged.outcome().empty() && IsOpen(trial)) {
    response.set_blank(response.blank() + 1);
  } else if (Equal(merged, trial.result())) {
    response.set_unchanged(response.unchanged() + 1);
  } else if (IsOpen(trial) && state != trial.state()) {
    response.set_told(response.told() + 1);
  } else {
    response.set_amended(response.amended() + 1);
  }
  return Revise(draft, trial, state, std::move(merged), kChangedByAdd).status();
}

// A row without an id only ever fills gaps in its trial: it may be older than the trial's changes.
absl::Status FillTrial(Draft& draft, const v1::Trial& trial, IncomingRow row,
                       v1::AddResultsResponse& response) {
  row.row.clear_parameters();
  v1::Result& given = *row.row.mutable_result();
  if (!trial.history().empty()) {
    given.clear_outcome();
    given.clear_actual();
    EraseIf(*given.mutable_readings(), [&](const v1::Reading& reading) {
      return FindNamed(trial.history(0).previous().readings(), reading.name()) != nullptr;
    });
  }
  return UpdateTrial(draft, trial, row, response);
}

// For a file that was added before, and has gained or changed rows since.
void NoteRecognised(const Draft& draft, const std::vector<IncomingRow>& rows,
                    const std::vector<int>& known, v1::AddResultsResponse& response) {
  const auto recognised = std::ranges::count_if(known, [](int id) { return id != 0; });
  const auto with_ids =
      std::ranges::count_if(rows, [](const IncomingRow& row) { return row.row.trial_id() != 0; });
  if (recognised == 0 || recognised + with_ids == std::ssize(rows)) {
    return;
  }
  response.add_notes(absl::StrFormat(
      "%d of the rows match trials that the campaign has, and were not added again; set "
      "repeats_are_new if they are new experiments",
      recognised));
  if (const std::optional<Correction> likely = FindLikelyCorrection(draft, rows, known)) {
    response.add_notes(absl::StrFormat(
        "%s has the settings of trial %d and another result, and was added as a replicate; if it "
        "is a correction, retract trial %d",
        rows[likely->row].where, likely->trial_id, likely->trial_id));
  }
}

// An exported "fault" is easily left standing beside the result of a second attempt.
void NoteUnusedReadings(const Draft& draft, const std::vector<IncomingRow>& rows,
                        v1::AddResultsResponse& response) {
  const std::vector<std::string> outputs = campaign::OutputNames(draft.problem());
  const auto unused = std::ranges::find_if(rows, [&](const IncomingRow& row) {
    const v1::Result& result = row.row.result();
    return (result.outcome() == campaign::kFault || result.outcome() == campaign::kInfeasible) &&
           HasAnyOutput(result, outputs);
  });
  if (unused != rows.end()) {
    response.add_notes(absl::StrFormat(
        "%s has the outcome %s, so its readings are kept but not modelled; if they are good, make "
        "the outcome \"measured\"",
        unused->where, Quoted(unused->row.result().outcome())));
  }
}

// Whether the merge takes a trial's outcome and readings back to what they once were.
bool Reverts(const v1::Trial& trial, const v1::Result& merged) {
  const auto same = [&](const v1::Result& other) {
    return merged.outcome() == other.outcome() && Equal(merged.readings(), other.readings());
  };
  return !same(trial.result()) &&
         std::ranges::any_of(trial.history(),
                             [&](const v1::Amendment& change) { return same(change.previous()); });
}

// A sheet does not say when it was exported, so either guess at an old value may be the wrong one.
void NoteOldValues(const Draft& draft, const std::vector<IncomingRow>& rows,
                   v1::AddResultsResponse& response) {
  std::vector<std::string> kept;
  std::vector<std::string> reverted;
  for (const IncomingRow& row : rows) {
    if (row.row.trial_id() == 0 || IsOpen(draft.trial(row.row.trial_id()))) {
      continue;
    }
    const v1::Trial& trial = draft.trial(row.row.trial_id());
    const Merge merge = Merged(draft.problem(), trial, row);
    if (!merge.outdated.empty()) {
      kept.push_back(absl::StrFormat("%s has an earlier value of %s, and trial %d keeps its own",
                                     row.where, QuotedList(merge.outdated), trial.id()));
    }
    if (Reverts(trial, merge.result)) {
      reverted.push_back(absl::StrFormat("%s takes trial %d back to a result that it had before",
                                         row.where, trial.id()));
    }
  }
  const auto note = [&](const std::vector<std::string>& cases, const char* advice) {
    if (!cases.empty()) {
      response.add_notes(absl::StrFormat(
          "%s%s; %s", cases[0],
          cases.size() > 1 ? absl::StrFormat(" (%d rows are like this)", cases.size()) : "",
          advice));
    }
  };
  note(kept, "if the row is right, amend the trial");
  note(reverted, "if this sheet is an old one, add the newer one again");
}

}  // namespace

absl::StatusOr<v1::AddResultsResponse> AddRows(Draft& draft, std::vector<IncomingRow> rows,
                                               bool repeats_are_new) {
  v1::AddResultsResponse response;
  ASSIGN_OR_RETURN(rows, CleanRows(draft, std::move(rows), response));
  const std::vector<int> known =
      repeats_are_new ? std::vector<int>(rows.size()) : FindKnownRows(draft, rows);
  NoteRecognised(draft, rows, known, response);
  NoteUnusedReadings(draft, rows, response);
  NoteOldValues(draft, rows, response);
  for (size_t i = 0; i < rows.size(); ++i) {
    IncomingRow row = std::move(rows[i]);
    const std::string where = row.where;
    const int id = row.row.trial_id();
    RETURN_IF_ERROR(Within(
        where, id != 0         ? UpdateTrial(draft, draft.trial(id), row, response)
               : known[i] != 0 ? FillTrial(draft, draft.trial(known[i]), std::move(row), response)
                               : AddTrial(draft, std::move(row.row), response)));
  }
  return response;
}

}  // namespace leadline::server
