// A campaign's settings and results, as users type and read them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/command.h"
#include "leadline/v1/campaign.pb.h"
#include "leadline/v1/table.pb.h"

namespace leadline::cli {

using Values = google::protobuf::RepeatedPtrField<v1::Value>;

inline constexpr const char* kCampaignHelp = "The campaign's name";
inline constexpr const char* kDecimalMarkHelp =
    "\".\" or \",\", for a file whose numbers could be read either way";

absl::StatusOr<v1::Campaign> GetCampaign(Connection& server, const std::string& name);

absl::StatusOr<v1::Sheet> ReadSheet(const std::string& path,
                                    const std::optional<std::string>& decimal_mark);

absl::StatusOr<int> FindParameter(const v1::CampaignDefinition& definition,
                                  const std::string& name);

// Reads NAME=VALUE arguments. The definition tells the category "2" from the number.
absl::StatusOr<Values> ParseSettings(const std::vector<std::string>& texts,
                                     const v1::CampaignDefinition& definition);
// The same, asking the server for the definition if it is needed.
absl::StatusOr<Values> ParseSettings(const std::vector<std::string>& texts, Connection& server,
                                     const std::string& campaign);

// One line with the trial's id, state, settings and result.
std::string TrialText(const v1::Trial& trial);
std::string ResultText(const v1::Result& result);

// Adds a row's mean and interval to the table's columns for that output.
void AppendExpectation(const v1::Expectation& expected, v1::Table& table);

}  // namespace leadline::cli
