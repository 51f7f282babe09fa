// The sum of squares that ols, ridge and lasso all reduce.
#pragma once

#include <span>
#include <vector>

#include "core/linear/rows.h"

namespace leadline {

// Weighted sums of products, about the weighted means if there is an intercept.
struct Scatter {
  // How far those means lie from the centres and level of the Squares.
  Vector centres;
  double level = 0;
  double weight = 0;
  // Among the columns, which may be left empty but for its diagonal; of the columns with the
  // target; and of the target. A constant column has a diagonal of exactly 0.
  Matrix products{};
  Vector diagonal{};
  Vector pull{};
  double total = 0;

  // From both triangles of the products of blocks of so many rows.
  static Scatter Of(const Matrix& gram, double rows);
  // From only their diagonal, and their last two columns.
  static Scatter Of(const Vector& squares, const ConstMatrixView& last, double rows);
};

// The rows of a regression. Each block's spare column holds the target. Columns and target are
// shifted, and each row is multiplied by the root of its weight; the weights average 1.
class Squares {
 public:
  // `rows` and the table must outlive it.
  static absl::StatusOr<Squares> Of(const Rows& rows, const TrainingData& data,
                                    const Context& context);

  [[nodiscard]] const Rows& rows() const { return *rows_; }
  [[nodiscard]] bool wide() const { return rows_->count() < rows_->width(); }
  [[nodiscard]] std::span<const double> targets() const { return targets_; }
  // Empty if every row counts once.
  [[nodiscard]] const Vector& roots() const { return roots_; }
  [[nodiscard]] double mean_weight() const { return mean_weight_; }
  [[nodiscard]] const Vector& centres() const { return centres_; }
  [[nodiscard]] double level() const { return level_; }

  // Adds to the shifts.
  void CentreOn(const Vector& centres, double level);

  absl::Status Visit(const Rows::Tour& tour, const Context& context,
                     absl::FunctionRef<void(Rows::Block&)> body) const;
  // The products of the blocks' columns, within each of `folds` random folds.
  [[nodiscard]] absl::StatusOr<std::vector<Matrix>> Grams(int folds, const Context& context) const;
  // The fold of each row of a block.
  [[nodiscard]] std::vector<int> Folds(int folds, const Context& context) const;
  // All the blocks, one above another.
  [[nodiscard]] absl::StatusOr<Matrix> Whole(const Context& context) const;
  // An upper triangular matrix with the same products, by Householder's QR.
  [[nodiscard]] absl::StatusOr<Matrix> Factor(const Context& context) const;
  // The sum of squared errors, from the rows themselves.
  [[nodiscard]] absl::StatusOr<double> Errors(const Vector& slopes, const Context& context) const;

 private:
  const Rows* rows_ = nullptr;
  std::span<const double> targets_;
  Vector roots_;
  double mean_weight_ = 1;
  Vector centres_;
  double level_ = 0;
};

// What a regression found. Deviations are for noise of deviation 1.
struct Solution {
  // The slopes of (basis - centres), and then the level.
  LongVector coefficients{};
  // As in state.proto.
  Matrix directions{};
  Vector deviations{};
  double other_deviation = 0;
  // The effective number of slopes.
  double parameters = 0;
  // The sums of squares of the errors, and of the target.
  double errors = 0;
  double total = 0;

  // Takes `errors` from the rows, if its value from the scatter has lost digits by cancellation.
  absl::Status MendErrors(const Squares& squares, const Context& context);
};

absl::Status CheckProducts(const ConstMatrixView& products);

}  // namespace leadline
