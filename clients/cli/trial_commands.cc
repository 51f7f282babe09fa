// leadline campaign suggest | tell | amend | retract | add | export | trials
#include <filesystem>
#include <limits>

#include "absl/strings/str_replace.h"
#include "clients/cli/assignment.h"
#include "clients/cli/campaign_text.h"
#include "clients/cli/files.h"
#include "clients/cli/output.h"

namespace leadline::cli {
namespace {

constexpr const char* kStateHelp = "Only trials in this state, such as pending or measured";
constexpr const char* kReasonHelp = "Why, for the trial's history";

// NAME=VALUE or NAME=VALUE+-ERROR.
absl::StatusOr<v1::Reading> ParseReading(const std::string& text) {
  ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
  const std::string numbers = absl::StrReplaceAll(given.value, {{"±", "+-"}, {"+/-", "+-"}});
  const size_t sign = numbers.find("+-");
  v1::Reading reading;
  reading.set_name(given.name);
  ASSIGN_OR_RETURN(const double value, ParseNumber(numbers.substr(0, sign), given.name));
  reading.set_value(value);
  if (sign != std::string::npos) {
    ASSIGN_OR_RETURN(const double error, ParseNumber(numbers.substr(sign + 2), given.name));
    reading.set_error(error);
  }
  return reading;
}

// A trial, and what came of it.
class ResultFlags {
 public:
  explicit ResultFlags(Command& command)
      : name_(command.Required("name", kCampaignHelp)),
        trial_(command.RequiredInteger("trial", "The trial's id")),
        readings_(
            command.List("readings", "NAME=VALUE or NAME=VALUE+-ERROR; again for replicates")),
        outcome_(command.Text("--outcome", "infeasible, fault or abandoned, instead of readings")),
        actual_(command.List("--actual", "NAME=VALUE: a setting that was really used")),
        labels_(command.List("--label", "NAME=TEXT: a note or a barcode")) {}

  template <typename Request>
  absl::Status Fill(Connection& server, Request& request) const {
    request.set_campaign(name_);
    request.set_trial_id(trial_);
    v1::Result& result = *request.mutable_result();
    result.set_outcome(outcome_.value_or(""));
    for (const std::string& text : readings_) {
      ASSIGN_OR_RETURN(*result.add_readings(), ParseReading(text));
    }
    ASSIGN_OR_RETURN(*result.mutable_actual(), ParseSettings(actual_, server, name_));
    for (const std::string& text : labels_) {
      ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
      v1::Label& label = *result.add_labels();
      label.set_name(given.name);
      label.set_text(given.value);
    }
    return absl::OkStatus();
  }

 private:
  const std::string& name_;
  const int& trial_;
  const std::vector<std::string>& readings_;
  const std::optional<std::string>& outcome_;
  const std::vector<std::string>& actual_;
  const std::vector<std::string>& labels_;
};

absl::Status CallAndPrint(Connection& server, const std::string& method,
                          google::protobuf::Message& request) {
  ASSIGN_OR_RETURN(const auto reply,
                   server.Call<v1::TrialResponse>("CampaignService/" + method, request));
  Print(TrialText(reply.trial()));
  return absl::OkStatus();
}

// Ends a row with gaps in the columns it lacks, and starts each new column with gaps before it.
void AppendRow(const v1::Table& row, int rows_before, v1::Table& table) {
  const auto pad = [](v1::Column& column, bool is_text, int rows) {
    while (is_text && column.texts_size() < rows) {
      column.add_texts();
    }
    while (!is_text && column.numbers_size() < rows) {
      column.add_numbers(std::numeric_limits<double>::quiet_NaN());
    }
  };
  for (const v1::Column& cell : row.columns()) {
    v1::Column& column = ColumnNamed(table, cell.name());
    pad(column, !cell.texts().empty(), rows_before);
    column.MergeFrom(cell);
  }
  for (v1::Column& column : *table.mutable_columns()) {
    pad(column, !column.texts().empty(), rows_before + 1);
  }
}

// Trials that were pending already may lack a newer parameter, or an expectation.
v1::Table SuggestionTable(const v1::SuggestResponse& reply) {
  v1::Table table;
  for (int i = 0; i < reply.trials_size(); ++i) {
    const v1::Trial& trial = reply.trials(i);
    v1::Table row;
    ColumnNamed(row, "trial_id").add_numbers(trial.id());
    for (const v1::Value& value : trial.parameters()) {
      if (value.text().empty()) {
        ColumnNamed(row, value.name()).add_numbers(value.number());
      } else {
        ColumnNamed(row, value.name()).add_texts(value.text());
      }
    }
    ColumnNamed(row, "strategy").add_texts(trial.strategy());
    for (const v1::Expectation& expected : trial.expected()) {
      AppendExpectation(expected, row);
    }
    AppendRow(row, i, table);
  }
  return table;
}

void AddSuggest(Command& campaign) {
  Command command = campaign.Add("suggest", "The next experiments, as CSV",
                                 "campaign suggest suzuki -n 8 --fix ligand=XPhos");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& count = command.Integer("-n,--count", "How many to run together", 1);
  const auto& client = command.Text("--client",
                                    "Names the instrument, which gets its "
                                    "unfinished trials back first");
  const auto& fixed = command.List("--fix", "NAME=VALUE: hold an input, or state a context input");
  const auto& preview = command.Switch("--preview", "Create no trial");
  const auto& time_limit = command.Number("--time-limit", "Seconds to search for, at most");
  command.Run([&](Connection& server) -> absl::Status {
    v1::SuggestRequest request;
    request.set_campaign(name);
    request.set_count(count.value_or(1));
    request.set_client_id(client.value_or(""));
    request.set_preview(preview);
    request.set_time_limit_seconds(time_limit.value_or(0));
    ASSIGN_OR_RETURN(*request.mutable_fixed(), ParseSettings(fixed, server, name));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::SuggestResponse>("CampaignService/Suggest", request));
    if (reply.trials().empty()) {
      return NothingLeft(reply.message());
    }
    Remark(reply.message());
    const v1::Table table = SuggestionTable(reply);
    return PrintCsv({&table});
  });
}

void AddTell(Command& campaign) {
  Command command = campaign.Add("tell", "Record what came of a trial",
                                 "campaign tell suzuki 3 yield=71.2+-0.5 --actual temp=61");
  command.Run([flags = ResultFlags(command)](Connection& server) -> absl::Status {
    v1::TellRequest request;
    RETURN_IF_ERROR(flags.Fill(server, request));
    return CallAndPrint(server, "Tell", request);
  });
}

void AddAmend(Command& campaign) {
  Command command = campaign.Add("amend", "Correct a result; its history is kept",
                                 "campaign amend suzuki 3 yield=9.5 --reason typo");
  const auto& reason = command.Text("--reason", kReasonHelp);
  command.Run([&, flags = ResultFlags(command)](Connection& server) -> absl::Status {
    v1::AmendRequest request;
    RETURN_IF_ERROR(flags.Fill(server, request));
    request.set_reason(reason.value_or(""));
    return CallAndPrint(server, "Amend", request);
  });
}

void AddRetract(Command& campaign) {
  Command command = campaign.Add("retract", "Withdraw a result; its history is kept",
                                 "campaign retract suzuki 3 --reason 'wrong vial'");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& trial = command.RequiredInteger("trial", "The trial's id");
  const auto& reason = command.Text("--reason", kReasonHelp);
  command.Run([&](Connection& server) {
    v1::AmendRequest request;
    request.set_campaign(name);
    request.set_trial_id(trial);
    request.set_retract(true);
    request.set_reason(reason.value_or(""));
    return CallAndPrint(server, "Amend", request);
  });
}

void AddAdd(Command& campaign) {
  Command command = campaign.Add("add", "Take earlier results, or a filled-in sheet from export",
                                 "campaign add suzuki results.csv");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& path = command.Required("file", "A CSV file, or - for standard input");
  const auto& decimal_mark = command.Text("--decimal-mark", kDecimalMarkHelp);
  const auto& repeats = command.Switch("--repeats-are-new", "Add even rows that were added before");
  command.Run([&](Connection& server) -> absl::Status {
    v1::AddResultsRequest request;
    request.set_campaign(name);
    request.set_repeats_are_new(repeats);
    ASSIGN_OR_RETURN(*request.mutable_sheet(), ReadSheet(path, decimal_mark));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::AddResultsResponse>("CampaignService/Add", request));
    for (const std::string& note : reply.notes()) {
      Remark(note);
    }
    Print(absl::StrFormat("%d added, %d told, %d amended, %d unchanged, %d blank", reply.added(),
                          reply.told(), reply.amended(), reply.unchanged(), reply.blank()));
    return absl::OkStatus();
  });
}

// A sheet that is already there may hold results typed since it was written.
absl::Status CheckNothingIsLost(const std::string& path, const std::string& content) {
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(path, unreadable)) {
    ASSIGN_OR_RETURN(const std::string before, ReadFile(path));
    if (!before.empty() && before != content) {
      return absl::AlreadyExistsError(
          path + " exists and may hold results; choose another name, or pass --overwrite");
    }
  }
  return absl::OkStatus();
}

void AddExport(Command& campaign) {
  Command command = campaign.Add("export", "The trials as a CSV sheet, which add reads back",
                                 "campaign export suzuki plate.csv --state pending");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& path = command.Text("file", "Where to write it; by default, standard output");
  const auto& state = command.Text("--state", kStateHelp);
  const auto& decimal_mark = command.Text("--decimal-mark", "\",\" for commas between semicolons");
  const auto& overwrite = command.Switch("--overwrite", "Replace a file that is there");
  command.Run([&](Connection& server) -> absl::Status {
    if (path && path->ends_with(".xlsx")) {
      return InvalidArgument("%s: a sheet is written as CSV; end its name in .csv", *path);
    }
    v1::ExportTrialsRequest request;
    request.set_campaign(name);
    request.set_state(state.value_or(""));
    request.set_decimal_mark(decimal_mark.value_or(""));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::ExportTrialsResponse>("CampaignService/Export", request));
    if (path && !overwrite) {
      RETURN_IF_ERROR(CheckNothingIsLost(*path, reply.content()));
    }
    return WriteFile(path.value_or("-"), reply.content());
  });
}

void AddTrials(Command& campaign) {
  Command command = campaign.Add("trials", "Every trial, with its history of corrections",
                                 "campaign trials suzuki --state pending");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& state = command.Text("--state", kStateHelp);
  command.Run([&](Connection& server) -> absl::Status {
    v1::ListTrialsRequest request;
    request.set_campaign(name);
    request.set_state(state.value_or(""));
    ASSIGN_OR_RETURN(const auto all,
                     server.List<v1::ListTrialsResponse>("CampaignService/ListTrials", request));
    for (const v1::Trial& trial : all.trials()) {
      Print(TrialText(trial));
      for (const v1::Amendment& change : trial.history()) {
        Print(absl::StrFormat("  until %s: %s%s%s", TimeText(change.at()), change.previous_state(),
                              ResultText(change.previous()),
                              change.reason().empty() ? "" : " (" + change.reason() + ")"));
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace

void AddTrialCommands(Command& campaign) {
  AddSuggest(campaign);
  AddTell(campaign);
  AddAdd(campaign);
  AddExport(campaign);
  AddAmend(campaign);
  AddRetract(campaign);
  AddTrials(campaign);
}

}  // namespace leadline::cli
