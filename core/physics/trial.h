// Trial functions u = A + B * network, which meet conditions whatever the network (Lagaris, Likas
// and Fotiadis, 1998). On a box, A interpolates the conditions in one variable after another, which
// is Coons's transfinite interpolation with Hermite's polynomials in Newton's form.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/physics/measurements.h"
#include "core/physics/problem.h"

namespace leadline::physics {

// An expression in fields, with each replaced by its form.
Expr Compose(Expr expression, std::span<const Expr> forms);

// The size of the terms of a residual in fields, in its own units. The parameters from
// `first_spread` on say how much each field varies, so the size is not 0 where the terms all are.
Expr SizeOfTerms(Expr residual, int first_spread);

// Tries trial functions out before there is a network, with a fixed smooth function in its place.
class Probe {
 public:
  // Both must outlive it.
  Probe(const Problem& problem, std::span<const Trial> trials);

  // Some points of a statement's place, or of the whole domain.
  [[nodiscard]] absl::StatusOr<Matrix> PointsOf(const Statement& statement) const;
  // An expression in fields, where each is A + B * scale * that function.
  [[nodiscard]] Expr Composed(Expr expression) const { return Compose(expression, forms_); }
  // The parameters for that: the unknowns, near their guesses, and then the scales.
  [[nodiscard]] Vector Parameters(const Vector& scales) const;

 private:
  const Problem& problem_;
  std::vector<Expr> forms_;
};

struct Trials {
  std::vector<Trial> of_field;
  // For each condition, whether they meet it.
  std::vector<bool> built_in;
};

// Without `hard`, only the user's own trial functions meet any condition.
absl::StatusOr<Trials> ChooseTrials(const Problem& problem, std::span<const Measured> measured,
                                    bool hard, std::vector<std::string>& warnings);

}  // namespace leadline::physics
