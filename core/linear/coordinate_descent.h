#pragma once

#include <functional>
#include <vector>

#include "core/linear/squares.h"

namespace leadline {

// The lasso at one falling penalty after another, by coordinate descent on the products of the
// columns that have entered (Friedman, Hastie & Tibshirani, 2010). A sweep takes entered^2
// operations. Where correlated columns slow it, a Newton step among the present signs cuts ahead.
class CoordinateDescent {
 public:
  // Gives a column of the scatter's products. It is asked once for each that enters.
  using Products = std::function<Vector(Index column)>;

  CoordinateDescent(Scatter scatter, Products products);

  // Continues from the last solution, until no move gains `tolerance` of the target's sum of
  // squares. Returns false if it runs out of sweeps, or is cancelled.
  bool Solve(double penalty, double tolerance, int most_sweeps, const Context& context);

  [[nodiscard]] const Scatter& scatter() const { return scatter_; }
  // The columns whose slopes are not 0, and those slopes.
  struct Support {
    std::vector<Index> columns;
    Vector slopes;
  };
  [[nodiscard]] Support Nonzero() const;
  [[nodiscard]] Matrix ProductsOfNonzero() const;

 private:
  // Returns whether any did.
  bool EnterViolators(double threshold);
  // Returns the greatest gain.
  double Sweep(double threshold);
  void CutAhead(double threshold);
  // Places among the entered columns.
  [[nodiscard]] std::vector<Index> NonzeroPlaces() const;

  Scatter scatter_;
  Products products_;
  std::vector<bool> has_entered_;
  std::vector<Index> entered_;
  // For each that has entered: its products with every column, and with the others that have, its
  // slope, and its product with the residual.
  std::vector<Vector> with_all_;
  Matrix among_;
  Vector slopes_;
  Vector pull_;
};

}  // namespace leadline
