// From the scores of candidates in folds to a winner.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/metrics.h"

namespace leadline::analysis {

// One candidate in one fold.
struct Trial {
  absl::Status status;
  // In the order of MetricsFor. Empty after a failure.
  std::vector<Score> scores{};
  Warnings warnings{};
};

struct Entrant {
  std::string description;
  std::vector<Trial> folds;
};

// An empty `metric` means the task's first that every surviving entrant has. The first of equals
// wins.
absl::StatusOr<v1::Comparison> Compare(const std::vector<Entrant>& entrants, Task task,
                                       const std::string& metric, Warnings warnings);

}  // namespace leadline::analysis
