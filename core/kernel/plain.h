#pragma once

#include <vector>

#include "core/numeric/matrix.h"

namespace leadline {

// A kernel of one term that is a simple function of a distance or a dot product, which is all that
// its quicker evaluations need to know of it.
struct PlainKernel {
  enum class Kind { kRbf, kPolynomial, kCosine };

  // A number counts as factor * (x - centre). Two categories that differ are `factor` apart, and
  // two that agree have the product factor^2.
  struct Input {
    Index column = 0;
    bool categorical = false;
    double centre = 0;
    double factor = 1;
  };

  Kind kind = Kind::kRbf;
  std::vector<Input> inputs{};
  double variance = 1;
  double offset = 0;
  int degree = 1;

  [[nodiscard]] bool linear() const { return kind == Kind::kPolynomial && degree == 1; }

  // A point with a squared length below this is the centre but for rounding, and has no direction.
  [[nodiscard]] double LeastSquaredLength() const {
    double squares = 0;
    for (const Input& input : inputs) {
      squares += input.factor * input.centre * input.factor * input.centre;
    }
    return 1e-28 * squares;
  }
};

}  // namespace leadline
