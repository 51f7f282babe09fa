// The parts of a kernel formula. Each gives its values, and its gradient, on one tile of pairs.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/kernel/plain.h"
#include "core/kernel/radial.h"
#include "core/numeric/matrix.h"

namespace leadline {

// Each row of `a` with each row of `b`, under the hyperparameters `values`.
struct Pairs {
  const Vector& values;
  const ConstMatrixView& a;
  const ConstMatrixView& b;
};

class Term {
 public:
  virtual ~Term() = default;

  [[nodiscard]] virtual Matrix Value(const Pairs& pairs) const = 0;
  // See Kernel::AddGradient.
  virtual void AddGradient(const Pairs& pairs, const Matrix& weights, Vector& gradient) const = 0;
  [[nodiscard]] virtual std::optional<PlainKernel> Plain(const Vector& /*values*/) const {
    return std::nullopt;
  }
};

using TermPointer = std::unique_ptr<const Term>;

// The inputs that a term reads, and where its hyperparameters lie among the values. Those that have
// one for each input lie side by side, from the position given.
struct Slots {
  struct Input {
    Index column = 0;
    bool categorical = false;
  };

  std::vector<Input> inputs;
  Index variance = -1;
  Index lengthscales = -1;
  Index periods = -1;
  Index centres = -1;
  Index alpha = -1;
  Index offset = -1;
  Index degree = -1;
  Index shift = -1;
  Index aligned = -1;
};

TermPointer MakeSum(TermPointer left, TermPointer right);
TermPointer MakeProduct(TermPointer left, TermPointer right);

TermPointer MakeConstant(Slots slots);
TermPointer MakeRadial(Radial profile, Slots slots);
TermPointer MakeRationalQuadratic(Slots slots);
TermPointer MakePeriodic(Slots slots);
// Without a degree it is linear.
TermPointer MakePolynomial(Slots slots);
TermPointer MakeCosine(Slots slots);
TermPointer MakeShifted(Slots slots);

}  // namespace leadline
