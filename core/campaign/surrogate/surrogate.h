#pragma once

#include <memory>
#include <vector>

#include "core/campaign/effort.h"
#include "core/campaign/state.pb.h"
#include "core/campaign/surrogate/observations.h"
#include "core/campaign/surrogate/output_warp.h"
#include "core/campaign/surrogate/posterior.h"

namespace leadline::campaign {

// What is believed of a value: its moments, and a 95% interval.
struct Belief {
  double mean;
  double deviation;
  double low;
  double high;
};

// The model of one output: an even mixture of Gaussian processes, each with its own draw of the
// hyperparameters and its own warp of the readings.
class Surrogate {
 public:
  struct Member {
    // Of the warped readings.
    Posterior posterior;
    OutputWarp warp;
    // The hyperparameters, in the prior's coordinates.
    Vector coordinates;
    // The variance of a good reading's noise, warped.
    double noise;
  };

  struct Options {
    Effort effort;
    // Whether the readings may be bent. That suits a search for the extreme, and nothing else.
    bool bend;
  };

  // `observations` is not empty. The fit goes on from `saved`, if that is of the same shape.
  static absl::StatusOr<Surrogate> Fit(const std::shared_ptr<const Inputs>& inputs,
                                       const Observations& observations,
                                       const SavedSurrogate& saved, const Options& options,
                                       Random random, CutOff& cut_off);

  [[nodiscard]] SavedSurrogate Save() const;

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  // The rows that the members rest on.
  [[nodiscard]] const Observations& observations() const { return observations_; }
  // The trials whose readings were left out.
  [[nodiscard]] const std::vector<int>& outliers() const { return outliers_; }

  [[nodiscard]] double Warp(int member, double value) const {
    return members_[member].warp(range_(value));
  }
  [[nodiscard]] double Unwarp(int member, double warped) const {
    return range_.Inverse(members_[member].warp.Inverse(warped));
  }

  // In the readings' units, for the true value at each point.
  [[nodiscard]] std::vector<Belief> Beliefs(const Matrix& points) const;
  // For each of observations(), given all the others, with its noise.
  [[nodiscard]] std::vector<Belief> LeaveOneOut() const;
  // The members' mean of their medians, which is far quicker than Beliefs.
  [[nodiscard]] Vector Medians(const Matrix& points) const;
  // The chance that the true value at each point lies from `low` to `high`.
  [[nodiscard]] Vector Chances(const Matrix& points, double low, double high) const;
  // Joint draws of the true values, a column each, with the members taking turns.
  [[nodiscard]] absl::StatusOr<Matrix> Draw(const Matrix& points, Index count, Random random,
                                            const Context& context) const;

 private:
  explicit Surrogate(Observations observations)
      : observations_(std::move(observations)), range_(observations_.values) {}

  [[nodiscard]] std::vector<Moments> MomentsAt(const Matrix& points) const;
  [[nodiscard]] double Cdf(const std::vector<Moments>& moments, Index point, double value) const;
  [[nodiscard]] double Quantile(const std::vector<Moments>& moments, Index point, double z) const;
  [[nodiscard]] std::vector<Belief> Mix(const std::vector<Moments>& moments) const;

  Observations observations_;
  OutputRange range_;
  std::vector<Member> members_;
  std::vector<int> outliers_;
  // How many results there were, before any were left out.
  int results_ = 0;
};

}  // namespace leadline::campaign
