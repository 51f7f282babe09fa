// The words that campaign.proto uses where other protos would use an enum.
#pragma once

namespace leadline::campaign {

// A trial's state. The last four are also outcomes.
inline constexpr const char* kPending = "pending";
inline constexpr const char* kExpired = "expired";
inline constexpr const char* kRetracted = "retracted";
inline constexpr const char* kMeasured = "measured";
inline constexpr const char* kInfeasible = "infeasible";
inline constexpr const char* kFault = "fault";
inline constexpr const char* kAbandoned = "abandoned";

// A trial's strategy.
inline constexpr const char* kStart = "start";
inline constexpr const char* kExplore = "explore";
inline constexpr const char* kExploit = "exploit";
inline constexpr const char* kFallback = "fallback";
inline constexpr const char* kAdded = "added";

}  // namespace leadline::campaign
