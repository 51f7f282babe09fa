#include "core/campaign/surrogate/posterior.h"

#include <cmath>

#include "core/base/status.h"
#include "core/numeric/blas.h"
#include "core/numeric/cholesky.h"
#include "core/numeric/tile.h"

namespace leadline::campaign {
namespace {

// Rounding leaves about this share of the prior variance unknown.
constexpr double kResolution = 1e-12;

}  // namespace

absl::StatusOr<Posterior> Posterior::Given(Covariance covariance, const Matrix& points,
                                           const Vector& values, const Vector& variances) {
  Posterior posterior(std::move(covariance));
  posterior.embedded_ = posterior.covariance_.Embed(points);
  Matrix matrix = posterior.covariance_.Between(posterior.embedded_, posterior.embedded_);
  matrix.diagonal() += variances;
  ASSIGN_OR_RETURN(const Cholesky factor, Cholesky::Of(matrix));
  posterior.lower_ = factor.lower();
  posterior.whitened_ = posterior.lower_.triangularView<Eigen::Lower>().solve(values);
  posterior.UpdateWeights();
  if (!posterior.weights_.allFinite()) {
    return absl::InternalError("the surrogate's weights are not finite");
  }
  return posterior;
}

void Posterior::UpdateWeights() {
  weights_ = lower_.triangularView<Eigen::Lower>().transpose().solve(whitened_);
}

double Posterior::Deviation(double explained) const {
  return std::sqrt(
      std::max(covariance_.variance() - explained, kResolution * covariance_.variance()));
}

Moments Posterior::At(const Matrix& points) const {
  Matrix cross = covariance_.Between(covariance_.Embed(points), embedded_);
  Vector means = cross * weights_;
  SolveTile(lower_, cross);
  const Vector explained = cross.rowwise().squaredNorm();
  return {std::move(means), explained.unaryExpr([&](double part) { return Deviation(part); })};
}

LocalMoments Posterior::Near(const Vector& point) const {
  Matrix derivatives;
  Vector cross = covariance_.WithPoint(embedded_, point, derivatives);
  const double mean = cross.dot(weights_);
  lower_.triangularView<Eigen::Lower>().solveInPlace(cross);
  const double deviation = Deviation(cross.squaredNorm());
  lower_.triangularView<Eigen::Lower>().transpose().solveInPlace(cross);
  return {mean, deviation, derivatives.transpose() * weights_,
          derivatives.transpose() * cross / -deviation};
}

Vector Posterior::Means(const Matrix& points) const {
  return covariance_.Between(embedded_, covariance_.Embed(points)).transpose() * weights_;
}

Matrix Posterior::JointCovariance(const Matrix& points) const {
  const Matrix embedded = covariance_.Embed(points);
  Matrix cross = covariance_.Between(embedded, embedded_);
  SolveTile(lower_, cross);
  Matrix joint = covariance_.Between(embedded, embedded);
  MultiplyByOwnTranspose(cross, joint, -1, 1);
  joint.diagonal().array() += 100 * kResolution * covariance_.variance();
  return joint;
}

Moments Posterior::LeaveOneOut() const {
  // Rasmussen & Williams (2006), equation 5.12.
  Matrix inverse = Matrix::Identity(lower_.rows(), lower_.cols());
  SolveTile(lower_, inverse, /*upper_triangular=*/true);
  const Vector precisions = inverse.rowwise().squaredNorm();
  const Vector values = lower_.triangularView<Eigen::Lower>() * whitened_;
  return {values - weights_.cwiseQuotient(precisions), precisions.array().rsqrt()};
}

double Posterior::Assume(const Vector& point, double surprise, double variance) {
  const Matrix embedded = covariance_.Embed(point.transpose());
  Vector cross = covariance_.Between(embedded_, embedded);
  lower_.triangularView<Eigen::Lower>().solveInPlace(cross);
  const double mean = cross.dot(whitened_);
  const double deviation = std::hypot(Deviation(cross.squaredNorm()), std::sqrt(variance));

  const Index last = lower_.rows();
  embedded_.conservativeResize(last + 1, Eigen::NoChange);
  embedded_.row(last) = embedded;
  lower_.conservativeResize(last + 1, last + 1);
  lower_.col(last).setZero();
  lower_.row(last).head(last) = cross;
  lower_(last, last) = deviation;
  whitened_.conservativeResize(last + 1);
  whitened_[last] = surprise;
  UpdateWeights();
  return mean + surprise * deviation;
}

}  // namespace leadline::campaign
