#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/campaign/effort.h"
#include "core/campaign/history.h"
#include "core/campaign/surrogate/surrogate.h"

namespace leadline::campaign {

// All that a campaign's results teach: a surrogate for each output, and where runs fail. The
// history must outlive it.
class Knowledge {
 public:
  static absl::StatusOr<Knowledge> Fit(const History& history, const std::string& optimizer_state,
                                       const Context& context, CutOff& cut_off);
  // The same with no time limit, for calls that have no answer until there is a result.
  static absl::StatusOr<Knowledge> OfResults(const History& history,
                                             const std::string& optimizer_state,
                                             const Context& context);

  [[nodiscard]] std::string SaveState() const;

  [[nodiscard]] const History& history() const { return *history_; }
  [[nodiscard]] const Effort& effort() const { return effort_; }
  // Empty for an output that has no readings yet.
  [[nodiscard]] const std::optional<Surrogate>& surrogate(int output) const {
    return surrogates_[output];
  }
  // Empty until a run has been infeasible.
  [[nodiscard]] const std::optional<Posterior>& feasibility() const { return feasibility_; }
  // The least Safety that a suggestion should have.
  [[nodiscard]] double least_safety() const { return least_safety_; }

  // For each point, what is expected of each output that has a surrogate.
  [[nodiscard]] std::vector<std::vector<v1::Expectation>> Expectations(const Matrix& units) const;
  // A column for each objective. Empty unless all have surrogates.
  [[nodiscard]] std::optional<Matrix> ExpectedLosses(const Matrix& units) const;
  // The chance that each point keeps the output limits, and that it can be run at all.
  [[nodiscard]] Vector ChancesWithinLimits(const Matrix& units) const;
  [[nodiscard]] Vector ChancesOfRunning(const Matrix& units) const;

  // The measured trials that could be the best: those that are eligible, not outliers, and likely
  // within the limits. Of many, only the most promising are kept.
  [[nodiscard]] std::vector<const Experiment*> Contenders() const;

 private:
  Knowledge(const History& history, Effort effort) : history_(&history), effort_(effort) {}

  const History* history_;
  Effort effort_;
  std::vector<std::optional<Surrogate>> surrogates_;
  std::optional<Posterior> feasibility_;
  double least_safety_ = 0;
};

// The points of some experiments.
std::vector<Point> PointsOf(const std::vector<const Experiment*>& experiments);

}  // namespace leadline::campaign
