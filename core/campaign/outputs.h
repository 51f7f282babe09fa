#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "leadline/v1/campaign.pb.h"

namespace leadline::campaign {

// A measured output that the campaign models. Inside the optimiser every reading is multiplied by
// `sign`, so that less is better; `target`, `low` and `high` have been too.
struct Output {
  // How bad a signed reading is, for an objective.
  [[nodiscard]] double Loss(double value) const {
    return target ? std::abs(value - *target) : value;
  }
  [[nodiscard]] bool limited() const { return std::isfinite(low) || std::isfinite(high); }

  std::string name;
  double sign = 1;
  std::optional<double> target = std::nullopt;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

// The objectives, and then the other outputs that have limits, from a resolved definition.
absl::StatusOr<std::vector<Output>> CompileOutputs(const v1::CampaignDefinition& definition);

}  // namespace leadline::campaign
