#include "core/numeric/neighbours.h"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.h"
#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

// The slow twin: every point, by distance and then by index.
std::vector<int32_t> ByDistance(const FloatPoints& points, const Eigen::VectorXf& query) {
  const Vector distances = (points.colwise() - query).cast<double>().colwise().squaredNorm();
  std::vector<int32_t> order(points.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t i) { return distances[i]; });
  return order;
}

// Small whole numbers, so that distances are exact and many are tied.
FloatPoints Lattice(Index width, Index count, uint64_t seed) {
  return (2 * RandomMatrix(width, count, seed)).array().round().cast<float>();
}

TEST(NeighbourIndex, FindsWhatSortingFindsInAnyShape) {
  Random random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const FloatPoints points = Lattice(1 + random.Below(20), 2 + random.Below(200), trial);
    const Index count = 1 + random.Below(points.cols() - 1);
    // Cells change nothing if the search reaches them all.
    const Cells cells = {Lattice(points.rows(), trial % 7, 99), 1000};
    ASSERT_OK_AND_ASSIGN(const auto index, NeighbourIndex::InCells(points, cells, {}));
    ASSERT_OK_AND_ASSIGN(const Neighbours all, index.Find(points, count, {}));
    ASSERT_OK_AND_ASSIGN(const Neighbours others, index.FindOthers(points, count, {}));
    const Eigen::MatrixXf measured = index.Measure(points);
    for (int32_t i = 0; i < points.cols(); ++i) {
      std::vector<int32_t> order = ByDistance(points, points.col(i));
      ASSERT_TRUE(all.indexes.col(i) == Eigen::VectorXi::Map(order.data(), count));
      std::erase(order, i);
      ASSERT_TRUE(others.indexes.col(i) == Eigen::VectorXi::Map(order.data(), count));
      const float last = (points.col(order[count - 1]) - points.col(i)).squaredNorm();
      ASSERT_EQ(others.squared_distances(count - 1, i), last);
      ASSERT_EQ(measured(order[count - 1], i), last);
    }
  }
}

TEST(NeighbourIndex, OpensMoreCellsWhenTheNearestHoldTooFew) {
  const FloatPoints points = RandomMatrix(3, 50).cast<float>();
  ASSERT_OK_AND_ASSIGN(const auto index, NeighbourIndex::InCells(points, {points, 0}, {}));
  ASSERT_OK_AND_ASSIGN(const Neighbours found, index.FindOthers(points, 49, {}));
  EXPECT_TRUE(found.indexes.col(7) ==
              Eigen::VectorXi::Map(ByDistance(points, points.col(7)).data() + 1, 49));
}

TEST(NeighbourIndex, IsApproximateAndRepeatableWhenLarge) {
  const FloatPoints points = (RandomMatrix(20, 6, 1) * RandomMatrix(6, 20'000)).cast<float>();
  ASSERT_OK_AND_ASSIGN(const auto index, NeighbourIndex::For(points, 10, {}));
  EXPECT_LT(index.Comparisons(), points.cols() / 5);
  const auto queries = points.leftCols(500);
  ASSERT_OK_AND_ASSIGN(const Neighbours found, index.FindOthers(queries, 10, {}));
  const Neighbours truth = *NeighbourIndex::Exact(points).FindOthers(queries, 10, {});
  double recall = 0;
  for (Index i = 0; i < truth.indexes.size(); ++i) {
    recall += std::ranges::count(found.indexes.col(i / 10), truth.indexes(i)) / 5000.0;
  }
  EXPECT_GT(recall, 0.97);
  EXPECT_NEAR(index.cells().recall, recall, 0.015);

  WithThreads(1, [&] {
    const Cells cells = NeighbourIndex::For(points, 10, {})->cells();
    ASSERT_OK_AND_ASSIGN(const auto again, NeighbourIndex::InCells(points, cells, {}));
    EXPECT_TRUE(again.FindOthers(queries, 10, {})->indexes == found.indexes);
    EXPECT_TRUE(again.FindOthers(queries.leftCols(3), 10, {})->indexes ==
                found.indexes.leftCols(3));
  });
}

}  // namespace
}  // namespace leadline
