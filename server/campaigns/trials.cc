// The calls that record results and read them back.
#include <malloc.h>

#include "absl/strings/numbers.h"
#include "server/campaigns/add.h"
#include "server/campaigns/campaigns.h"
#include "server/campaigns/limits.h"
#include "server/campaigns/results.h"
#include "server/campaigns/sheet_results.h"
#include "server/campaigns/sheet_writer.h"
#include "server/store/paging.h"

namespace leadline::server {
namespace {

absl::StatusOr<v1::TrialResponse> Respond(const absl::StatusOr<const v1::Trial*>& trial) {
  RETURN_IF_ERROR(trial.status());
  v1::TrialResponse response;
  *response.mutable_trial() = **trial;
  return response;
}

absl::StatusOr<std::vector<IncomingRow>> RequestRows(const Draft& draft,
                                                     const v1::AddResultsRequest& request) {
  const std::vector<std::string> outputs = campaign::OutputNames(draft.problem());
  std::vector<IncomingRow> rows;
  for (const v1::ResultRow& row : request.rows()) {
    std::string where = absl::StrFormat("rows[%d]", rows.size());
    const absl::StatusOr<v1::Result> result = Clean(draft, row.trial_id(), row.result());
    RETURN_IF_ERROR(Within(where, result.status()));
    if (!result->readings().empty() && !HasResult(*result, outputs)) {
      return Within(where, NoOutputError(*result, outputs));
    }
    rows.push_back({std::move(where), row});
  }
  return rows;
}

// The sheet's cells are let go before the rows become trials.
absl::StatusOr<std::vector<IncomingRow>> ReadRows(const Draft& draft, const v1::Sheet& sheet,
                                                  std::vector<std::string>& notes) {
  ASSIGN_OR_RETURN(CsvFile file, ReadSheet(sheet));
  ASSIGN_OR_RETURN(std::vector<IncomingRow> rows, SheetRows(draft, file));
  notes = std::move(file.notes);
  return rows;
}

}  // namespace

absl::StatusOr<v1::TrialResponse> Campaigns::Tell(const v1::TellRequest& request) {
  // An archived campaign still takes the result of an experiment that was under way.
  return Edit<v1::TrialResponse>(request.campaign(), Receipt("Campaign.Tell", request),
                                 [&](Draft& draft) -> absl::StatusOr<v1::TrialResponse> {
                                   RETURN_IF_ERROR(draft.CheckExists());
                                   return Respond(TellTrial(draft, request));
                                 });
}

absl::StatusOr<v1::TrialResponse> Campaigns::Amend(const v1::AmendRequest& request) {
  return Edit<v1::TrialResponse>(request.campaign(), Receipt("Campaign.Amend", request),
                                 [&](Draft& draft) -> absl::StatusOr<v1::TrialResponse> {
                                   RETURN_IF_ERROR(draft.CheckActive());
                                   return Respond(AmendTrial(draft, request));
                                 });
}

absl::StatusOr<v1::AddResultsResponse> Campaigns::Add(const v1::AddResultsRequest& request) {
  if (request.rows_size() > kMostTrials) {
    return InvalidArgument("rows has %d entries, and a campaign holds at most %d trials",
                           request.rows_size(), kMostTrials);
  }
  const bool has_sheet = !request.sheet().content().empty();
  if (has_sheet != request.rows().empty()) {
    return InvalidArgument(
        "%s; give one or the other",
        has_sheet ? "both rows and sheet are given" : "there are no rows and the sheet is empty");
  }
  size_t row_count = 0;
  const auto add = [&](Draft& draft) -> absl::StatusOr<v1::AddResultsResponse> {
    RETURN_IF_ERROR(draft.CheckActive());
    std::vector<std::string> notes;
    ASSIGN_OR_RETURN(std::vector<IncomingRow> rows, has_sheet
                                                        ? ReadRows(draft, request.sheet(), notes)
                                                        : RequestRows(draft, request));
    row_count = rows.size();
    ASSIGN_OR_RETURN(v1::AddResultsResponse response,
                     AddRows(draft, std::move(rows), request.repeats_are_new()));
    response.mutable_notes()->Add(notes.begin(), notes.end());
    return response;
  };
  auto response =
      Edit<v1::AddResultsResponse>(request.campaign(), Receipt("Campaign.Add", request), add);
  // The rows were many small blocks, which malloc would keep for this thread alone.
  if (constexpr size_t kManyRows = 5000; row_count > kManyRows) {
    malloc_trim(0);
  }
  return response;
}

absl::StatusOr<v1::ListTrialsResponse> Campaigns::ListTrials(const v1::ListTrialsRequest& request) {
  RETURN_IF_ERROR(CheckState(request.state()));
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  uint32_t sent = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &sent)) {
    return BadPageToken(request.page_token());
  }
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  v1::ListTrialsResponse response;
  size_t bytes = 0;
  for (size_t i = sent; i < snapshot.trials.size(); ++i) {
    const v1::Trial& trial = *snapshot.trials[i];
    if (!request.state().empty() && trial.state() != request.state()) {
      continue;
    }
    if (response.trials_size() == page_size || bytes >= kPageBytes) {
      response.set_next_page_token(std::to_string(i));
      break;
    }
    *response.add_trials() = trial;
    bytes += trial.ByteSizeLong();
  }
  return response;
}

absl::StatusOr<v1::ExportTrialsResponse> Campaigns::Export(const v1::ExportTrialsRequest& request) {
  RETURN_IF_ERROR(CheckState(request.state()));
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  return WriteSheet(snapshot, request);
}

}  // namespace leadline::server
