// What one campaign may hold. docs/server.md lists these.
#pragma once

#include <cstddef>

namespace leadline::server {

inline constexpr int kMostTrials = 100'000;
inline constexpr int kMostTrialsPerSuggest = 1536;
inline constexpr int kMostSheetBytes = 64 << 20;
inline constexpr int kMostSheetColumns = 2000;
inline constexpr int kMostSheetCells = 5'000'000;
// A trial with its history.
inline constexpr size_t kMostTrialBytes = size_t{1} << 20U;
// One result: its readings, settings and labels.
inline constexpr size_t kMostResultBytes = size_t{64} << 10U;
inline constexpr int kMostResultEntries = 1000;

}  // namespace leadline::server
