// A few results leave the hyperparameters wide open, and any one choice is overconfident. So the
// surrogate keeps several draws from their posterior, and moves them on after each new result.
#pragma once

#include <vector>

#include "core/base/random.h"
#include "core/campaign/effort.h"
#include "core/campaign/surrogate/evidence.h"

namespace leadline::campaign {

// Draws follow the posterior to the power 1 / this. Its far tails hold very short lengthscales,
// under which every point looks promising, so narrower draws need fewer experiments.
inline constexpr double kDrawTemperature = 0.5;

// The most probable hyperparameters near `start`, in the prior's coordinates.
Vector MostProbable(Evidence& evidence, Vector start, int evaluations, CutOff& cut_off);

// Moves each draw by `rounds` steps of Hamiltonian Monte Carlo (Neal, 2011).
void MoveDraws(Evidence& evidence, std::vector<Vector>& draws, int rounds, Random& random,
               CutOff& cut_off);

}  // namespace leadline::campaign
