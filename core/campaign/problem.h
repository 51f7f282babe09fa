#pragma once

#include <memory>
#include <vector>

#include "core/campaign/campaign.h"
#include "core/campaign/outputs.h"
#include "core/campaign/space/region.h"
#include "core/campaign/surrogate/covariance.h"

namespace leadline::campaign {

// A campaign's definition, compiled.
class Problem {
 public:
  [[nodiscard]] Region Everywhere() const { return {axes, rules}; }
  [[nodiscard]] int objectives() const { return definition.objectives_size(); }

  // Checks what a user states. Parameters that are left out are NaN.
  [[nodiscard]] absl::StatusOr<Point> ReadSettings(const Values& values) const;
  // Also takes past values for those left out, and fails if one is still missing.
  [[nodiscard]] absl::StatusOr<Point> ReadPoint(const Values& values) const;
  // Skips NaN.
  [[nodiscard]] Values WriteSettings(const Point& point) const;

  v1::CampaignDefinition definition;
  Axes axes;
  Rules rules;
  std::vector<Output> outputs;
  // How the surrogate sees the axes.
  Inputs inputs;
  // Each once. A context input is NaN, to be filled in by the ask.
  std::vector<Point> candidates;
  // NaN where there is none.
  Point past_values;
  // A point that obeys the rules, unless there are candidates.
  Point witness;
};

}  // namespace leadline::campaign
