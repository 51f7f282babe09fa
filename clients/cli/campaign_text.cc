#include "clients/cli/campaign_text.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "clients/cli/assignment.h"
#include "clients/cli/files.h"
#include "clients/cli/output.h"
#include "core/base/spelling.h"

namespace leadline::cli {
namespace {

std::string SettingsText(const Values& values) {
  return absl::StrJoin(values, ", ", [](std::string* text, const v1::Value& value) {
    *text +=
        value.name() + "=" + (value.text().empty() ? NumberText(value.number()) : value.text());
  });
}

}  // namespace

absl::StatusOr<v1::Campaign> GetCampaign(Connection& server, const std::string& name) {
  v1::GetCampaignRequest request;
  request.set_name(name);
  ASSIGN_OR_RETURN(auto reply, server.Call<v1::CampaignResponse>("CampaignService/Get", request));
  return std::move(*reply.mutable_campaign());
}

absl::StatusOr<v1::Sheet> ReadSheet(const std::string& path,
                                    const std::optional<std::string>& decimal_mark) {
  v1::Sheet sheet;
  ASSIGN_OR_RETURN(*sheet.mutable_content(), ReadFile(path));
  if (sheet.content().empty()) {
    return InvalidArgument("%s is empty", path);
  }
  sheet.set_decimal_mark(decimal_mark.value_or(""));
  return sheet;
}

absl::StatusOr<int> FindParameter(const v1::CampaignDefinition& definition,
                                  const std::string& name) {
  std::vector<std::string> known;
  for (const v1::Parameter& parameter : definition.parameters()) {
    known.push_back(parameter.name());
  }
  const auto found = std::ranges::find(known, name);
  if (found == known.end()) {
    return InvalidArgument("there is no parameter %s%s", Quoted(name), DidYouMean(name, known));
  }
  return static_cast<int>(found - known.begin());
}

absl::StatusOr<Values> ParseSettings(const std::vector<std::string>& texts,
                                     const v1::CampaignDefinition& definition) {
  Values values;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
    ASSIGN_OR_RETURN(const int index, FindParameter(definition, given.name));
    v1::Value& value = *values.Add();
    value.set_name(given.name);
    if (definition.parameters(index).levels().empty()) {
      ASSIGN_OR_RETURN(const double number, ParseNumber(given.value, given.name));
      value.set_number(number);
    } else {
      value.set_text(given.value);
    }
  }
  return values;
}

absl::StatusOr<Values> ParseSettings(const std::vector<std::string>& texts, Connection& server,
                                     const std::string& campaign) {
  if (texts.empty()) {
    return Values();
  }
  ASSIGN_OR_RETURN(const v1::Campaign found, GetCampaign(server, campaign));
  return ParseSettings(texts, found.definition());
}

std::string ResultText(const v1::Result& result) {
  std::vector<std::string> parts;
  for (const v1::Reading& reading : result.readings()) {
    const std::string error = reading.error() > 0 ? "+-" + NumberText(reading.error()) : "";
    parts.push_back(reading.name() + "=" + NumberText(reading.value()) + error);
  }
  if (!result.actual().empty()) {
    parts.push_back("actually at " + SettingsText(result.actual()));
  }
  for (const v1::Label& label : result.labels()) {
    parts.push_back(label.name() + ": " + label.text());
  }
  return parts.empty() ? "" : " -> " + absl::StrJoin(parts, ", ");
}

std::string TrialText(const v1::Trial& trial) {
  return absl::StrFormat("trial %d, %s: %s%s", trial.id(), trial.state(),
                         SettingsText(trial.parameters()), ResultText(trial.result()));
}

void AppendExpectation(const v1::Expectation& expected, v1::Table& table) {
  ColumnNamed(table, expected.name() + " expected").add_numbers(expected.mean());
  ColumnNamed(table, expected.name() + " low").add_numbers(expected.low());
  ColumnNamed(table, expected.name() + " high").add_numbers(expected.high());
}

}  // namespace leadline::cli
