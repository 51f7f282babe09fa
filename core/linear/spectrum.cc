#include "core/linear/spectrum.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/status.h"
#include "core/numeric/blas.h"
#include "core/numeric/decompositions.h"

namespace leadline {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// Products whose least eigenvalue is this share of their greatest still give ten digits.
constexpr double kWellConditioned = 1e-6;

// How finely each column is known: an input far from 0 has few digits left once it is centred.
Vector Roundings(const Basis& basis) {
  Vector roundings = Vector::Zero(basis.width());
  for (Index j = 0; j < basis.width(); ++j) {
    for (const Index factor : basis.Factors(j)) {
      roundings[j] +=
          kEpsilon * std::abs(basis.UnitsOf(factor).centre) / basis.UnitsOf(factor).scale;
    }
  }
  return roundings;
}

absl::StatusOr<Scatter> ScatterOf(const Squares& squares, const Context& context) {
  const double rows = squares.rows().count();
  if (!squares.wide()) {
    ASSIGN_OR_RETURN(const std::vector<Matrix> grams, squares.Grams(1, context));
    return Scatter::Of(grams[0], rows);
  }
  ASSIGN_OR_RETURN(const Matrix whole, squares.Whole(context));
  Matrix last(whole.cols(), 2);
  Multiply(whole, whole.rightCols(2), Transposed::kLeft, last);
  return Scatter::Of(whole.colwise().squaredNorm(), last, rows);
}

}  // namespace

absl::StatusOr<Spectrum> Spectrum::Of(Squares& squares, bool equalise, const Context& context) {
  ASSIGN_OR_RETURN(const Scatter scatter, ScatterOf(squares, context));
  squares.CentreOn(scatter.centres, scatter.level);
  Spectrum spectrum(squares);
  spectrum.total_ = scatter.total;
  spectrum.scales_.setOnes(scatter.diagonal.size());
  for (Index j = 0; j < scatter.diagonal.size(); ++j) {
    if (scatter.diagonal[j] > 0) {
      spectrum.varying_.push_back(j);
      spectrum.scales_[j] = equalise ? 1 / std::sqrt(scatter.diagonal[j]) : 1;
    }
  }
  RETURN_IF_ERROR(squares.wide() ? spectrum.FromRowProducts(context)
                                 : spectrum.FromProducts(scatter));
  RETURN_IF_ERROR(context.Check());
  return spectrum;
}

void Spectrum::SetDirections(const ConstMatrixView& among_varying) {
  directions_.setZero(scales_.size(), among_varying.cols());
  directions_(varying_, Eigen::all) = among_varying;
}

absl::Status Spectrum::FromProducts(const Scatter& scatter) {
  const Matrix scaled = scales_.asDiagonal() * scatter.products * scales_.asDiagonal();
  ASSIGN_OR_RETURN(const SymmetricEigen eigen, SymmetricEigen::Of(scaled(varying_, varying_)));
  SetDirections(eigen.vectors);
  values_ = eigen.values.cwiseMax(0);
  pull_ = directions_.transpose() * scales_.cwiseProduct(scatter.pull);
  return absl::OkStatus();
}

absl::Status Spectrum::FromRowProducts(const Context& context) {
  ASSIGN_OR_RETURN(const Matrix whole, squares_->Whole(context));
  const Matrix scaled = whole(Eigen::all, varying_) * Vector(scales_(varying_)).asDiagonal();
  Matrix products = Matrix::Zero(whole.rows(), whole.rows());
  MultiplyByOwnTranspose(scaled, products);
  RETURN_IF_ERROR(context.Check());
  ASSIGN_OR_RETURN(const SymmetricEigen eigen, SymmetricEigen::Of(std::move(products)));
  RETURN_IF_ERROR(context.Check());
  // Centring leaves one eigenvalue at 0. Any other that is small may be rounding, or may not.
  const Index rank = (eigen.values.array() > kWellConditioned * eigen.values[0]).count();
  if (rank + (squares_->rows().basis().intercept() ? 1 : 0) < whole.rows()) {
    return FromRoot(whole);
  }
  values_ = eigen.values.head(rank);
  const Matrix left = eigen.vectors.leftCols(rank) * values_.array().rsqrt().matrix().asDiagonal();
  Matrix right(scaled.cols(), rank);
  Multiply(scaled, left, Transposed::kLeft, right);
  SetDirections(right);
  pull_ = values_.cwiseProduct(left.transpose() * whole.col(whole.cols() - 1));
  sharp_ = true;
  return absl::OkStatus();
}

absl::Status Spectrum::FromRoot(const Matrix& root) {
  ASSIGN_OR_RETURN(const Svd svd,
                   Svd::Of(root(Eigen::all, varying_) * Vector(scales_(varying_)).asDiagonal()));
  const double rows = squares_->rows().count();
  const Vector roundings =
      std::sqrt(rows) * Roundings(squares_->rows().basis()).cwiseProduct(scales_)(varying_);
  // Rounding in the decomposition grows about as the root of the size, and this leaves a margin.
  const double noise = 16 * kEpsilon * std::sqrt(rows + varying_.size());
  std::vector<Index> real;
  for (Index k = 0; k < svd.values.size(); ++k) {
    if (svd.values[k] > noise * svd.values[0] + svd.v.col(k).cwiseProduct(roundings).norm()) {
      real.push_back(k);
    }
  }
  SetDirections(Matrix(svd.v(Eigen::all, real)));
  values_ = svd.values(real).cwiseAbs2();
  pull_ = svd.values.cwiseProduct(svd.u.transpose() * root.col(root.cols() - 1))(real);
  sharp_ = true;
  return absl::OkStatus();
}

absl::Status Spectrum::Sharpen(double penalty, const Context& context) {
  if (sharp_ || values_.size() == 0 ||
      values_.minCoeff() + penalty >= kWellConditioned * values_[0]) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Matrix factor, squares_->Factor(context));
  RETURN_IF_ERROR(FromRoot(factor));
  return context.Check();
}

std::vector<Index> Spectrum::Collinear() const {
  constexpr double kSurelyLess = 1 - 1e-6;
  std::vector<Index> collinear;
  std::ranges::copy_if(varying_, std::back_inserter(collinear),
                       [&](Index j) { return directions_.row(j).squaredNorm() < kSurelyLess; });
  return collinear;
}

double Spectrum::Parameters(double penalty) const {
  return (values_.array() / (values_.array() + penalty)).sum();
}

double Spectrum::Errors(double penalty) const {
  const Eigen::ArrayXd along = pull_.array() / (values_.array() + penalty);
  return std::max(0.0, total_ - (along.square() * (values_.array() + 2 * penalty)).sum());
}

Solution Spectrum::Solve(double penalty) const {
  Solution solution{.directions = scales_.asDiagonal() * directions_,
                    .deviations = (values_.array() + penalty).rsqrt(),
                    .parameters = Parameters(penalty),
                    .errors = Errors(penalty),
                    .total = total_};
  const Vector slopes =
      solution.directions * (pull_.array() / (values_.array() + penalty)).matrix();
  solution.coefficients.resize(slopes.size() + 1);
  solution.coefficients << slopes.cast<long double>(), squares_->level();
  // The penalty is a prior, and is all that is known where the data say nothing.
  if (penalty > 0 && values_.size() < varying_.size()) {
    solution.other_deviation = 1 / std::sqrt(penalty);
  }
  return solution;
}

}  // namespace leadline
