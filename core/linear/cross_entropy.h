#pragma once

#include "core/linear/rows.h"
#include "core/optimize/minimize.h"

namespace leadline {

// How many classes have coefficients. Of two, the first has a score of 0.
inline Index ScoredClasses(Index classes) { return classes <= 2 ? classes - 1 : classes; }

// A column for each class. `coefficients` has one for each scored class, ending in its intercept.
Matrix Scores(const ConstMatrixView& block, const ConstMatrixView& coefficients, Index classes);

// The weighted mean of the rows' cross-entropies, with a ridge penalty on the slopes. Adding the
// same to every class's score changes nothing, so a further term holds their sum at 0.
class CrossEntropy final : public Loss {
 public:
  // It takes one block of rows in `stride`. All that it is given must outlive it.
  CrossEntropy(const Rows& rows, const TrainingData& data, double penalty, const Context& context,
               Index stride = 1);

  // No slopes, and the intercepts that give each class its share.
  [[nodiscard]] Vector Start() const;
  [[nodiscard]] double weight() const { return weight_; }
  // 0 for a row of the coefficients whose column of the basis is always 0, and otherwise 1.
  [[nodiscard]] const Vector& used() const { return used_; }
  // The part of the value that is not cross-entropy. Adds its gradient.
  double Penalty(const Vector& x, Vector& gradient) const;

  // Once cancelled, these give NaN.
  double Evaluate(const Vector& x, Vector& gradient) override;
  Matrix Hessian(const Vector& x) override;
  [[nodiscard]] Index terms() const override { return rows_.count(); }
  void Estimate(const Vector& x, std::span<const int64_t> batch, Vector& gradient) override;

 private:
  [[nodiscard]] double WeightOf(Index row) const { return weights_.empty() ? 1 : weights_[row]; }
  [[nodiscard]] Eigen::Map<const Matrix> Shaped(const Vector& x) const {
    return {x.data(), used_.size(), scored_};
  }

  const Rows& rows_;
  const std::vector<int32_t>& labels_;
  std::span<const double> weights_;
  const Context& context_;
  Index classes_;
  Index scored_;
  Index stride_;
  double weight_ = 0;
  Vector used_;
  // For each row of the coefficients.
  Vector penalties_;
  // A column for each row, made for the first batch.
  Matrix by_row_;
};

}  // namespace leadline
