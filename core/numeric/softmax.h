#pragma once

#include "core/numeric/matrix.h"

namespace leadline {

// Turns each row of scores into probabilities, and returns the log of what it was divided by.
Eigen::ArrayXd Softmax(Matrix& scores);

}  // namespace leadline
