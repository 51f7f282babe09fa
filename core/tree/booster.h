// Gradient boosting (Friedman, 2001), a round at a time.
#pragma once

#include <vector>

#include "core/tree/histogram_grower.h"
#include "core/tree/loss.h"

namespace leadline::tree {

// What the boosters of one fit share.
struct BoostingPlan {
  const Bins* bins;
  BoostingLoss loss;
  GrowthLimits limits;
  double learning_rate;
  double row_share;
};

class Booster {
 public:
  // It learns from all the rows but `held_out`, which rise, and scores those too.
  Booster(const BoostingPlan& plan, std::vector<int32_t> held_out, const Random& random);

  // Adds a tree for each output to the scores, and returns the trees.
  absl::StatusOr<std::vector<Nodes>> Round(const Context& context);

  [[nodiscard]] const Standing& standing() const { return standing_; }
  [[nodiscard]] const std::vector<double>& starts() const { return starts_; }

 private:
  // Lists the rows that the next tree learns from, and then the others. Returns how many it learns
  // from.
  size_t DrawRows();
  // Sets each leaf's value and weight, and adds the value to its rows' scores.
  void TakeStep(int output, Nodes& nodes);

  const BoostingPlan& plan_;
  const TrainingSet& set_;
  std::vector<int32_t> training_;
  std::vector<int32_t> held_out_;
  Random random_;
  HistogramGrower grower_;
  std::vector<double> starts_;
  Standing standing_;
  // The grower's lists.
  std::vector<int32_t> rows_;
};

}  // namespace leadline::tree
