#include "core/linear/squares.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/decompositions.h"
#include "core/numeric/gram.h"

namespace leadline {

Scatter Scatter::Of(const Vector& squares, const ConstMatrixView& last, double rows) {
  const Index p = squares.size() - 2;
  // With no intercept, the column of ones is zeros, and so are the means.
  const double ones = squares[p];
  const Vector means = last.col(0) / (ones > 0 ? ones : 1);
  Scatter scatter{means.head(p), means[p + 1], ones > 0 ? ones : rows};
  const Eigen::ArrayXd about_zero = squares.head(p);
  const Eigen::ArrayXd about_mean = about_zero - ones * scatter.centres.array().square();
  // What rounding leaves of a constant: in that subtraction, and in the scaling of an input.
  scatter.diagonal = (about_mean > 1e-13 * about_zero + 1e-29 * rows).select(about_mean, 0);
  scatter.pull = (scatter.diagonal.array() > 0)
                     .select(last.col(1).head(p) - ones * scatter.level * scatter.centres, 0);
  scatter.total = std::max(0.0, squares[p + 1] - ones * scatter.level * scatter.level);
  return scatter;
}

Scatter Scatter::Of(const Matrix& gram, double rows) {
  const Index p = gram.cols() - 2;
  Scatter scatter = Of(gram.diagonal(), gram.rightCols(2), rows);
  scatter.products = gram.topLeftCorner(p, p);
  scatter.products.noalias() -= gram.col(p).head(p) * scatter.centres.transpose();
  return scatter;
}

absl::Status CheckProducts(const ConstMatrixView& products) {
  if (products.allFinite()) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "option degree: the products of the inputs overflow; lower it, or turn on standardize");
}

absl::StatusOr<Squares> Squares::Of(const Rows& rows, const TrainingData& data,
                                    const Context& context) {
  Squares squares;
  squares.rows_ = &rows;
  squares.targets_ = data.targets[0]->numbers;
  squares.centres_.setZero(rows.width());
  if (!data.weights.empty()) {
    const auto weights = Vector::Map(data.weights.data(), rows.count());
    squares.mean_weight_ = weights.mean();
    squares.roots_ = (weights / squares.mean_weight_).cwiseSqrt();
  }
  if (!rows.basis().intercept()) {
    return squares;
  }
  squares.level_ = Spread::Of(Vector::Map(squares.targets_.data(), rows.count())).centre;
  // The columns are near enough centred already, unless weights have moved their means.
  if (!data.weights.empty()) {
    Matrix sums = Matrix::Zero(rows.width() + 2, rows.Parts({}));
    RETURN_IF_ERROR(squares.Visit({}, context, [&](Rows::Block& block) {
      sums.col(block.part) += block.values.transpose() * block.values.col(rows.width());
    }));
    const Vector means = sums.rowwise().sum() / rows.count();
    squares.CentreOn(means.head(rows.width()), means[rows.width() + 1]);
  }
  return squares;
}

void Squares::CentreOn(const Vector& centres, double level) {
  centres_ += centres;
  level_ += level;
}

absl::Status Squares::Visit(const Rows::Tour& tour, const Context& context,
                            absl::FunctionRef<void(Rows::Block&)> body) const {
  const Index p = rows_->width();
  const bool shifted = !centres_.isZero(0);
  return rows_->Visit(tour, context, [&](Rows::Block& block) {
    MatrixView& values = block.values;
    values.col(p + 1) = Eigen::ArrayXd::Map(&targets_[block.begin], values.rows()) - level_;
    for (Index j = 0; shifted && j < p; ++j) {
      values.col(j).array() -= centres_[j];
    }
    if (roots_.size() > 0) {
      values.array().colwise() *= roots_.segment(block.begin, values.rows()).array();
    }
    body(block);
  });
}

std::vector<int> Squares::Folds(int folds, const Context& context) const {
  std::vector<int> of_row(rows_->block_rows());
  for (int row = 0; row < of_row.size(); ++row) {
    of_row[row] = row % folds;
  }
  Random random = context.Stream("folds");
  std::shuffle(of_row.begin(), of_row.end(), random.engine());
  return of_row;
}

absl::StatusOr<std::vector<Matrix>> Squares::Grams(int folds, const Context& context) const {
  const Index size = rows_->width() + 2;
  const Rows::Tour tour{.kept = folds * size * size};
  std::vector<std::vector<Index>> members(folds);
  if (folds > 1) {
    Index row = 0;
    for (const int fold : Folds(folds, context)) {
      members[fold].push_back(row++);
    }
  }
  std::vector<Matrix> grams(rows_->Parts(tour) * folds, Matrix::Zero(size, size));
  RETURN_IF_ERROR(Visit(tour, context, [&](Rows::Block& block) {
    if (folds == 1) {
      AddGram(block.values, grams[block.part]);
      return;
    }
    for (int fold = 0; fold < folds; ++fold) {
      const std::vector<Index>& all = members[fold];
      const std::span<const Index> some(all.begin(),
                                        std::ranges::lower_bound(all, block.values.rows()));
      AddGram(Matrix(block.values(some, Eigen::all)), grams[block.part * folds + fold]);
    }
  }));
  for (size_t i = folds; i < grams.size(); ++i) {
    grams[i % folds] += grams[i];
  }
  grams.resize(folds);
  for (Matrix& gram : grams) {
    gram.triangularView<Eigen::StrictlyUpper>() = gram.transpose();
    RETURN_IF_ERROR(CheckProducts(gram.diagonal()));
  }
  return grams;
}

absl::StatusOr<Matrix> Squares::Whole(const Context& context) const {
  Matrix whole(rows_->count(), rows_->width() + 2);
  RETURN_IF_ERROR(Visit({}, context, [&](Rows::Block& block) {
    whole.middleRows(block.begin, block.values.rows()) = block.values;
  }));
  RETURN_IF_ERROR(CheckProducts(whole.colwise().squaredNorm()));
  return whole;
}

absl::StatusOr<Matrix> Squares::Factor(const Context& context) const {
  const Index size = rows_->width() + 2;
  // Parts are merged one by one, so each should be much taller than it is wide.
  const Rows::Tour tour{.kept = 32 * size * size};
  std::vector<Matrix> factors(rows_->Parts(tour), Matrix::Zero(size, size));
  RETURN_IF_ERROR(Visit(tour, context, [&](Rows::Block& block) {
    AddRowsToFactor(block.values, factors[block.part]);
  }));
  for (size_t part = 1; part < factors.size(); ++part) {
    AddRowsToFactor(factors[part], factors[0]);
  }
  return std::move(factors[0]);
}

absl::StatusOr<double> Squares::Errors(const Vector& slopes, const Context& context) const {
  Vector sums = Vector::Zero(rows_->Parts({}));
  RETURN_IF_ERROR(Visit({}, context, [&](Rows::Block& block) {
    sums[block.part] +=
        (block.values.rightCols(1) - block.values.leftCols(slopes.size()) * slopes).squaredNorm();
  }));
  return sums.sum();
}

absl::Status Solution::MendErrors(const Squares& squares, const Context& context) {
  constexpr double kLeastShare = 1e-4;
  if (errors < kLeastShare * total) {
    const Vector slopes = coefficients.head(squares.rows().width()).cast<double>();
    ASSIGN_OR_RETURN(errors, squares.Errors(slopes, context));
  }
  return absl::OkStatus();
}

}  // namespace leadline
