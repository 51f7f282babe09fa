// leadline campaign create | update | list | show | archive | restore
#include "absl/strings/str_join.h"
#include "clients/cli/campaign_text.h"
#include "clients/cli/definition_flags.h"
#include "clients/cli/finding_commands.h"
#include "clients/cli/output.h"

namespace leadline::cli {
namespace {

std::string DomainText(const v1::Parameter& parameter) {
  if (!parameter.levels().empty()) {
    return absl::StrJoin(parameter.levels(), " | ");
  }
  if (!parameter.values().empty()) {
    return absl::StrJoin(parameter.values(), " | ",
                         [](std::string* text, double value) { *text += NumberText(value); });
  }
  return NumberText(parameter.low()) + ".." + NumberText(parameter.high());
}

std::string ParameterText(const v1::Parameter& parameter) {
  std::string text = DomainText(parameter);
  text += parameter.unit().empty() ? "" : " " + parameter.unit();
  text += parameter.step() > 0 ? ", step " + NumberText(parameter.step()) : "";
  text += parameter.integer() ? ", integer" : "";
  text += parameter.log() ? ", log" : "";
  text += parameter.context() ? ", context" : "";
  text += parameter.shared() ? ", shared" : "";
  text += parameter.max_move() > 0 ? ", max move " + NumberText(parameter.max_move()) : "";
  return text;
}

std::string StateText(const v1::Campaign& campaign) {
  if (campaign.archived()) {
    return "archived";
  }
  return campaign.finished() ? "finished" : "open";
}

void PrintCampaign(const v1::Campaign& campaign) {
  const v1::CampaignDefinition& definition = campaign.definition();
  Print(absl::StrFormat("%s (%s): %d trials, %d measured, %d pending", campaign.name(),
                        StateText(campaign), campaign.trials(), campaign.measured(),
                        campaign.pending()));
  std::vector<std::vector<std::string>> rows;
  if (!definition.description().empty()) {
    rows.push_back({"", "about", definition.description()});
  }
  for (const v1::Objective& objective : definition.objectives()) {
    const std::string target =
        objective.goal() == "target" ? " = " + NumberText(objective.target()) : "";
    rows.push_back({"", objective.goal(), objective.name() + target + " " + objective.unit()});
  }
  for (const v1::Parameter& parameter : definition.parameters()) {
    rows.push_back({"", "vary", parameter.name() + ": " + ParameterText(parameter)});
  }
  for (const std::string& rule : definition.rules()) {
    rows.push_back({"", "rule", rule});
  }
  for (const std::string& limit : definition.limits()) {
    rows.push_back({"", "limit", limit});
  }
  if (!definition.candidates().empty()) {
    rows.push_back({"", "candidates", std::to_string(definition.candidates_size())});
  }
  if (definition.budget() > 0) {
    rows.push_back({"", "budget", std::to_string(definition.budget())});
  }
  PrintAligned(rows);
}

absl::Status CallAndPrint(Connection& server, const std::string& method,
                          google::protobuf::Message& request) {
  ASSIGN_OR_RETURN(const auto reply,
                   server.Call<v1::CampaignResponse>("CampaignService/" + method, request));
  if (reply.resumed()) {
    Remark("the campaign was there already, with this definition");
  }
  PrintCampaign(reply.campaign());
  return absl::OkStatus();
}

void AddCreate(Command& campaign) {
  Command command = campaign.Add(
      "create", "Start a campaign, or resume the same one",
      "campaign create suzuki --maximize yield -p temp=20..90 -p ligand=XPhos,SPhos \\\n"
      "      -p base=1..3 --step base=0.1 -p cat=1e-4..0.1 --log cat --rule 'base + 10 * cat <= "
      "3'");
  const auto& name = command.Required("name", kCampaignHelp);
  command.Run([&, flags = DefinitionFlags(command)](Connection& server) -> absl::Status {
    v1::CreateCampaignRequest request;
    request.set_name(name);
    RETURN_IF_ERROR(flags.Apply(*request.mutable_definition(), *request.mutable_candidates()));
    return CallAndPrint(server, "Create", request);
  });
}

void AddUpdate(Command& campaign) {
  Command command = campaign.Add(
      "update", "Change what the flags name; any rule, limit or objective replaces all of its kind",
      "campaign update suzuki -p temp=40..110 -p minutes=10..60 --past minutes=30");
  const auto& name = command.Required("name", kCampaignHelp);
  command.Run([&, flags = DefinitionFlags(command)](Connection& server) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Campaign before, GetCampaign(server, name));
    v1::UpdateCampaignRequest request;
    request.set_name(name);
    *request.mutable_definition() = before.definition();
    RETURN_IF_ERROR(flags.Apply(*request.mutable_definition(), *request.mutable_candidates()));
    return CallAndPrint(server, "Update", request);
  });
}

void AddList(Command& campaign) {
  Command command = campaign.Add("list", "Every campaign", "campaign list --all");
  const auto& archived = command.Switch("--all", "Archived ones too");
  command.Run([&](Connection& server) -> absl::Status {
    v1::ListCampaignsRequest request;
    request.set_include_archived(archived);
    ASSIGN_OR_RETURN(const auto all,
                     server.List<v1::ListCampaignsResponse>("CampaignService/List", request));
    std::vector<std::vector<std::string>> rows = {
        {"name", "state", "trials", "measured", "pending", "updated"}};
    for (const v1::Campaign& found : all.campaigns()) {
      rows.push_back({found.name(), StateText(found), std::to_string(found.trials()),
                      std::to_string(found.measured()), std::to_string(found.pending()),
                      TimeText(found.updated_at())});
    }
    PrintAligned(rows);
    return absl::OkStatus();
  });
}

void AddShow(Command& campaign) {
  Command command = campaign.Add("show", "A campaign's definition, progress and best result",
                                 "campaign show suzuki");
  const auto& name = command.Required("name", kCampaignHelp);
  const auto& json = command.Switch("--json", "Only the definition, for --definition to read");
  command.Run([&](Connection& server) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Campaign found, GetCampaign(server, name));
    if (json) {
      return PrintJson(found.definition());
    }
    PrintCampaign(found);
    return found.measured() > 0 && !found.archived() ? PrintBest(server, name) : absl::OkStatus();
  });
}

void AddArchiving(Command& campaign, const std::string& word, const std::string& help,
                  const std::string& method) {
  Command command = campaign.Add(word, help, "campaign " + word + " suzuki");
  const auto& name = command.Required("name", kCampaignHelp);
  command.Run([&, method](Connection& server) {
    v1::ArchiveCampaignRequest request;
    request.set_name(name);
    return CallAndPrint(server, method, request);
  });
}

}  // namespace

void AddCampaignCommands(Command& leadline) {
  Command campaign =
      leadline.Add("campaign", "Ask which experiment to run next", "campaign suggest suzuki -n 8");
  AddCreate(campaign);
  AddTrialCommands(campaign);
  AddShow(campaign);
  AddFindingCommands(campaign);
  AddList(campaign);
  AddUpdate(campaign);
  AddArchiving(campaign, "archive", "Put a campaign away; nothing is erased", "Delete");
  AddArchiving(campaign, "restore", "Bring an archived campaign back", "Restore");
}

}  // namespace leadline::cli
