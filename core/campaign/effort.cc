#include "core/campaign/effort.h"

#include <algorithm>

namespace leadline::campaign {
namespace {

constexpr int kMembers = 8;
constexpr int kDraws = 512;
constexpr int kClimbs = 5;
constexpr int kClimbSteps = 20;

}  // namespace

Effort Effort::For(bool fast, Index results, Index inputs) {
  // With many results the hyperparameters are well known, and more members would add little.
  constexpr Index kMemberResults = 600;
  const int members = static_cast<int>(
      std::clamp<Index>(kMemberResults / std::max<Index>(results, 1), 1, kMembers));
  const Index fitted = inputs <= 40 ? 256 : 160;
  if (fast) {
    return {1, fitted / 2, 1000, 256, 3, 15};
  }
  return {members, fitted, 1500, kDraws, kClimbs, kClimbSteps};
}

}  // namespace leadline::campaign
