// The parts of t-SNE and UMAP. tests/e2e/test_maps.py tries them whole.
#include <cmath>
#include <numbers>

#include "core/embedding/spectral.h"
#include "core/embedding/tsne.h"
#include "core/embedding/umap.h"
#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

Neighbours Nearest(const Matrix& columns, Index count) {
  const FloatPoints points = columns.cast<float>();
  return NeighbourIndex::Exact(points).FindOthers(points, count, {}).value();
}

Matrix Dense(const Graph& graph) {
  Matrix dense = Matrix::Zero(graph.size(), graph.size());
  for (Index i = 0; i < graph.size(); ++i) {
    for (int64_t edge = graph.starts[i]; edge < graph.starts[i + 1]; ++edge) {
      dense(i, graph.targets[edge]) += graph.weights[edge];
    }
  }
  return dense;
}

// The definition.
double KlDivergence(const Matrix& p, const Matrix& map) {
  Matrix kernel(p.rows(), p.cols());
  for (Index i = 0; i < p.cols(); ++i) {
    kernel.row(i) = (1 + (map.colwise() - map.col(i)).colwise().squaredNorm().array()).inverse();
    kernel(i, i) = 0;
  }
  const Eigen::ArrayXXd terms = p.array() * (p.array() * kernel.sum() / kernel.array()).log();
  return (p.array() > 0).select(terms, 0).sum();
}

TEST(Affinities, ReachThePerplexityAtAnyScale) {
  for (const double scale : {1e-12, 1.0, 1e12}) {
    const Eigen::ArrayXf squared =
        Nearest(scale * RandomMatrix(5, 100), 90).squared_distances.col(0);
    for (const double perplexity : {1.5, 5.0, 30.0, 85.0}) {
      const Eigen::ArrayXd p = GaussianWeights(squared, perplexity).cast<double>();
      EXPECT_NEAR(p.sum(), 1, 1e-6);
      EXPECT_NEAR(std::exp(-(p * p.log()).sum()), perplexity, 1e-4 * perplexity);
      EXPECT_NEAR(std::log(p[2] / p[0]) / std::log(p[1] / p[0]),
                  (squared[2] - squared[0]) / (squared[1] - squared[0]), 0.01);
    }
  }
}

TEST(Affinities, MakeAFuzzyUnionAsByHand) {
  // Points at 0, 1 and 3. Each has weight 1 for its nearest, and so log2(3) - 1 for the other.
  const Matrix w = Dense(*FuzzyUnion(Nearest(Eigen::RowVector3d(0, 1, 3), 2), {}));
  const double far = std::log2(3) - 1;
  const double both = 2 * far - far * far;
  const Eigen::Matrix3d expected{{0, 1, both}, {1, 0, 1}, {both, 1, 0}};
  EXPECT_LT((w - expected).norm(), 1e-4);
}

TEST(Tsne, HasTheDivergenceAndGradientOfItsDefinition) {
  const Graph joint = *JointProbabilities(Nearest(RandomMatrix(4, 45), 15), 5, {});
  const Matrix p = Dense(joint);
  EXPECT_NEAR(p.sum(), 1, 1e-6);
  EXPECT_TRUE(p == p.transpose());
  for (const Index dimensions : {1, 2, 3}) {
    const Matrix map = 2 * RandomMatrix(dimensions, 45, 1);
    Divergence exact(joint, 0);
    FloatPoints slope;
    ASSERT_OK(exact.Slope(map.cast<float>(), 1, slope, {}));
    EXPECT_NEAR(exact.Value(map.cast<float>()), KlDivergence(p, map), 1e-5);
    for (Index i = 0; i < map.size(); ++i) {
      Matrix step = Matrix::Zero(dimensions, 45);
      step(i) = 1e-5;
      EXPECT_NEAR(4 * slope(i), (KlDivergence(p, map + step) - KlDivergence(p, map - step)) / 2e-5,
                  1e-6);
    }
  }
}

TEST(Tsne, ApproximatesTheExactRepulsionEvenWithAnOldTree) {
  for (const Index dimensions : {1, 2, 3}) {
    for (const double spread : {1e-4, 1.0, 30.0}) {
      const FloatPoints map = (spread * RandomMatrix(dimensions, 2003)).cast<float>();
      FloatPoints exact;
      const double total = *Repulsion(map.cols(), 0).Sum(map, exact, {});
      Repulsion tree(map.cols(), 0.5);
      for (const double drift : {0.0, 0.1}) {
        tree.Regroup(map + (drift * spread * RandomMatrix(dimensions, 2003, 1)).cast<float>());
        FloatPoints forces;
        EXPECT_NEAR(*tree.Sum(map, forces, {}), total, 0.01 * total);
        // On a line, the pushes from the two sides nearly cancel.
        const double tolerance = dimensions == 1 ? 0.05 : 0.02;
        EXPECT_LT((forces - exact).norm(), tolerance * exact.norm()) << dimensions << " " << spread;
      }
    }
  }
}

TEST(Umap, FitsTheCurveThatUmapLearnDoes) {
  const SimilarityCurve curve = SimilarityCurve::For(0.1);
  EXPECT_NEAR(curve.a, 1.57694, 1e-4);
  EXPECT_NEAR(curve.b, 0.89506, 1e-4);
}

// A ring's smoothest functions are a sine and a cosine. The small one is solved densely.
TEST(SpectralMap, DrawsSeparateRingsAsCirclesWhereTheGuideHasThem) {
  const std::array<Index, 2> sizes = {20, 300};
  Matrix rings(2, 320);
  for (Index i = 0; i < rings.cols(); ++i) {
    const double angle = 2 * std::numbers::pi * i / sizes[i < 20 ? 0 : 1];
    rings.col(i) << std::cos(angle) + (i < 20 ? 50 : 0), std::sin(angle);
  }
  FloatPoints guide = RandomMatrix(2, 320).cast<float>();
  guide.leftCols(20).array() += 30;
  ASSERT_OK_AND_ASSIGN(const FloatPoints map,
                       SpectralMap(*FuzzyUnion(Nearest(rings, 2), {}), guide, {}));
  for (const auto& [first, size] : {std::pair{0, 20}, {20, 300}}) {
    const Eigen::Vector2f centre = guide.middleCols(first, size).rowwise().mean();
    const FloatPoints ring = map.middleCols(first, size).colwise() - centre;
    const float radius = ring.colwise().norm().mean();
    for (Index i = 0; i < size; ++i) {
      EXPECT_NEAR(ring.col(i).norm(), radius, 0.1 * radius);
      EXPECT_LT((ring.col(i) - ring.col((i + 1) % size)).norm(), 10 * radius / size);
    }
  }
}

}  // namespace
}  // namespace leadline
