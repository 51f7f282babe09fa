#pragma once

#include "core/campaign/problem.h"

namespace leadline::campaign {

// Whoever lists candidates says, by their spacing, how finely each number matters. This fits the
// axes' unit scales and the surrogate's expected lengthscales to `problem.candidates`.
void ScaleByCandidates(Problem& problem);

}  // namespace leadline::campaign
