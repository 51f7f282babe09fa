#include "core/campaign/surrogate/covariance.h"

#include <algorithm>
#include <cmath>

#include "core/kernel/radial.h"

namespace leadline::campaign {
namespace {

using Eigen::ArrayXd;

// The variance of the unknown constant that the readings vary about.
constexpr double kConstantVariance = 0.3;
// Below this, a surrogate would explain each reading alone, and predict nothing.
constexpr double kShortestLengthscale = 0.05;
// Pairs evaluated together: enough to vectorise, and few enough to stay in the first-level cache.
constexpr Index kPairsInBlock = 512;

// (e^(bend u) - 1) / (e^bend - 1) from 0 to 1, and straight beyond. It lets an input act faster at
// one end of its range, as times and concentrations do.
struct BentInput {
  BentInput(const ArrayXd& units, double bend)
      : gain(std::expm1(bend)), inside(units.max(0).min(1)) {
    growth = (bend * inside).exp();
    values = (growth - 1) / gain + (units - inside);
  }

  [[nodiscard]] ArrayXd BendDerivative() const {
    return (inside * growth - (growth - 1) * ((gain + 1) / gain)) / gain;
  }

  double gain;
  ArrayXd inside;
  ArrayXd growth;
  ArrayXd values;
};

void Profile(Radial profile, const ArrayXd& squares, ArrayXd& values, ArrayXd* slopes) {
  values.resize(squares.size());
  if (slopes == nullptr) {
    RadialValue(profile, squares.matrix(), values.matrix());
    return;
  }
  slopes->resize(squares.size());
  RadialValueAndSlope(profile, squares.matrix(), values.matrix(), slopes->matrix());
}

// Calls visit(column, offset, count) for each column of the strict lower triangle, where `offset`
// is the column's place among all the pairs.
template <typename Visit>
void ForEachColumn(Index size, Visit visit) {
  for (Index column = 0, offset = 0; column < size; offset += size - column - 1, ++column) {
    visit(column, offset, size - column - 1);
  }
}

}  // namespace

Covariance::Covariance(std::shared_ptr<const Inputs> inputs, const Vector& hyperparameters)
    : inputs_(std::move(inputs)),
      smooth_(std::exp(hyperparameters[kSmoothVariance])),
      rough_(std::exp(hyperparameters[kRoughVariance])),
      additive_(std::exp(hyperparameters[kAdditiveVariance])),
      rough_rate_(std::exp(-2 * hyperparameters[kRoughScale])),
      additive_rate_(std::exp(-2 * hyperparameters[kAdditiveScale])) {
  const Index count = std::ssize(*inputs_);
  const ArrayXd logs = hyperparameters.segment(kScalarSlots, count).array();
  inverse_lengthscales_ = 1 / (kShortestLengthscale + (logs + hyperparameters[kSharedScale]).exp());
  constexpr double kLeastBend = 1e-5;
  bends_ = hyperparameters.tail(count).unaryExpr(
      [](double bend) { return std::abs(bend) < kLeastBend ? kLeastBend : bend; });
}

double Covariance::variance() const { return kConstantVariance + smooth_ + rough_ + additive_; }

Matrix Covariance::Embed(const Matrix& points) const {
  Matrix embedded = points;
  for (Index j = 0; j < points.cols(); ++j) {
    if (const Input& input = (*inputs_)[j]; !input.categorical) {
      embedded.col(j) =
          BentInput(points.col(j), bends_[j]).values * (inverse_lengthscales_[j] / input.reach);
    }
  }
  return embedded;
}

void Covariance::FillGaps(Index input, const double* from, double to, Index count,
                          double* gaps) const {
  const Matrix* known = (*inputs_)[input].level_gaps.get();
  const double rate = inverse_lengthscales_[input] / (*inputs_)[input].reach;
  if (!(*inputs_)[input].categorical) {
    std::transform(from, from + count, gaps, [&](double value) { return value - to; });
  } else if (known == nullptr || to >= known->rows()) {
    const double gap = kLevelGap * rate;
    std::transform(from, from + count, gaps, [&](double level) { return level == to ? 0 : gap; });
  } else {
    std::transform(from, from + count, gaps, [&](double level) {
      return rate * (level < known->rows()
                         ? (*known)(static_cast<Index>(level), static_cast<Index>(to))
                         : kLevelGap);
    });
  }
}

void Covariance::Evaluate(Pairs& pairs, bool with_slopes) const {
  const Index inputs = pairs.gaps.cols();
  const double share = additive_ / static_cast<double>(inputs);
  pairs.squares.setZero(pairs.gaps.rows());
  pairs.additive.setZero(pairs.gaps.rows());
  if (with_slopes) {
    pairs.additive_slopes.resize(pairs.gaps.rows(), inputs);
  }
  for (Index j = 0; j < inputs; ++j) {
    // The rational quadratic with alpha = 2, which needs no exponential.
    pairs.scratch = (1 + (additive_rate_ / 4) * pairs.gaps.col(j).square()).inverse();
    pairs.squares += pairs.gaps.col(j).square();
    pairs.additive += share * pairs.scratch.square();
    if (with_slopes) {
      pairs.additive_slopes.col(j) = (-share * additive_rate_ / 2) * pairs.scratch.cube();
    }
  }
  pairs.scratch = rough_rate_ * pairs.squares;
  Profile(Radial::kRbf, pairs.squares, pairs.smooth, with_slopes ? &pairs.smooth_slope : nullptr);
  Profile(Radial::kMatern32, pairs.scratch, pairs.rough,
          with_slopes ? &pairs.rough_slope : nullptr);
  pairs.total = kConstantVariance + smooth_ * pairs.smooth + rough_ * pairs.rough + pairs.additive;
}

Matrix Covariance::Between(const Matrix& a, const Matrix& b) const {
  Matrix result(a.rows(), b.rows());
  const Index block = std::max<Index>(1, kPairsInBlock / std::max<Index>(1, a.rows()));
  Pairs pairs;
  for (Index begin = 0; begin < b.rows(); begin += block) {
    const Index size = std::min(block, b.rows() - begin);
    pairs.gaps.resize(a.rows() * size, a.cols());
    for (Index j = 0; j < a.cols(); ++j) {
      for (Index i = 0; i < size; ++i) {
        FillGaps(j, a.col(j).data(), b(begin + i, j), a.rows(), &pairs.gaps(i * a.rows(), j));
      }
    }
    Evaluate(pairs, false);
    std::copy_n(pairs.total.data(), pairs.total.size(), result.col(begin).data());
  }
  return result;
}

Vector Covariance::WithPoint(const Matrix& a, const Vector& point, Matrix& derivatives) const {
  thread_local Pairs pairs;
  pairs.gaps.resize(a.rows(), a.cols());
  Vector stretch = Vector::Zero(a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    double embedded = point[j];
    if (const Input& input = (*inputs_)[j]; !input.categorical) {
      const double rate = inverse_lengthscales_[j] / input.reach;
      const double inside = std::clamp(point[j], 0.0, 1.0);
      const double gain = std::expm1(bends_[j]);
      const double rise = std::expm1(bends_[j] * inside);
      embedded = rate * (rise / gain + point[j] - inside);
      stretch[j] = rate * (inside == point[j] ? bends_[j] * (rise + 1) / gain : 1);
    }
    FillGaps(j, a.col(j).data(), embedded, a.rows(), pairs.gaps.col(j).data());
  }
  Evaluate(pairs, true);
  pairs.scratch = smooth_ * pairs.smooth_slope + rough_ * rough_rate_ * pairs.rough_slope;
  derivatives.resize(a.rows(), a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    derivatives.col(j) =
        -2 * stretch[j] * pairs.gaps.col(j) * (pairs.scratch + pairs.additive_slopes.col(j));
  }
  return pairs.total;
}

Matrix Covariance::Among(const Matrix& points, Pairs& pairs) const {
  const Matrix embedded = Embed(points);
  const Index size = points.rows();
  pairs.gaps.resize(size * (size - 1) / 2, points.cols());
  for (Index j = 0; j < points.cols(); ++j) {
    ForEachColumn(size, [&](Index column, Index offset, Index count) {
      const double* values = embedded.col(j).data() + column;
      FillGaps(j, values + 1, *values, count, pairs.gaps.col(j).data() + offset);
    });
  }
  Evaluate(pairs, true);
  Matrix lower(size, size);
  lower.diagonal().setConstant(variance());
  ForEachColumn(size, [&](Index column, Index offset, Index count) {
    lower.col(column).tail(count) = pairs.total.segment(offset, count);
  });
  return lower;
}

Vector Covariance::Gradient(const Matrix& points, const Matrix& weights, Pairs& pairs) const {
  const Index size = points.rows();
  const Index inputs = points.cols();
  ArrayXd& pair_weights = pairs.total;
  ForEachColumn(size, [&](Index column, Index offset, Index count) {
    pair_weights.segment(offset, count) = 2 * weights.col(column).tail(count);
  });

  Vector gradient = Vector::Zero(SlotCount(inputs));
  const double trace = weights.trace();
  gradient[kSmoothVariance] = smooth_ * ((pair_weights * pairs.smooth).sum() + trace);
  gradient[kRoughVariance] = rough_ * ((pair_weights * pairs.rough).sum() + trace);
  gradient[kAdditiveVariance] = (pair_weights * pairs.additive).sum() + additive_ * trace;
  pairs.rough_slope *= rough_ * rough_rate_ * pair_weights;
  gradient[kRoughScale] = -2 * (pairs.rough_slope * pairs.squares).sum();
  ArrayXd& radial_pull = pairs.smooth_slope;
  radial_pull = smooth_ * pair_weights * pairs.smooth_slope + pairs.rough_slope;

  for (Index j = 0; j < inputs; ++j) {
    const auto gaps = pairs.gaps.col(j);
    const auto additive_pull = pair_weights * pairs.additive_slopes.col(j);
    gradient[kAdditiveScale] -= 2 * (additive_pull * gaps.square()).sum();
    // The derivative with respect to each gap.
    pairs.scratch = 2 * gaps * (radial_pull + additive_pull);
    const double rate = inverse_lengthscales_[j];
    gradient[kScalarSlots + j] = -(pairs.scratch * gaps).sum() * (1 - kShortestLengthscale * rate);
    gradient[kSharedScale] += gradient[kScalarSlots + j];
    if (const Input& input = (*inputs_)[j]; !input.categorical) {
      const ArrayXd moves = BentInput(points.col(j), bends_[j]).BendDerivative();
      ForEachColumn(size, [&](Index column, Index offset, Index count) {
        pairs.squares.segment(offset, count) = moves.tail(count) - moves[column];
      });
      gradient[kScalarSlots + inputs + j] =
          (pairs.scratch * pairs.squares).sum() * rate / input.reach;
    }
  }
  return gradient;
}

}  // namespace leadline::campaign
