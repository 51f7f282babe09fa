// The points that each round trains on, and their weights. Each part of the loss is divided by the
// size of its terms, so that none swamps the others, whatever their units. Half of its points are
// drawn where the residual is large (after Wu et al., 2023).
#pragma once

#include <vector>

#include "core/physics/residuals.h"
#include "core/physics/review.h"
#include "leadline/v1/physics.pb.h"

namespace leadline::physics {

class Collocation {
 public:
  // Its arguments must outlive it. In an ensemble, each member has its own random weights on the
  // measurements (Rubin's Bayesian bootstrap).
  Collocation(const Formulation& formulation, const v1::PinnOptions& options, int member,
              const Context& context);

  // From the latest review, and with the measurements counting as much as `data_weight` equations.
  std::vector<Batch> Next(const std::vector<Finding>& findings, double data_weight, Random& random);

 private:
  const Formulation& formulation_;
  const v1::PinnOptions& options_;
  int member_;
  const Context& context_;
  // For each part.
  std::vector<Matrix> points_;
  std::vector<double> sizes_;
};

// How much a part counts, beside an equation.
double WeightOf(const Part& part, const v1::PinnOptions& options, double data_weight);

}  // namespace leadline::physics
