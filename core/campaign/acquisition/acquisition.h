#pragma once

#include <optional>
#include <vector>

#include "core/campaign/acquisition/gain.h"
#include "core/campaign/knowledge.h"

namespace leadline::campaign {

// The worth of running an experiment: the log of its expected gain (or, for active learning, its
// variance), times the chances that it keeps the limits and can be run. It is averaged over
// scenarios, each of which takes one member of every output's surrogate. Points are on the unit
// scale.
class Acquisition {
 public:
  // `reached` holds the points to improve on, a row each. Every objective needs a surrogate.
  Acquisition(const Knowledge& knowledge, const Matrix& reached, Random random);

  // Counts on an experiment being run, so that others are drawn away from it.
  void Expect(const Vector& point);
  // Readies the gain, after any Expect and before the calls below.
  void Aim();

  // From the first `scenarios` alone, if that is positive, which is quicker and rougher. Every
  // deviation is multiplied by `doubt`.
  [[nodiscard]] Vector Scores(const Matrix& points, int scenarios = 0, double doubt = 1) const;
  // The gradient is found only for `axes`, and is 0 for the others.
  double ScoreAndGradient(const Vector& point, const std::vector<Index>& axes,
                          Vector& gradient) const;

  [[nodiscard]] int scenarios() const { return static_cast<int>(scenarios_.size()); }
  // The rows of `reached`, the most promising first.
  [[nodiscard]] std::vector<Index> Leaders(size_t count) const;
  // Whether a point is worth running mostly for its expected result, and not for its uncertainty.
  [[nodiscard]] bool Exploits(const Vector& point) const;

 private:
  struct Limit {
    int posterior;
    double low;
    double high;
  };

  struct Scenario {
    // The objectives' first. All that follows is in their warped units.
    std::vector<Posterior> posteriors;
    // The variance of the first objective's noise.
    double noise = 0;
    std::vector<Loss> losses;
    std::vector<Limit> limits;
    // The losses at the points to improve on.
    Matrix reached;
    std::optional<Gain> gain;
  };

  [[nodiscard]] Scenario MakeScenario(int member, const Matrix& reached) const;
  void DrawLeaders(Scenario& scenario, const Matrix& reached);
  [[nodiscard]] Vector Reference(int member) const;
  // Each scenario's and then the classifier's, which is the order that Score takes their beliefs
  // in.
  [[nodiscard]] std::vector<const Posterior*> Posteriors(int scenarios) const;
  [[nodiscard]] double Score(std::span<const Gaussian> beliefs, int scenarios) const;

  const Knowledge* knowledge_;
  Random random_;
  bool maps_space_;
  // Multiplies every deviation.
  double boldness_;
  Index first_reached_;
  std::vector<Scenario> scenarios_;
};

}  // namespace leadline::campaign
