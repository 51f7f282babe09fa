// leadline campaign best | report | predict | sample
#include "clients/cli/finding_commands.h"

#include "absl/strings/str_join.h"
#include "clients/cli/campaign_text.h"
#include "clients/cli/output.h"

namespace leadline::cli {
namespace {

// The campaign and the settings at which to ask its surrogate.
class PlaceFlags {
 public:
  explicit PlaceFlags(Command& command)
      : name_(command.Required("name", kCampaignHelp)),
        path_(command.Text("file", "A CSV file of settings, or - for standard input")),
        at_(command.List("--at", "NAME=VALUE: one setting, instead of a file")),
        decimal_mark_(command.Text("--decimal-mark", kDecimalMarkHelp)) {}

  template <typename Request>
  absl::Status Fill(Connection& server, Request& request) const {
    request.set_campaign(name_);
    if (path_.has_value() != at_.empty()) {
      return InvalidArgument("give either a file, or --at for each parameter");
    }
    if (path_) {
      ASSIGN_OR_RETURN(*request.mutable_sheet(), ReadSheet(*path_, decimal_mark_));
    } else {
      ASSIGN_OR_RETURN(*request.add_points()->mutable_values(), ParseSettings(at_, server, name_));
    }
    return absl::OkStatus();
  }

 private:
  const std::string& name_;
  const std::optional<std::string>& path_;
  const std::vector<std::string>& at_;
  const std::optional<std::string>& decimal_mark_;
};

absl::Status PrintReport(Connection& server, const std::string& campaign) {
  v1::CampaignReportRequest request;
  request.set_campaign(campaign);
  ASSIGN_OR_RETURN(const auto report,
                   server.Call<v1::CampaignReportResponse>("CampaignService/Report", request));
  for (const v1::OutputReport& output : report.outputs()) {
    Print(absl::StrFormat("%s: leave-one-out error %.3g, R² %.2f, %.0f%% inside 95%% intervals",
                          output.name(), output.rmse(), output.r_squared(),
                          100 * output.coverage()));
    std::vector<std::vector<std::string>> rows;
    for (const v1::Value& share : output.importance()) {
      rows.push_back({"", share.name(), absl::StrFormat("%3.0f%%", 100 * share.number())});
    }
    PrintAligned(rows);
    if (!output.outliers().empty()) {
      Print("  trials that disagree with the rest: " + absl::StrJoin(output.outliers(), ", "));
    }
  }
  Print(report.message());
  return absl::OkStatus();
}

void AddPredict(Command& campaign) {
  Command command = campaign.Add("predict", "What is expected at given settings, as CSV",
                                 "campaign predict suzuki --at temp=60 --at ligand=XPhos");
  command.Run([place = PlaceFlags(command)](Connection& server) -> absl::Status {
    v1::PredictCampaignRequest request;
    RETURN_IF_ERROR(place.Fill(server, request));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::PredictCampaignResponse>("CampaignService/Predict", request));
    v1::Table table;
    for (const v1::PointPrediction& point : reply.predictions()) {
      for (const v1::Expectation& output : point.outputs()) {
        AppendExpectation(output, table);
      }
      ColumnNamed(table, "feasibility").add_numbers(point.feasibility());
    }
    return PrintCsv({&table});
  });
}

void AddSample(Command& campaign) {
  Command command = campaign.Add("sample", "Joint draws at given settings, a column to a draw",
                                 "campaign sample suzuki settings.csv -n 100");
  const auto& count = command.Integer("-n,--count", "How many draws", 1);
  const auto& seed = command.Integer("--seed", "The same seed gives the same draws", 0);
  command.Run([&, place = PlaceFlags(command)](Connection& server) -> absl::Status {
    v1::SampleCampaignRequest request;
    RETURN_IF_ERROR(place.Fill(server, request));
    request.set_count(count.value_or(1));
    request.set_seed(seed.value_or(0));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::SampleCampaignResponse>("CampaignService/Sample", request));
    v1::Table table;
    for (const v1::OutputDraws& output : reply.outputs()) {
      v1::Column& column = ColumnNamed(table, output.name());
      column.add_shape(request.count());
      const int points = output.values_size() / request.count();
      for (int point = 0; point < points; ++point) {
        for (int draw = 0; draw < request.count(); ++draw) {
          column.add_numbers(output.values(draw * points + point));
        }
      }
    }
    return PrintCsv({&table});
  });
}

}  // namespace

absl::Status PrintBest(Connection& server, const std::string& campaign) {
  v1::BestRequest request;
  request.set_campaign(campaign);
  ASSIGN_OR_RETURN(const auto best, server.Call<v1::BestResponse>("CampaignService/Best", request));
  if (best.observed().id() != 0) {
    Print("best reading: " + TrialText(best.observed()));
  }
  if (best.predicted().id() != 0) {
    Print("best to repeat: " + TrialText(best.predicted()));
  }
  for (const v1::Expectation& expected : best.expected()) {
    Print(absl::StrFormat("  expect %s %.4g (%.4g to %.4g)", expected.name(), expected.mean(),
                          expected.low(), expected.high()));
  }
  if (best.pareto_size() > 1) {
    Print("Pareto set:");
    for (const v1::Trial& trial : best.pareto()) {
      Print("  " + TrialText(trial));
    }
  }
  Remark(best.message());
  return absl::OkStatus();
}

void AddFindingCommands(Command& campaign) {
  Command best = campaign.Add("best", "The best trials so far", "campaign best suzuki");
  best.Run([&name = best.Required("name", kCampaignHelp)](Connection& server) {
    return PrintBest(server, name);
  });
  Command report = campaign.Add("report", "Which parameters matter, and whether to go on",
                                "campaign report suzuki");
  report.Run([&name = report.Required("name", kCampaignHelp)](Connection& server) {
    return PrintReport(server, name);
  });
  AddPredict(campaign);
  AddSample(campaign);
}

}  // namespace leadline::cli
