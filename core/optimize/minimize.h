// Every optimiser behind one call.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/context.h"
#include "core/numeric/matrix.h"

namespace leadline {

// A function to minimise. It may be a sum of terms, such as one for each row of a table.
class Loss {
 public:
  virtual ~Loss() = default;

  // Returns the value at x, and sets `gradient`. Where there is none, returns infinity or NaN.
  virtual double Evaluate(const Vector& x, Vector& gradient) = 0;
  // Both triangles. Unless overridden, it comes from central differences of the gradient, which
  // suit variables of about unit scale or larger.
  virtual Matrix Hessian(const Vector& x);

  [[nodiscard]] virtual Index terms() const { return 1; }
  // An unbiased estimate of the gradient, from those terms alone.
  virtual void Estimate(const Vector& x, std::span<const int64_t> /*batch*/, Vector& gradient) {
    Evaluate(x, gradient);
  }
};

struct Iterate {
  Vector x{};
  Vector gradient{};
  // Infinity wherever the value or the gradient is not finite.
  double value = 0;
};

struct Descent {
  // As the API spells it: "adam", "newton" and so on.
  std::string optimizer = "lbfgs";
  int max_iterations = 1000;
  // Converged once no entry of the gradient exceeds this.
  double tolerance = 1e-8;
  // These four are for first-order optimisers, and docs/optimizers.md says what 0 leads to.
  double learning_rate = 0;
  double momentum = 0.9;
  Index batch_size = 0;
  double clip = 0;
  // For L-BFGS: a positive definite guess, if there is one.
  Matrix inverse_hessian{};
  // Sees the start, and the end of each iteration.
  std::function<void(const Iterate&)> observe = nullptr;

  // From any options message that has these fields.
  template <typename Options>
  static Descent Of(const Options& options) {
    return {options.optimizer(),     options.max_iterations(), options.tolerance(),
            options.learning_rate(), options.momentum(),       options.batch_size(),
            options.clip()};
  }

  [[nodiscard]] bool first_order() const;
};

enum class DescentEnd {
  kConverged,
  kOutOfBudget,
  // No step lowers the value, though the gradient is over the tolerance.
  kStalled,
  // Steps of the given rate led to where the value is not finite.
  kDiverged,
};

struct Minimum {
  // The last point that was finite.
  Iterate at;
  DescentEnd end = DescentEnd::kOutOfBudget;
  int iterations = 0;
  int evaluations = 0;

  [[nodiscard]] bool converged() const { return end == DescentEnd::kConverged; }
  // How it ended, and what a user can do about it.
  [[nodiscard]] std::string Summary() const;
};

// Fails if the loss is not finite at the start, or once cancelled.
absl::StatusOr<Minimum> Minimize(Loss& loss, Vector start, const Descent& descent,
                                 const Context& context = {});

}  // namespace leadline
