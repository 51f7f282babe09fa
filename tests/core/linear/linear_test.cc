#include <cmath>

#include "core/catalog/catalog.h"
#include "core/data/table_proto.h"
#include "core/linear/cross_entropy.h"
#include "core/model/query.h"
#include "leadline/v1/linear.pb.h"
#include "tests/support/gradient_checker.h"
#include "tests/support/random_matrix.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;

absl::StatusOr<FitResult> FitLinear(const std::string& name, const std::vector<Column>& columns,
                                    const google::protobuf::Message* options = nullptr) {
  const Algorithm& algorithm = **FindAlgorithm(name);
  return FitTable(algorithm, options != nullptr ? *options : algorithm.learner->options(),
                  TableOf(columns));
}

std::vector<double> Reported(const FitResult& fit, const std::string& column) {
  return NumbersIn(TableFromProto(fit.version.report().tables().at("coefficients")).value(),
                   column);
}

std::vector<double> Predicted(const FitResult& fit, const std::vector<Column>& columns) {
  return NumbersIn(Predict(*fit.model, TableOf(columns), {}).value().table, "prediction");
}

auto Near(double value) { return DoubleNear(value, 1e-9); }

Column RandomColumn(const std::string& name, int rows, uint64_t seed) {
  const Vector numbers = RandomMatrix(rows, 1, seed);
  return Numbers(name, {numbers.begin(), numbers.end()});
}

TEST(Ols, FitsALineAsByHand) {
  // Sxx = 5 and Sxy = 7. The residuals are 0.1, -0.3, 0.3 and -0.1, so the noise variance is 0.1.
  ASSERT_OK_AND_ASSIGN(const FitResult fit,
                       FitLinear("ols", {Numbers("x", {0, 1, 2, 3}), Numbers("y", {1, 2, 4, 5})}));
  EXPECT_THAT(Reported(fit, "coefficient"), ElementsAre(Near(0.9), Near(1.4)));
  EXPECT_THAT(Reported(fit, "std_error"),
              ElementsAre(Near(std::sqrt(0.07)), Near(std::sqrt(0.02))));
}

TEST(Ols, ComparesCategoriesWithTheFirstAndAveragesForANewOne) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLinear("ols", {Texts("kind", {"c", "a", "b", "a"}),
                                                              Numbers("y", {10, 1, 6, 3})}));
  EXPECT_THAT(Reported(fit, "coefficient"), ElementsAre(Near(2), 0, Near(4), Near(8)));
  EXPECT_THAT(Reported(fit, "std_error")[1], IsNan());
  EXPECT_THAT(Predicted(fit, {Texts("kind", {"c", "d", "a"})}),
              ElementsAre(Near(10), Near(5), Near(2)));
}

TEST(Ols, RecoversAnExactPolynomialBesideALargeTarget) {
  Column x = Numbers("x", {});
  Column y = Numbers("y", {});
  for (int i = 0; i < 30; ++i) {
    x.numbers.push_back(i);
    y.numbers.push_back(3 - 2 * i + std::pow(i, 4));
  }
  v1::OlsOptions options;
  options.set_degree(4);
  EXPECT_THAT(Reported(FitLinear("ols", {x, y}, &options).value(), "coefficient"),
              Pointwise(DoubleNear(1e-11), {3, -2, 0, 0, 1}));
}

TEST(Linear, IsUnmovedByAShiftOrAConstantColumn) {
  Column near = Numbers("x", {});
  Column far = Numbers("x", {});
  Column y = Numbers("y", {});
  for (int i = 0; i < 1000; ++i) {
    near.numbers.push_back(i % 2);
    far.numbers.push_back(1e8 + i % 2);
    y.numbers.push_back(i % 2 + (i % 7 == 0 ? 1 : 0));
  }
  const Column constant = Numbers("c", std::vector(1000, 14.62));
  for (const char* name : {"ols", "ridge", "lasso", "logistic"}) {
    const FitResult plain = FitLinear(name, {near, y}).value();
    const FitResult odd = FitLinear(name, {far, constant, y}).value();
    EXPECT_NEAR(Reported(odd, "coefficient")[1], Reported(plain, "coefficient")[1], 1e-7) << name;
    EXPECT_NEAR(Reported(odd, "coefficient")[2], 0, 1e-12) << name;
    EXPECT_THAT(Predicted(odd, {far, constant}),
                Pointwise(DoubleNear(1e-7), Predicted(plain, {near})));
  }
}

TEST(Lasso, ShrinksOrthogonalColumnsByThePenalty) {
  v1::LassoOptions options;
  options.set_penalty(0.5);
  // The target is 1 + 3 a + 0.25 b.
  ASSERT_OK_AND_ASSIGN(const FitResult fit,
                       FitLinear("lasso",
                                 {Numbers("a", {1, 1, -1, -1}), Numbers("b", {1, -1, 1, -1}),
                                  Numbers("y", {4.25, 3.75, -1.75, -2.25})},
                                 &options));
  EXPECT_THAT(Reported(fit, "coefficient"), ElementsAre(Near(1), Near(2.5), 0));
}

TEST(Linear, FitsSmallTablesOfAnyShapeWithAnyBasis) {
  Random random(0);
  for (int trial = 0; trial < 200; ++trial) {
    const int rows = 1 + random.Below(12);
    std::vector<Column> columns = {RandomColumn("y", rows, trial)};
    for (int j = random.Below(5); j >= 0; --j) {
      // Few seeds, so that some columns are copies.
      columns.push_back(RandomColumn("x" + std::to_string(j), rows, 1000 + random.Below(4)));
    }
    const auto expect_fit = [&](const char* name, auto options) {
      options.set_intercept(random.Below(2) == 0);
      options.set_degree(1 + random.Below(3));
      options.set_radial_centers(random.Below(4));
      ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLinear(name, columns, &options));
      EXPECT_TRUE(fit.version.report().converged()) << name << trial;
      EXPECT_OK(Sample(*fit.model, TableOf(columns), {.count = 3}));
    };
    expect_fit("ols", v1::OlsOptions());
    expect_fit("ridge", v1::RidgeOptions());
    expect_fit("lasso", v1::LassoOptions());
    expect_fit("logistic", v1::LogisticOptions());
  }
}

TEST(Linear, RefusesAnExpansionThatIsTooLarge) {
  std::vector<Column> columns = {RandomColumn("y", 3, 0),
                                 {.name = "x", .numbers = std::vector(150, 1.0), .shape = {50}}};
  v1::RidgeOptions options;
  options.set_degree(20);
  EXPECT_THAT(ErrorOf(FitLinear("ridge", columns, &options)), HasSubstr("option degree: "));
  options.set_interactions(false);
  EXPECT_OK(FitLinear("ridge", columns, &options));
}

TEST(Logistic, GivesTheLogOddsOfATwoByTwoTable) {
  v1::LogisticOptions options;
  options.set_penalty(0);
  options.set_tolerance(1e-12);
  ASSERT_OK_AND_ASSIGN(const FitResult fit,
                       FitLinear("logistic",
                                 {Texts("x", {"a", "a", "a", "b", "b", "b", "b"}),
                                  Numbers("y", {0, 0, 1, 0, 1, 1, 1})},
                                 &options));
  EXPECT_THAT(Reported(fit, "coefficient"), ElementsAre(Near(std::log(0.5)), 0, Near(std::log(6))));
  EXPECT_THAT(Reported(fit, "std_error")[2], Near(std::sqrt(0.5 + 1 + 1 + 1.0 / 3)));
}

TEST(Logistic, SaysWhenClassesSeparateOrStepsDiverge) {
  const std::vector<Column> columns = {Numbers("x", {1, 2, 3, 4}), Numbers("y", {0, 0, 1, 1})};
  v1::LogisticOptions options;
  options.set_penalty(0);
  EXPECT_THAT(FitLinear("logistic", columns, &options).value().version.report().warnings(),
              Contains(HasSubstr("separated")));
  options.set_penalty(1);
  options.set_optimizer("gradient_descent");
  options.set_learning_rate(100);
  EXPECT_THAT(ErrorOf(FitLinear("logistic", columns, &options)), HasSubstr("lower learning_rate"));
}

TEST(CrossEntropy, HasTheDerivativesOfItsValue) {
  const Table table = TableOf({RandomColumn("a", 9, 1), RandomColumn("b", 9, 2)});
  const std::vector<double> weights = {1, 2, 3, 1, 2, 3, 0.5, 1, 4};
  const std::vector<int64_t> every_row = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  for (const int classes : {2, 4}) {
    TrainingData data{&table, {&table.columns()[0], &table.columns()[1]}, {}, {}, {}, weights};
    for (int row = 0; row < 9; ++row) {
      data.labels.push_back(row % classes);
    }
    while (data.classes() < classes) {
      data.target.add_levels();
    }
    const Context context;
    std::vector<std::string> warnings;
    const Basis basis = Basis::Fit(data, {.degree = 2}, context, warnings).value();
    const Rows rows = Rows::Of(basis, table, warnings).value();
    CrossEntropy loss(rows, data, 0.7, context);
    const Vector x = RandomMatrix(loss.Start().size(), 1);
    EXPECT_LT(GradientError([&](const Vector& at, Vector& g) { return loss.Evaluate(at, g); }, x),
              1e-7);
    EXPECT_LT((loss.Hessian(x) - loss.Loss::Hessian(x)).norm(), 1e-7);
    Vector whole(x.size());
    Vector estimate(x.size());
    loss.Evaluate(x, whole);
    loss.Estimate(x, every_row, estimate);
    EXPECT_LT((whole - estimate).norm(), 1e-12);
  }
}

}  // namespace
}  // namespace leadline
