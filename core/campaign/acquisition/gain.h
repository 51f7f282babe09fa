// How much an experiment is expected to gain, given independent Gaussian beliefs about its
// objectives.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/campaign/acquisition/pareto.h"
#include "core/numeric/matrix.h"

namespace leadline::campaign {

struct Gaussian {
  double mean;
  double deviation;
};

// An objective's loss is its value or, if it has a target, its distance from that.
struct Loss {
  [[nodiscard]] double operator()(double value) const {
    return target ? std::abs(value - *target) : value;
  }
  // log E[max(bound - loss, 0)], and log P(loss <= bound).
  [[nodiscard]] double LogShortfall(Gaussian value, double bound) const;
  [[nodiscard]] double LogChanceBelow(Gaussian value, double bound) const;

  std::optional<double> target = std::nullopt;
};

// log P(low <= value <= high). Either bound may be infinite.
double LogChanceBetween(Gaussian value, double low, double high);

// The expected improvement on some points' losses. For one objective that is the usual kind, and up
// to four it is in hypervolume (Emmerich et al., 2006), both in closed form. Beyond four it is in
// the greatest of the weighted losses (Knowles, 2006).
class Gain {
 public:
  static constexpr Index kMostForHypervolume = 4;

  // Nothing beyond `reference` counts. `weights`, which are positive, serve only beyond four
  // objectives.
  Gain(std::vector<Loss> losses, const Matrix& reached, const Vector& reference,
       const Vector& weights);

  // Minus infinity if the gain is too small to represent.
  [[nodiscard]] double Log(std::span<const Gaussian> values) const;

 private:
  [[nodiscard]] double LogHypervolume(std::span<const Gaussian> values) const;
  [[nodiscard]] double LogScalarised(std::span<const Gaussian> values) const;

  std::vector<Loss> losses_;
  // The best of the one loss, or of the scalarised ones.
  double best_ = 0;
  Boxes boxes_;
  // A scalarised loss is the greatest (loss - origin) / scale.
  Vector origins_;
  Vector scales_;
};

}  // namespace leadline::campaign
