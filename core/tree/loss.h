// The losses that boosting lowers, as functions of each row's scores.
#pragma once

#include <span>
#include <string>

#include "core/tree/training_set.h"
#include "leadline/v1/tree.pb.h"

namespace leadline::tree {

// Some rows' part in a fit. The matrices have a row for each row of the set, and a column for each
// of the loss's outputs.
struct Standing {
  // Each row's weight is in one of these, and is 0 in the other.
  Eigen::ArrayXd training_weights;
  Eigen::ArrayXd held_out_weights;
  Matrix scores{};

  // The rest follows from the scores. The derivatives are times the training weights.
  Matrix slopes{};
  Matrix curvatures{};
  // Weighted sums.
  double training_loss = 0;
  double held_out_loss = 0;
  // The error beyond which the Huber loss is linear.
  double bend = 0;
};

class BoostingLoss {
 public:
  enum Kind { kSquared, kAbsolute, kHuber, kQuantile, kLogistic, kExponential, kSoftmax };

  // Refuses options that do not suit the target.
  static absl::StatusOr<BoostingLoss> Of(const v1::GradientBoostingOptions& options, int classes);

  // How many scores a row has. With one for two classes, it is the second's log-odds.
  [[nodiscard]] int outputs() const { return kind_ == kSoftmax ? classes_ : 1; }
  [[nodiscard]] std::string name() const;
  // A mean loss in the target's units.
  [[nodiscard]] double InUnits(const TrainingSet& set, double loss) const {
    return loss * set.unit * (kind_ == kSquared ? set.unit : 1);
  }

  // The constant score that suits those rows best.
  [[nodiscard]] double Start(const TrainingSet& set, std::span<const int32_t> rows,
                             int output) const;
  // Fills in what follows from the scores.
  void Update(const TrainingSet& set, Standing& standing) const;
  // The step for a leaf of those rows. Where the loss has no useful curvature, Newton's gives way
  // to one that is found from their errors (Friedman, 2001).
  [[nodiscard]] double Step(const TrainingSet& set, const Standing& standing,
                            std::span<const int32_t> rows, double newton) const;

 private:
  BoostingLoss(Kind kind, double quantile, int classes)
      : kind_(kind), quantile_(quantile), classes_(classes) {}

  // Writes some rows' derivatives, before their weights, and returns their losses.
  Eigen::ArrayXd OfNumbers(const TrainingSet& set, Index first, Index count,
                           Standing& standing) const;
  Eigen::ArrayXd OfClasses(const TrainingSet& set, Index first, Index count,
                           Standing& standing) const;
  // The quantile of the errors at which the loss is least.
  [[nodiscard]] double centre() const { return kind_ == kQuantile ? quantile_ : 0.5; }

  Kind kind_;
  double quantile_;
  int classes_;
};

}  // namespace leadline::tree
