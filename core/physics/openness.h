// Whether a problem leaves its solution open. A small residual says nothing of which solution was
// found, where there are many.
#pragma once

#include <span>
#include <string>

#include "core/physics/measurements.h"
#include "core/physics/problem.h"

namespace leadline::physics {

// What the problem lacks to have just one solution. It counts equations, conditions and readings,
// so an empty answer is no proof that nothing is lacking.
std::string WhatIsLacking(const Problem& problem, std::span<const Measured> measured);

}  // namespace leadline::physics
