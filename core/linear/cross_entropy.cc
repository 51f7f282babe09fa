#include "core/linear/cross_entropy.h"

#include <algorithm>
#include <cmath>

#include "core/numeric/blas.h"
#include "core/numeric/gram.h"
#include "core/numeric/softmax.h"

namespace leadline {
namespace {

// The curvature along the sum of the classes' coefficients: about that along their differences.
double SumPenalty(Index classes) { return classes > 2 ? 0.1 / (classes * classes) : 0; }

}  // namespace

Matrix Scores(const ConstMatrixView& block, const ConstMatrixView& coefficients, Index classes) {
  const auto columns = block.leftCols(coefficients.rows());
  Matrix scores = Matrix::Zero(block.rows(), classes);
  if (classes == 2) {
    scores.col(1).noalias() += columns * coefficients.col(0);
  } else if (classes > 2 && block.rows() == 1) {
    const Vector row = columns.row(0);
    scores.row(0) = coefficients.transpose() * row;
  } else if (classes > 2) {
    Multiply(columns, coefficients, Transposed::kNeither, scores);
  }
  return scores;
}

CrossEntropy::CrossEntropy(const Rows& rows, const TrainingData& data, double penalty,
                           const Context& context, Index stride)
    : rows_(rows),
      labels_(data.labels),
      weights_(data.weights),
      context_(context),
      classes_(data.classes()),
      scored_(ScoredClasses(classes_)),
      stride_(stride),
      used_(Vector::Ones(rows.width() + 1)) {
  for (Index begin = 0; begin < rows.count(); begin += stride * rows.block_rows()) {
    const Index size = std::min(rows.block_rows(), rows.count() - begin);
    weight_ += weights_.empty() ? size : Vector::Map(&weights_[begin], size).sum();
  }
  used_(rows.basis().references()).setZero();
  used_[rows.width()] = rows.basis().intercept() ? 1 : 0;
  penalties_.setConstant(used_.size(), penalty / weight_);
  penalties_[rows.width()] = 0;
  penalties_ += Vector::Ones(used_.size()) - used_;
}

Vector CrossEntropy::Start() const {
  Vector shares = Vector::Zero(classes_);
  for (Index row = 0; row < rows_.count(); ++row) {
    shares[labels_[row]] += WeightOf(row);
  }
  const Eigen::ArrayXd logs = shares.array().log();
  Matrix start = Matrix::Zero(used_.size(), scored_);
  if (rows_.basis().intercept()) {
    start.row(rows_.width()) = logs.tail(scored_) - (classes_ > 2 ? logs.mean() : logs[0]);
  }
  return Vector::Map(start.data(), start.size());
}

double CrossEntropy::Penalty(const Vector& x, Vector& gradient) const {
  const auto coefficients = Shaped(x);
  auto slope = Matrix::Map(gradient.data(), used_.size(), scored_);
  slope += penalties_.asDiagonal() * coefficients;
  double twice = (penalties_.asDiagonal() * coefficients.cwiseAbs2()).sum();
  if (classes_ > 2) {
    const Vector sums = coefficients.rowwise().sum();
    slope.colwise() += SumPenalty(classes_) * sums;
    twice += SumPenalty(classes_) * sums.squaredNorm();
  }
  return twice / 2;
}

double CrossEntropy::Evaluate(const Vector& x, Vector& gradient) {
  const Rows::Tour tour{.kept = x.size(), .stride = stride_};
  Vector values = Vector::Zero(rows_.Parts(tour));
  Matrix slopes = Matrix::Zero(x.size(), values.size());
  const absl::Status status = rows_.Visit(tour, context_, [&](Rows::Block& block) {
    const auto columns = block.values.leftCols(used_.size());
    const int32_t* labels = &labels_[block.begin];
    Matrix errors = Scores(columns, Shaped(x), classes_);
    Eigen::ArrayXd losses(errors.rows());
    for (Index row = 0; row < errors.rows(); ++row) {
      losses[row] = -errors(row, labels[row]);
    }
    losses += Softmax(errors);
    for (Index row = 0; row < errors.rows(); ++row) {
      errors(row, labels[row]) -= 1;
    }
    if (!weights_.empty()) {
      const auto weights = Eigen::ArrayXd::Map(&weights_[block.begin], errors.rows());
      losses *= weights;
      errors.array().colwise() *= weights;
    }
    values[block.part] += losses.sum();
    if (classes_ == 2) {
      slopes.col(block.part) += columns.transpose() * errors.col(1);
    } else if (classes_ > 2) {
      auto slope = Matrix::Map(slopes.col(block.part).data(), used_.size(), scored_);
      Multiply(columns, errors, Transposed::kLeft, slope, 1, 1);
    }
  });
  gradient = slopes.rowwise().sum() / weight_;
  return status.ok() ? values.sum() / weight_ + Penalty(x, gradient) : NAN;
}

Matrix CrossEntropy::Hessian(const Vector& x) {
  const Index size = used_.size();
  const Index unscored = classes_ - scored_;
  const Rows::Tour tour{.kept = x.size() * x.size(), .stride = stride_};
  std::vector<Matrix> parts(rows_.Parts(tour), Matrix::Zero(x.size(), x.size()));
  const auto corner = [&](Matrix& whole, Index k, Index l) {
    return whole.block((k - unscored) * size, (l - unscored) * size, size, size);
  };
  // Each pair of classes adds p(k) p(l) x x' along the difference of their coefficients. The pair's
  // sum is gathered in the corner (k, l), or for two classes in the only corner.
  const absl::Status status = rows_.Visit(tour, context_, [&](Rows::Block& block) {
    Matrix roots = Scores(block.values, Shaped(x), classes_);
    Softmax(roots);
    roots = roots.cwiseSqrt();
    Vector weights = Vector::Ones(roots.rows());
    if (!weights_.empty()) {
      weights = Vector::Map(&weights_[block.begin], roots.rows()).cwiseSqrt();
    }
    Matrix weighted;
    for (Index k = 1; k < classes_ && context_.Check().ok(); ++k) {
      for (Index l = 0; l < k; ++l) {
        const Vector scales = weights.cwiseProduct(roots.col(k)).cwiseProduct(roots.col(l));
        weighted = scales.asDiagonal() * block.values.leftCols(size);
        AddGram(weighted, corner(parts[block.part], k, std::max(l, unscored)));
      }
    }
  });
  Matrix hessian = Matrix::Constant(x.size(), x.size(), status.ok() ? 0 : NAN);
  for (const Matrix& part : parts) {
    hessian += part / weight_;
  }
  for (Index k = unscored; k < classes_; ++k) {
    for (Index l = unscored; l < k; ++l) {
      const Matrix pair = corner(hessian, k, l).selfadjointView<Eigen::Lower>();
      corner(hessian, k, k) += pair;
      corner(hessian, l, l) += pair;
      corner(hessian, k, l) = SumPenalty(classes_) * Matrix::Identity(size, size) - pair;
    }
    corner(hessian, k, k).diagonal().array() += penalties_.array() + SumPenalty(classes_);
  }
  return hessian.selfadjointView<Eigen::Lower>();
}

void CrossEntropy::Estimate(const Vector& x, std::span<const int64_t> batch, Vector& gradient) {
  if (by_row_.size() == 0) {
    by_row_.setZero(used_.size(), rows_.count());
    const auto transpose = [&](Rows::Block& block) {
      by_row_.middleCols(block.begin, block.values.rows()) =
          block.values.leftCols(used_.size()).transpose();
    };
    rows_.Visit({}, context_, transpose).IgnoreError();
  }
  Matrix errors = Matrix::Zero(batch.size(), classes_);
  for (Index i = 0; i < batch.size(); ++i) {
    errors.row(i).tail(scored_) = by_row_.col(batch[i]).transpose().lazyProduct(Shaped(x));
  }
  Softmax(errors);
  gradient.setZero();
  auto slope = Matrix::Map(gradient.data(), used_.size(), scored_);
  for (Index i = 0; i < batch.size(); ++i) {
    errors(i, labels_[batch[i]]) -= 1;
    const double share = WeightOf(batch[i]) * rows_.count() / (weight_ * batch.size());
    for (Index k = 0; k < scored_; ++k) {
      slope.col(k) += share * errors(i, classes_ - scored_ + k) * by_row_.col(batch[i]);
    }
  }
  Penalty(x, gradient);
}

}  // namespace leadline
