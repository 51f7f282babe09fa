#include "core/gp/posterior.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/blas.h"

namespace leadline {
namespace {

constexpr Index kTile = Kernel::kTile;

// Calls body(i, rows, j, columns) on the tiles that cover an n x n lower triangle. The tiles of one
// column run in order, on one thread.
absl::Status ForLowerTiles(Index n, const Context& context,
                           absl::FunctionRef<void(Index, Index, Index, Index)> body) {
  ParallelBlocks(n, kTile, [&](Index j, Index columns) {
    for (Index i = j; i < n && context.Check().ok(); i += kTile) {
      body(i, std::min(kTile, n - i), j, columns);
    }
  });
  return context.Check();
}

// Only the lower triangle is filled in.
absl::StatusOr<Matrix> Gram(const Kernel& kernel, const Vector& values, const Matrix& points,
                            const Context& context) {
  Matrix gram(points.rows(), points.rows());
  const auto fill = [&](Index i, Index rows, Index j, Index columns) {
    kernel.Evaluate(values, points.middleRows(i, rows), points.middleRows(j, columns),
                    gram.block(i, j, rows, columns));
  };
  RETURN_IF_ERROR(ForLowerTiles(points.rows(), context, fill));
  return gram;
}

}  // namespace

Observations Observations::Rows(const std::vector<Index>& rows) const {
  return {x(rows, Eigen::seqN(0, x.cols())), y(rows), known_noise(rows)};
}

absl::StatusOr<Posterior> Posterior::Of(const Kernel& kernel, Vector values,
                                        const Observations& data, const Context& context) {
  Posterior posterior;
  posterior.kernel_ = &kernel;
  posterior.data_ = &data;
  posterior.values_ = std::move(values);
  ASSIGN_OR_RETURN(Matrix gram, Gram(kernel, posterior.values_, data.x, context));
  gram.diagonal().array() += data.known_noise.array() + posterior.shared_noise();
  ASSIGN_OR_RETURN(posterior.factor_, Cholesky::Of(gram, context));
  posterior.weights_ = posterior.factor_.Solve(data.y);
  return posterior;
}

double Posterior::LogMarginalLikelihood() const {
  return -0.5 * (data_->y.dot(weights_) + factor_.LogDeterminant() +
                 data_->size() * std::log(2 * std::numbers::pi));
}

absl::StatusOr<Vector> Posterior::Gradient(const Context& context) const {
  ASSIGN_OR_RETURN(const Matrix inverse, factor_.Inverse(context));
  const Index n = data_->size();
  std::vector<Vector> parts((n + kTile - 1) / kTile, Vector::Zero(values_.size()));
  const auto add = [&](Index i, Index rows, Index j, Index columns) {
    const auto outer =
        weights_.segment(i, rows).lazyProduct(weights_.segment(j, columns).transpose());
    // A tile below the diagonal stands for its mirror image too.
    const Matrix weights = (i == j ? 0.5 : 1.0) * (outer - inverse.block(i, j, rows, columns));
    kernel_->AddGradient(values_, data_->x.middleRows(i, rows), data_->x.middleRows(j, columns),
                         weights, parts[j / kTile]);
  };
  RETURN_IF_ERROR(ForLowerTiles(n, context, add));
  Vector gradient = Vector::Zero(values_.size());
  for (const Vector& part : parts) {
    gradient += part;
  }
  gradient[gradient.size() - 1] = 0.5 * shared_noise() * (weights_.squaredNorm() - inverse.trace());
  return gradient;
}

absl::StatusOr<Matrix> Posterior::Information(const std::vector<Index>& chosen,
                                              const Context& context) const {
  // A coarse difference is enough to guide a search, and is not swamped by rounding.
  constexpr double kStep = 0.01;
  const auto fitted = [&](const Vector& values) -> absl::StatusOr<Vector> {
    ASSIGN_OR_RETURN(const Matrix gram, Gram(*kernel_, values, data_->x, context));
    return Vector(gram.selfadjointView<Eigen::Lower>() * weights_ +
                  values[values.size() - 1] * weights_);
  };
  ASSIGN_OR_RETURN(const Vector here, fitted(values_));
  Matrix changes(data_->size(), chosen.size());
  for (Index k = 0; k < changes.cols(); ++k) {
    Vector moved = values_;
    moved[chosen[k]] *= std::exp(kStep);
    ASSIGN_OR_RETURN(const Vector there, fitted(moved));
    changes.col(k) = (there - here) / kStep;
  }
  factor_.SolveLowerInPlace(changes);
  Matrix information(changes.cols(), changes.cols());
  Multiply(changes, changes, Transposed::kLeft, information, 0.5);
  return information;
}

absl::StatusOr<Posterior::Moments> Posterior::At(const Matrix& points, Detail detail,
                                                 const Context& context) const {
  const Index count = points.rows();
  Moments moments{Vector(count), Vector::Zero(count), Matrix()};
  // A row for each point: its covariances with the data, through inverse(L).
  Matrix explained(detail == Detail::kCovariance ? count : 0, data_->size());
  ParallelBlocks(count, kTile, [&](Index first, Index rows) {
    if (!context.Check().ok()) {
      return;
    }
    Matrix cross(rows, data_->size());
    kernel_->Evaluate(values_, points.middleRows(first, rows), data_->x, cross);
    moments.mean.segment(first, rows) = cross * weights_;
    if (detail == Detail::kMean) {
      return;
    }
    factor_.SolveRowsInPlace(cross);
    const Vector left =
        kernel_->Diagonal(values_, points.middleRows(first, rows)) - cross.rowwise().squaredNorm();
    moments.variance.segment(first, rows) = (left.array() < 0).select(0, left);
    if (detail == Detail::kCovariance) {
      explained.middleRows(first, rows) = cross;
    }
  });
  RETURN_IF_ERROR(context.Check());
  if (detail == Detail::kCovariance) {
    Matrix& covariance = moments.covariance;
    ASSIGN_OR_RETURN(covariance, Gram(*kernel_, values_, points, context));
    const auto subtract = [&](Index i, Index rows, Index j, Index columns) {
      Multiply(explained.middleRows(i, rows), explained.middleRows(j, columns), Transposed::kRight,
               covariance.block(i, j, rows, columns), -1, 1);
    };
    RETURN_IF_ERROR(ForLowerTiles(count, context, subtract));
    covariance.triangularView<Eigen::StrictlyUpper>() = covariance.transpose();
    covariance.diagonal() = moments.variance;
  }
  return moments;
}

}  // namespace leadline
