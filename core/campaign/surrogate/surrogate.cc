#include "core/campaign/surrogate/surrogate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/numeric/blas.h"
#include "core/numeric/cholesky.h"
#include "core/numeric/normal.h"

namespace leadline::campaign {
namespace {

// Gauss-Hermite quadrature against the standard normal density: nodes and their weights.
constexpr std::array<std::pair<double, double>, 5> kQuadrature = {{
    {-2.8569700138728056, 0.011257411327720689},
    {-1.3556261799742659, 0.22207592200561265},
    {0, 0.5333333333333333},
    {1.3556261799742659, 0.22207592200561265},
    {2.8569700138728056, 0.011257411327720689},
}};

}  // namespace

std::vector<Moments> Surrogate::MomentsAt(const Matrix& points) const {
  std::vector<Moments> moments;
  moments.reserve(members_.size());
  for (const Member& member : members_) {
    moments.push_back(member.posterior.At(points));
  }
  return moments;
}

double Surrogate::Cdf(const std::vector<Moments>& moments, Index point, double value) const {
  if (std::isinf(value)) {
    return value > 0 ? 1 : 0;
  }
  double sum = 0;
  for (int m = 0; m < members_.size(); ++m) {
    sum += NormalCdf((Warp(m, value) - moments[m].means[point]) / moments[m].deviations[point]);
  }
  return sum / static_cast<double>(members_.size());
}

// Where the mixture's distribution function reaches that of a standard normal at `z`.
double Surrogate::Quantile(const std::vector<Moments>& moments, Index point, double z) const {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (int m = 0; m < members_.size(); ++m) {
    const double own = Unwarp(m, moments[m].means[point] + z * moments[m].deviations[point]);
    low = std::min(low, own);
    high = std::max(high, own);
  }
  constexpr int kBisections = 12;
  for (int i = 0; i < kBisections && low < high; ++i) {
    const double middle = std::midpoint(low, high);
    (Cdf(moments, point, middle) < NormalCdf(z) ? low : high) = middle;
  }
  return std::midpoint(low, high);
}

std::vector<Belief> Surrogate::Mix(const std::vector<Moments>& moments) const {
  std::vector<Belief> beliefs;
  Vector values(members_.size() * kQuadrature.size());
  Vector weights(values.size());
  for (Index point = 0; point < moments[0].means.size(); ++point) {
    for (int m = 0, i = 0; m < members_.size(); ++m) {
      for (const auto& [node, weight] : kQuadrature) {
        values[i] = Unwarp(m, moments[m].means[point] + node * moments[m].deviations[point]);
        weights[i++] = weight / static_cast<double>(members_.size());
      }
    }
    const double mean = weights.dot(values);
    const Vector offsets = (values.array() - mean) * weights.array().sqrt();
    beliefs.push_back({mean, offsets.stableNorm(), Quantile(moments, point, -kNormal95),
                       Quantile(moments, point, kNormal95)});
  }
  return beliefs;
}

std::vector<Belief> Surrogate::Beliefs(const Matrix& points) const {
  return Mix(MomentsAt(points));
}

std::vector<Belief> Surrogate::LeaveOneOut() const {
  std::vector<Moments> moments;
  moments.reserve(members_.size());
  for (const Member& member : members_) {
    moments.push_back(member.posterior.LeaveOneOut());
  }
  return Mix(moments);
}

Vector Surrogate::Medians(const Matrix& points) const {
  Vector sum = Vector::Zero(points.rows());
  for (int m = 0; m < members_.size(); ++m) {
    sum +=
        members_[m].posterior.Means(points).unaryExpr([&](double mean) { return Unwarp(m, mean); });
  }
  return sum / static_cast<double>(members_.size());
}

Vector Surrogate::Chances(const Matrix& points, double low, double high) const {
  const std::vector<Moments> moments = MomentsAt(points);
  return Vector::NullaryExpr(points.rows(),
                             [&](Index i) { return Cdf(moments, i, high) - Cdf(moments, i, low); });
}

absl::StatusOr<Matrix> Surrogate::Draw(const Matrix& points, Index count, Random random,
                                       const Context& context) const {
  const Index members = std::ssize(members_);
  const Index first = random.Below(static_cast<int>(members));
  Matrix draws(points.rows(), count);
  for (Index turn = 0; turn < std::min(members, count); ++turn) {
    const auto member = static_cast<int>((first + turn) % members);
    const Posterior& posterior = members_[member].posterior;
    ASSIGN_OR_RETURN(const Cholesky factor,
                     Cholesky::Of(posterior.JointCovariance(points), context));
    const Matrix normals = Matrix::NullaryExpr(
        points.rows(), (count - turn + members - 1) / members, [&] { return random.Normal(); });
    Matrix warped = posterior.Means(points).replicate(1, normals.cols());
    Multiply(factor.lower(), normals, Transposed::kNeither, warped, 1, 1);
    draws(Eigen::all, Eigen::seq(turn, count - 1, members)) =
        warped.unaryExpr([&](double value) { return Unwarp(member, value); });
  }
  return draws;
}

}  // namespace leadline::campaign
