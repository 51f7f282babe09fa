#pragma once

#include <vector>

#include "core/formula/expression.h"

namespace leadline {

// An expression evaluated on many rows at once, a node at a time. Its first variables differ from
// row to row; the others are shared, and what depends on them alone is worked out once.
class RowExpression {
 public:
  // `expression` must outlive it. `columns` is how many variables the rows give.
  RowExpression(const Expression& expression, Index columns, const Vector& shared);

  // The value at each row.
  Vector Evaluate(const ConstMatrixView& rows);
  // The weighted sum of those. Adds its gradient with respect to the shared variables.
  double Sum(const ConstMatrixView& rows, const Eigen::Ref<const Vector>& weights,
             Eigen::Ref<Vector> gradient);

 private:
  // Each takes as many rows as `values_` has, or fewer.
  void Forward(const ConstMatrixView& rows);
  void ForwardRowByRow(int index, const ConstMatrixView& rows);
  void Backward(int index, Index rows);
  // Sets `partials_` to the derivative of a node, other than a sum, with respect to a child.
  void Differentiate(int index, int place, Index rows);

  const Expression& expression_;
  Vector x_;
  Expression::Values scalars_;
  // For each node: whether it depends on the row, and on the shared variables.
  std::vector<bool> by_row_;
  std::vector<bool> by_shared_;
  // A column for each node: its values, and the sum's derivatives with respect to them.
  Eigen::ArrayXXd values_;
  Eigen::ArrayXXd adjoints_;
  Eigen::ArrayXd partials_;
};

}  // namespace leadline
