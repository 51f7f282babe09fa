#include <cmath>
#include <numbers>

#include "core/catalog/catalog.h"
#include "core/gp/posterior.h"
#include "core/model/query.h"
#include "leadline/v1/gaussian_process.pb.h"
#include "tests/support/gradient_checker.h"
#include "tests/support/random_matrix.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

absl::StatusOr<FitResult> Fit(const Table& table, const v1::GpOptions& options = {},
                              const std::vector<std::string>& targets = {"y"}) {
  return FitTable(**FindAlgorithm("gp"), options, table, targets);
}

v1::GpOptions Fixed(const std::string& kernel, double noise) {
  v1::GpOptions options;
  options.set_kernel(kernel);
  options.set_noise_std(noise);
  options.set_mean("zero");
  return options;
}

std::vector<double> Output(const FitResult& fit, const std::vector<double>& x,
                           const std::string& name = "prediction") {
  return NumbersIn(Predict(*fit.model, TableOf({Numbers("x", x)}), {name}).value().table, name);
}

// Readings of f at random points of [0, 1], with noise of deviation 0.05.
Table Noisy(int rows, double (*f)(double), double x_origin = 0, double y_unit = 1) {
  Random random(3);
  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < rows; ++row) {
    const double at = random.Uniform();
    x.push_back(x_origin + at);
    y.push_back(y_unit * (f(at) + 0.05 * random.Normal()));
  }
  return TableOf({Numbers("x", x), Numbers("y", y)});
}

TEST(Gp, MatchesAHandCalculation) {
  v1::GpOptions options = Fixed("rbf(lengthscale=2, variance=3)", 0.6);
  options.set_noise_column("error");
  ASSERT_OK_AND_ASSIGN(
      const FitResult fit,
      Fit(TableOf({Numbers("x", {5}), Numbers("y", {8}), Numbers("error", {0.8})}), options));
  // The reading's variance is 3 + 0.36 + 0.64 = 4, and k is the covariance at one lengthscale.
  const double k = 3 * std::exp(-0.5);
  const double variance = 3 - k * k / 4;
  EXPECT_THAT(Output(fit, {5, 7}), Pointwise(DoubleNear(1e-13), {6.0, 2 * k}));
  EXPECT_THAT(Output(fit, {5, 7}, "covariance"),
              Pointwise(DoubleNear(1e-13), {0.75, k / 4, k / 4, variance}));
  EXPECT_NEAR(Output(fit, {7}, "latent_std")[0], std::sqrt(variance), 1e-13);
  EXPECT_NEAR(Output(fit, {7}, "std")[0], std::sqrt(variance + 1), 1e-13);
  EXPECT_NEAR(fit.version.report().metrics().at("log_marginal_likelihood"),
              -8 - 0.5 * std::log(8 * std::numbers::pi), 1e-13);
}

TEST(Gp, LikelihoodGradientMatchesDifferences) {
  ASSERT_OK_AND_ASSIGN(const Kernel kernel,
                       Kernel::Parse("matern32() + rbf(b)", {{"a"}, {"b"}}, 1));
  const Observations data{RandomMatrix(150, 2), RandomMatrix(150, 1, 1),
                          Vector::LinSpaced(150, 0, 1)};
  const auto likelihood = [&](const Vector& logarithms, Vector& gradient) {
    const auto posterior = Posterior::Of(kernel, logarithms.array().exp(), data, {});
    gradient = *posterior->Gradient({});
    return posterior->LogMarginalLikelihood();
  };
  EXPECT_LT(GradientError(likelihood, 0.5 * RandomMatrix(6, 1)), 1e-7);
}

TEST(Gp, PredictsTheValueOfOneRowOrOfEqualTargets) {
  for (const int rows : {1, 20}) {
    ASSERT_OK_AND_ASSIGN(const FitResult fit,
                         Fit(Noisy(rows, [](double) { return 1e20; }, 0, 14.62e-20)));
    EXPECT_THAT(Output(fit, {0.5, 99}), Each(DoubleNear(14.62, 1e-12)));
    EXPECT_THAT(Output(fit, {0.5, 99}, "std"), Each(testing::Gt(0)));
  }
}

TEST(Gp, ReportsJitterForPointsThatCoincide) {
  ASSERT_OK_AND_ASSIGN(
      const FitResult fit,
      Fit(TableOf({Numbers("x", {0, 1e-9, 1}), Numbers("y", {1, 1, 2})}), Fixed("rbf()", 0)));
  EXPECT_THAT(fit.version.report().warnings(), Contains(HasSubstr("jitter")));
  EXPECT_THAT(Output(fit, {0, 1}), Pointwise(DoubleNear(1e-6), {1, 2}));
  EXPECT_THAT(Output(fit, {0, 1e-9, 1}, "latent_std"), Each(DoubleNear(0, 1e-4)));
  ASSERT_OK_AND_ASSIGN(const Answer draws, Sample(*fit.model, TableOf({Numbers("x", {3, 3})}), {}));
  EXPECT_THAT(draws.warnings, Contains(HasSubstr("jitter")));
  EXPECT_NEAR(NumbersIn(draws.table, "y")[0], NumbersIn(draws.table, "y")[1], 1e-4);
}

TEST(Gp, DrawsHaveThePosteriorsMoments) {
  constexpr int kCount = 40'000;
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(TableOf({Numbers("x", {0}), Numbers("y", {2})}),
                                                Fixed("rbf(lengthscale=1, variance=1)", 0.5)));
  for (const bool noisy : {false, true}) {
    ASSERT_OK_AND_ASSIGN(const Answer answer,
                         Sample(*fit.model, TableOf({Numbers("x", {1, 1.5})}), {kCount, noisy}));
    const Matrix draws = Matrix::Map(NumbersIn(answer.table, "y").data(), kCount, 2);
    const Matrix off = draws.rowwise() - Eigen::RowVector2d::Map(Output(fit, {1, 1.5}).data());
    const Matrix expected = Matrix::Map(Output(fit, {1, 1.5}, "covariance").data(), 2, 2) +
                            (noisy ? 0.25 : 0) * Matrix::Identity(2, 2);
    EXPECT_LT(off.colwise().mean().norm(), 0.03);
    EXPECT_LT((off.transpose().lazyProduct(off) / kCount - expected).norm(), 0.04);
  }
}

TEST(Gp, DoesNotDependOnOriginsOrUnits) {
  const auto wave = [](double x) { return std::sin(6 * x); };
  ASSERT_OK_AND_ASSIGN(const FitResult plain, Fit(Noisy(40, wave)));
  ASSERT_OK_AND_ASSIGN(const FitResult moved, Fit(Noisy(40, wave, 1e8, 1e-12)));
  EXPECT_NEAR(Output(moved, {1e8 + 0.25})[0] * 1e12, Output(plain, {0.25})[0], 1e-5);
}

TEST(Gp, FindsFineDetailInALargeTable) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit,
                       Fit(Noisy(700, [](double x) { return std::sin(300 * x); })));
  EXPECT_NEAR(fit.version.report().metrics().at("noise_std"), 0.05, 0.01);
}

TEST(Gp, FindsAPeriodAndExtrapolatesIt) {
  v1::GpOptions options;
  options.set_kernel("linear() + periodic()");
  ASSERT_OK_AND_ASSIGN(const FitResult fit,
                       Fit(Noisy(150, [](double x) { return 4 * x + std::sin(70 * x); }), options));
  EXPECT_NEAR(Output(fit, {1.5})[0], 6 + std::sin(105), 0.1);
}

TEST(Gp, FitsEachTargetOnTheRowsThatHaveIt) {
  const Table table = TableOf(
      {Numbers("x", {0, 1, 2, 3}), Numbers("y", {0, 1, 4, 9}), Numbers("z", {7, 5, 4, NAN})});
  const v1::GpOptions options = Fixed("rbf(lengthscale=1, variance=9)", 0.1);
  ASSERT_OK_AND_ASSIGN(const FitResult both, Fit(table, options, {"y", "z"}));
  ASSERT_OK_AND_ASSIGN(const FitResult z,
                       Fit(TableOf({Numbers("x", {0, 1, 2}), Numbers("y", {7, 5, 4})}), options));
  EXPECT_THAT(Output(both, {3}),
              ElementsAre(DoubleNear(9, 0.05), DoubleNear(Output(z, {3})[0], 1e-12)));
  EXPECT_THAT(both.version.report().warnings(), Contains(HasSubstr("\"z\" has gaps in 1 of 4")));
}

TEST(Gp, RefusesWhatIsTooLarge) {
  const auto line = [](double x) { return x; };
  v1::GpOptions exact;
  exact.set_exact(true);
  EXPECT_THAT(ErrorOf(Fit(Noisy(10'001, line), exact)), HasSubstr("takes at most 10000"));
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Noisy(5, line)));
  EXPECT_THAT(ErrorOf(Sample(*fit.model, Noisy(5001, line), {})), HasSubstr("at most 5000 rows"));
  EXPECT_THAT(ErrorOf(Sample(*fit.model, Noisy(9, line), {.count = 2'000'000'000})),
              HasSubstr("fewer rows, outputs or draws"));
}

}  // namespace
}  // namespace leadline
