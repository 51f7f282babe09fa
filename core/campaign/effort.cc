#include "core/campaign/effort.h"

#include <algorithm>

namespace leadline::campaign {

Effort Effort::For(bool fast, Index results, Index inputs) {
  // With many results the hyperparameters are well known, and more members would add little.
  constexpr Index kMemberResults = 600;
  constexpr Index kMostMembers = 8;
  const int members = static_cast<int>(
      std::clamp<Index>(kMemberResults / std::max<Index>(results, 1), 1, kMostMembers));
  const Index fitted = inputs <= 40 ? 256 : 160;
  if (fast) {
    return {.members = 1,
            .fitted_results = fitted / 2,
            .kept_results = 1000,
            .draws = 256,
            .climbs = 3,
            .climb_steps = 15};
  }
  return {.members = members,
          .fitted_results = fitted,
          .kept_results = 1500,
          .draws = 512,
          .climbs = 5,
          .climb_steps = 20};
}

}  // namespace leadline::campaign
