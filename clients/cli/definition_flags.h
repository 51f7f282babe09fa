// The flags with which `campaign create` and `campaign update` describe a campaign.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cli/command.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::cli {

class DefinitionFlags {
 public:
  explicit DefinitionFlags(Command& command);

  // Changes what the flags name, and leaves the rest as it is.
  absl::Status Apply(v1::CampaignDefinition& definition, v1::Sheet& candidates) const;

 private:
  using List = const std::vector<std::string>&;
  using Text = const std::optional<std::string>&;
  using Integer = const std::optional<int>&;
  using Number = const std::optional<double>&;

  absl::Status ApplyParameters(v1::CampaignDefinition& definition) const;
  // Lists the candidates' columns that flags such as --unit name. The server finds their domains.
  absl::Status ListModifiedColumns(v1::CampaignDefinition& definition) const;
  absl::Status ApplyModifiers(v1::CampaignDefinition& definition) const;
  absl::Status ApplyObjectives(v1::CampaignDefinition& definition) const;
  absl::Status ApplyPastValues(v1::CampaignDefinition& definition) const;
  void ApplySettings(v1::CampaignDefinition& definition) const;

  List parameters_, steps_, integers_, logs_, contexts_, shared_, max_moves_, descriptors_;
  List maximize_, minimize_, targets_, units_, rules_, limits_;
  Text candidates_, decimal_mark_;
  Integer budget_, seed_;
  Text acquisition_, effort_, warm_start_, description_;
  Number exploration_margin_, expire_after_;
  List removed_, past_values_;
  Text json_;
};

}  // namespace leadline::cli
