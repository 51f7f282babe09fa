// What a sheet's headers mean, for reading and for writing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/campaign/campaign.h"
#include "core/data/csv_reader.h"

namespace leadline::server {

struct Role {
  enum Kind { kUnknown, kTrialId, kCampaign, kOutcome, kParameter, kReading, kError, kLabel };

  Kind kind = kUnknown;
  // In the campaign's spelling.
  std::string name = {};
  // Of a reading or its error, from 1.
  int replicate = 1;

  auto operator<=>(const Role&) const = default;
};

// Headers match ignoring case and spaces, and may have a unit in brackets. "yield #2" or
// "yield rep 2" is a replicate, and "yield error" or "yield sd" an error bar.
class Headers {
 public:
  Headers(const v1::CampaignDefinition& definition, const std::vector<std::string>& outputs);
  // Also knows the names of the readings and labels that these trials carry.
  explicit Headers(const campaign::Snapshot& snapshot);

  // One role for each column, and no role twice.
  absl::StatusOr<std::vector<Role>> Assign(CsvFile& file) const;
  // What a lone header means; unknown if it is in another unit than the campaign's.
  [[nodiscard]] Role RoleOf(const std::string& header) const;
  // The header that reads back as `role`; empty if its name means something else.
  [[nodiscard]] std::string Write(const Role& role) const;

 private:
  struct Match {
    Role role;
    // A unit in the header that the campaign does not give that name.
    std::string other_unit = {};
  };

  void Know(const Role& role, const std::string& unit);
  [[nodiscard]] std::string UnitOf(const std::string& name) const;
  [[nodiscard]] Role Find(const std::string& loose) const;
  [[nodiscard]] Match Read(const std::string& header) const;

  std::map<std::string, Role> exact_;
  std::map<std::string, Role> loose_;
  std::map<std::string, std::string> units_;
};

}  // namespace leadline::server
