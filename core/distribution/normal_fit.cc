// Fits a normal distribution to any number of inputs.
#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/encoder.h"
#include "core/distribution/factors.h"
#include "core/distribution/normal_rows.h"
#include "core/model/report.h"
#include "core/numeric/gram.h"

namespace leadline {
namespace {

struct Gaussian {
  Vector means;
  Vector deviations;
  Matrix correlations;
};

// The weighted sums of products of the rows, standardised by `current` and ending in a 1. Where
// there are gaps, these are their expected values.
absl::StatusOr<Matrix> ExpectedProducts(const FactorInputs& inputs, const Gaussian& current,
                                        const Fitting& fitting) {
  const Index d = inputs.size();
  ASSIGN_OR_RETURN(const Cholesky correlation, Cholesky::Of(current.correlations));
  const Matrix precision = correlation.Inverse();
  const auto fill = [&](Index begin, MatrixView block, MatrixView sum) {
    const auto weights = fitting.weights.segment(begin, block.rows());
    Standardise(inputs, begin, current.means, current.deviations, block.leftCols(d));
    FillGaps(inputs, block.leftCols(d), precision,
             [&](const auto& gaps, const auto& alike, const Cholesky& factor) {
               sum(gaps, gaps) += weights(alike).sum() * factor.Inverse();
             });
    block.col(d) = weights.cwiseSqrt();
    if (!block.col(d).isOnes(0)) {
      block.leftCols(d).array().colwise() *= block.col(d).array();
    }
  };
  ASSIGN_OR_RETURN(const Matrix products,
                   StreamedGram(fitting.matched.rows(), d + 1, fitting.context, fill));
  return Matrix(products.selfadjointView<Eigen::Lower>());
}

// The best fit to those products together with the prior's imagined rows.
Gaussian Refit(Matrix products, const Gaussian& current, const Gaussian& prior, double count,
               const Vector& least_deviations) {
  const Index d = current.means.size();
  if (count > 0) {
    Vector imagined(d + 1);
    imagined << (prior.means - current.means).cwiseQuotient(current.deviations), 1;
    products.noalias() += count * imagined * imagined.transpose();
    products.diagonal().head(d) +=
        count * prior.deviations.cwiseQuotient(current.deviations).cwiseAbs2();
  }
  products /= double{products(d, d)};
  const Vector shift = products.col(d).head(d);
  const Matrix covariance = products.topLeftCorner(d, d) - shift * shift.transpose();
  const Vector ratios = covariance.diagonal().cwiseMax(0).cwiseSqrt().cwiseMax(
      least_deviations.cwiseQuotient(current.deviations));
  Gaussian next{
      current.means + shift.cwiseProduct(current.deviations),
      current.deviations.cwiseProduct(ratios),
      ratios.cwiseInverse().asDiagonal() * covariance * ratios.cwiseInverse().asDiagonal()};
  next.correlations.diagonal().setOnes();
  return next;
}

double Change(const Gaussian& from, const Gaussian& to) {
  return std::max(
      {(to.means - from.means).cwiseQuotient(to.deviations).cwiseAbs().maxCoeff(),
       (to.deviations - from.deviations).cwiseQuotient(to.deviations).cwiseAbs().maxCoeff(),
       (to.correlations - from.correlations).cwiseAbs().maxCoeff()});
}

absl::StatusOr<Gaussian> Estimate(std::span<const int> places, const FactorInputs& inputs,
                                  Fitting& fitting) {
  constexpr int kMostIterations = 500;
  constexpr double kSettled = 1e-8;
  // With no gaps one pass is exact, unless uneven weights move it so far that rounding matters.
  constexpr double kLittleRounding = 100;
  const bool gaps = HasGaps(inputs);
  const Index d = inputs.size();
  const v1::DistributionOptions& options = fitting.options;
  Gaussian current{Vector(d), Vector(d), Matrix::Identity(d, d)};
  std::vector<Spread> spreads(d);
  ParallelFor(d, [&](Index j) {
    spreads[j] = Spread::Of(NumbersOf(inputs[j], 0, fitting.matched.rows()));
  });
  for (Index j = 0; j < d; ++j) {
    current.means[j] = spreads[j].centre;
    current.deviations[j] = spreads[j].scale;
    if (spreads[j].constant && options.prior_count() == 0) {
      fitting.report.add_warnings(absl::StrFormat(
          "column %s has no two different values, so its deviation is a stand-in; give prior_count",
          Quoted(fitting.names[places[j]])));
    }
  }
  const Vector least_deviations = kLeastDeviation * current.deviations;
  const Gaussian prior{
      options.has_prior_mean() ? Vector::Constant(d, options.prior_mean()) : current.means,
      options.has_prior_std() ? Vector::Constant(d, options.prior_std()) : current.deviations,
      {}};
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    ASSIGN_OR_RETURN(Matrix products, ExpectedProducts(inputs, current, fitting));
    Gaussian next =
        Refit(std::move(products), current, prior, options.prior_count(), least_deviations);
    const double change = Change(current, next);
    current = std::move(next);
    if (change < (gaps ? kSettled : kLittleRounding)) {
      return current;
    }
    if (!gaps) {
      current.correlations.setIdentity();
    }
  }
  fitting.report.set_converged(false);
  fitting.report.add_warnings(
      "the normal fit had not settled, as too few rows lack gaps; give prior_count, or "
      "independent");
  return current;
}

absl::Status Describe(std::span<const int> places, const FactorInputs& inputs, const Gaussian& fit,
                      Fitting& fitting) {
  const Index d = inputs.size();
  Vector counts = Vector::Constant(d, fitting.weights.sum() + fitting.options.prior_count());
  for (Index j = 0; j < d; ++j) {
    for (Index row = 0; inputs[j].gaps > 0 && row < fitting.matched.rows(); ++row) {
      counts[j] -= IsGap(inputs[j], row) ? fitting.weights[row] : 0;
    }
    counts[j] = counts[j] > 0 ? counts[j] : NAN;
    const std::string& name = fitting.names[places[j]];
    const double error = fit.deviations[j] / std::sqrt(counts[j]);
    fitting.estimates.push_back({name, "mean", fit.means[j], error});
    fitting.estimates.push_back({name, "std", fit.deviations[j], error / std::sqrt(2)});
  }
  fitting.parameters += d * (d + 3) / 2.0;
  // Beyond this many inputs, their pairs would swamp the report.
  constexpr Index kMostPaired = 200;
  if (d == 1 || d > kMostPaired) {
    return absl::OkStatus();
  }
  TextColumnBuilder firsts;
  TextColumnBuilder seconds;
  std::vector<Column> columns = {{}, {}, {"covariance"}, {"std_error"}, {"correlation"}};
  for (Index i = 0; i < d; ++i) {
    for (Index j = i; j < d; ++j) {
      const double correlation = fit.correlations(j, i);
      const double size = fit.deviations[i] * fit.deviations[j];
      firsts.Add(fitting.names[places[i]]);
      seconds.Add(fitting.names[places[j]]);
      columns[2].numbers.push_back(size * correlation);
      columns[3].numbers.push_back(
          size * std::sqrt((1 + correlation * correlation) / std::min(counts[i], counts[j])));
      columns[4].numbers.push_back(correlation);
    }
  }
  columns[0] = std::move(firsts).Build("first");
  columns[1] = std::move(seconds).Build("second");
  return AddTable("covariances", std::move(columns), fitting.report);
}

}  // namespace

absl::Status FitNormal(std::span<const int> inputs, Fitting& fitting) {
  FactorInputs values;
  for (const int input : inputs) {
    values.push_back(fitting.matched.inputs()[input]);
  }
  ASSIGN_OR_RETURN(const Gaussian fit, Estimate(inputs, values, fitting));
  state::DistributionFactor& factor = fitting.AddFactor(inputs);
  if (inputs.size() == 1) {
    factor.mutable_named()->set_family("normal");
    factor.mutable_named()->add_parameters(fit.means[0]);
    factor.mutable_named()->add_parameters(fit.deviations[0]);
    return Describe(inputs, values, fit, fitting);
  }
  ASSIGN_OR_RETURN(const Cholesky correlation, Cholesky::Of(fit.correlations));
  if (correlation.jitter() > 0) {
    fitting.report.add_warnings(
        "some columns are combinations of others, so each variance was raised by a speck; leave "
        "them out, or give prior_count");
  }
  auto& state = *factor.mutable_normal();
  state.mutable_means()->Add(fit.means.begin(), fit.means.end());
  state.mutable_deviations()->Add(fit.deviations.begin(), fit.deviations.end());
  state.mutable_correlations()->Add(fit.correlations.data(),
                                    fit.correlations.data() + fit.correlations.size());
  return Describe(inputs, values, fit, fitting);
}

}  // namespace leadline
