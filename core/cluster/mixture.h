// A mixture in which each component is a Gaussian over the numeric columns of a design, times a
// distribution over the categories of each text column.
#pragma once

#include <vector>

#include "core/base/context.h"
#include "core/data/design.h"
#include "core/numeric/multinormal.h"
#include "core/numeric/points.h"

namespace leadline {

// `count` of the design's rows from `begin` on. With no `weights`, each has weight 1.
Points DesignPoints(const Design& design, const MatchedInputs& rows, Index begin, Index count,
                    const Vector& weights = {});

// Which of a design's columns are of which kind.
struct ColumnKinds {
  std::vector<Index> numeric;
  std::vector<Index> indicators;
  // For each indicator, how many categories its column has.
  std::vector<double> choices;

  explicit ColumnKinds(const Design& design);
};

struct Mixture {
  Vector shares;
  // A column for each component. An indicator's mean is its category's probability.
  Matrix means;
  // A column for each component: its numeric variances, or if `full` their covariance matrix.
  Matrix spreads;
  bool full = false;

  [[nodiscard]] Index components() const { return shares.size(); }
  // Unless `full`: how far a new row's numeric columns lie from a component's mean.
  [[nodiscard]] Vector DrawIndependently(Index component, Random& random) const;
};

// Up to kPointsPerBlock points, a column at a time, and room to work on them.
struct PointBlock {
  Matrix numeric;
  Matrix indicators;
  Vector weights;
  Matrix scratch;

  void Take(const Points& points, const ColumnKinds& kinds, Index begin, Index count);
};

// A mixture made ready to evaluate. Both arguments must outlive it.
class MixtureDensity {
 public:
  static absl::StatusOr<MixtureDensity> Of(const Mixture& mixture, const ColumnKinds& kinds,
                                           const Context& context);

  // For each row of the block: the chance that each component made it, and its log density.
  void Evaluate(PointBlock& block, Matrix& chances, Vector& log_densities) const;

  // How far a new row's numeric columns lie from a component's mean.
  [[nodiscard]] Vector Draw(Index component, Random& random) const;

 private:
  MixtureDensity(const Mixture& mixture, const ColumnKinds& kinds)
      : mixture_(&mixture), kinds_(&kinds) {}

  const Mixture* mixture_;
  const ColumnKinds* kinds_;
  // For each component, if the covariances are full.
  std::vector<Multinormal> normals_;
  // The logarithms of each component's share, times its peak unless `normals_` has that, and of its
  // categories' probabilities.
  Vector log_peaks_;
  Matrix log_chances_;
};

}  // namespace leadline
