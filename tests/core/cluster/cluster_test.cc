#include <cmath>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/cluster/em.h"
#include "core/cluster/silhouette.h"
#include "core/model/query.h"
#include "leadline/v1/cluster.pb.h"
#include "tests/support/random_matrix.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Table TableOfRows(const Matrix& rows) {
  std::vector<Column> columns;
  columns.reserve(rows.cols());
  for (Index k = 0; k < rows.cols(); ++k) {
    columns.push_back(Numbers("x" + std::to_string(k), {rows.col(k).begin(), rows.col(k).end()}));
  }
  return TableOf(columns);
}

FitResult KMeans(const Table& table, int clusters) {
  v1::KMeansOptions options;
  options.set_clusters(clusters);
  return FitTable(**FindAlgorithm("kmeans"), options, table, {}).value();
}

FitResult Gmm(const Table& table, int components) {
  v1::GmmOptions options;
  options.set_components(components);
  return FitTable(**FindAlgorithm("gmm"), options, table, {}).value();
}

std::vector<double> Output(const FitResult& fit, const Table& table, const std::string& name) {
  return NumbersIn(Predict(*fit.model, table, {name}).value().table, name);
}

TEST(NearestCentres, AgreesWithPlainDistancesAtAnyScale) {
  for (const double scale : {1e-60, 1e-21, 1.0, 3e18, 1e60}) {
    for (const double apart : {0.0, 1e9}) {
      Matrix rows = RandomMatrix(211, 7);
      rows.topRows(100).array() += apart;
      const Points points(scale * rows);
      Matrix centres(7, 9);
      for (Index c = 0; c < 9; ++c) {
        centres.col(c) = points[23 * c];
      }
      const NearestCentres search(points);
      std::vector<int32_t> nearest(211);
      Matrix measured(211, 9);
      search.Find(Centres(centres), 0, 211, nearest.data());
      search.Measure(Centres(centres), 0, measured);
      for (Index i = 0; i < 211; ++i) {
        const Vector exact = (centres.colwise() - points[i]).colwise().squaredNorm();
        EXPECT_EQ(exact[nearest[i]], exact.minCoeff()) << scale;
        EXPECT_TRUE(
            ((measured.row(i).transpose() - exact).array().abs() <= exact.array() / 999).all());
      }
    }
  }
}

TEST(Lloyd, EndsWithEachCentreAtTheMeanOfItsPoints) {
  const Points points(RandomMatrix(3000, 3));
  const Clustering found =
      RunStarts(NearestCentres(points), 7, 1, {.passes = 1000, .tolerance = 0}, {}).value()[0];
  Matrix offsets = Matrix::Zero(3, 7);
  for (Index i = 0; i < points.count(); ++i) {
    offsets.col(found.labels[i]) += points[i] - found.centres.col(found.labels[i]);
  }
  EXPECT_LT(offsets.norm(), 1e-9);
  EXPECT_NEAR(found.losses.back(), found.inertia, 1e-7);
  EXPECT_TRUE(std::ranges::is_sorted(found.losses, std::greater()));
}

TEST(Lloyd, RevivesACentreThatHasNoPoints) {
  const Points points(Vector{{-3, -2, 2, 3}});
  const Matrix start{{0, 100}};
  EXPECT_DOUBLE_EQ(RunLloyd(NearestCentres(points), start, {}, {}).value().inertia, 1);
}

TEST(Silhouette, MatchesAHandCalculation) {
  const Clustering clustering = {Matrix(1, 2), {0, 0, 1}};
  EXPECT_THAT(Silhouettes(Points(Vector{{0, 1, 5}}), {clustering}, {}).value(),
              ElementsAre(DoubleNear((4.0 / 5 + 3.0 / 4 + 0) / 3, 1e-12)));
}

TEST(KMeans, StopsAtOnceWithTooFewDistinctRows) {
  const Table table = TableOf({Numbers("x", {0, 0, 1, 1, 1})});
  const FitResult fit = KMeans(table, 4);
  EXPECT_THAT(Output(fit, table, "prediction"), ElementsAre(1, 1, 0, 0, 0));
  EXPECT_THAT(fit.version.report().warnings(), Contains(HasSubstr("only 2 distinct rows")));
  EXPECT_EQ(fit.version.report().loss_curve_size(), 1);
  EXPECT_THAT(Gmm(table, 4).version.report().warnings(), Contains(HasSubstr("only 2 distinct")));
}

TEST(Clusters, AreUnchangedByAShift) {
  for (const double shift : {0.0, 1e8, 1.7e9, 1e14}) {
    const Table table = TableOf({Numbers("x", {shift, shift, shift, shift + 1, shift + 1})});
    EXPECT_THAT(Output(KMeans(table, 2), table, "distances"),
                ElementsAre(0, 1, 0, 1, 0, 1, 1, 0, 1, 0));
    EXPECT_THAT(Output(Gmm(table, 2), table, "prediction"), ElementsAre(0, 0, 0, 1, 1));
  }
}

TEST(Clusters, FindAFewRemoteRowsInALargeTableAtAnyThreadCount) {
  Matrix rows = RandomMatrix(20000, 2);
  rows.topRows(9000).array() += 8;
  rows.bottomRows(4).array() -= 400;
  const Table table = TableOfRows(rows);
  for (const auto& fit : {KMeans, Gmm}) {
    const FitResult found = fit(table, 3);
    EXPECT_EQ(std::ranges::count(Output(found, table, "prediction"), 2), 4);
    WithThreads(1, [&] { EXPECT_TRUE(fit(table, 3).model->Save() == found.model->Save()); });
  }
}

TEST(Clusters, RepeatAConstantColumnInNewRows) {
  const Vector x = RandomMatrix(1000, 1);
  const Table table =
      TableOf({Numbers("x", {x.begin(), x.end()}), Numbers("c", std::vector(1000, 14.62))});
  for (const FitResult& fit : {KMeans(table, 2), Gmm(table, 2)}) {
    EXPECT_THAT(fit.version.report().warnings(), Contains(HasSubstr("\"c\" is constant")));
    EXPECT_THAT(NumbersIn(Sample(*fit.model, {}, {.count = 50})->table, "c"), Each(14.62));
  }
}

TEST(Gmm, SamplesTwoEqualColumnsOfGreatDeviation) {
  const Matrix rows = 1e6 * RandomMatrix(200, 1).replicate(1, 2);
  const Table drawn = Sample(*Gmm(TableOfRows(rows), 2).model, {}, {.count = 500}).value().table;
  const auto first = Vector::Map(NumbersIn(drawn, "x0").data(), 500);
  const auto second = Vector::Map(NumbersIn(drawn, "x1").data(), 500);
  EXPECT_NEAR(first.norm() / std::sqrt(500), 1e6, 2e5);
  EXPECT_LT((first - second).norm() / first.norm(), 0.003);
}

TEST(Gmm, HasADensityThatSumsToOneOverNumbersAndCategories) {
  const Vector x = 3 * RandomMatrix(60, 1);
  std::vector<std::string> kinds;
  for (const double value : x) {
    kinds.emplace_back(std::abs(value) > 2 ? "far" : "near");
  }
  const FitResult fit = Gmm(TableOf({Texts("kind", kinds), Numbers("x", {x.begin(), x.end()})}), 2);
  const Vector grid = Vector::LinSpaced(6001, -30, 30);
  double total = 0;
  for (const char* kind : {"far", "near"}) {
    const Table at = TableOf({Texts("kind", std::vector<std::string>(6001, kind)),
                              Numbers("x", {grid.begin(), grid.end()})});
    for (const double log_density : Output(fit, at, "log_density")) {
      total += 0.01 * std::exp(log_density);
    }
  }
  EXPECT_NEAR(total, 1, 1e-9);
}

TEST(Gmm, NeverLosesLikelihoodAndStaysFiniteFarAway) {
  const FitResult fit = Gmm(TableOfRows(RandomMatrix(500, 5)), 3);
  EXPECT_TRUE(std::ranges::is_sorted(fit.version.report().loss_curve(), std::greater()));
  EXPECT_LT(Output(fit, TableOfRows(Matrix::Constant(1, 5, 390)), "log_density")[0], -1e4);
}

}  // namespace
}  // namespace leadline
