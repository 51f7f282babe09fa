#include "core/kernel_machine/smo.h"

#include <cmath>
#include <numeric>

#include "tests/support/random_matrix.h"
#include "tests/support/status_matchers.h"

namespace leadline::kernel_machine {
namespace {

// Points with three numbers and a category, under a kernel with its typical values.
struct Cloud {
  Cloud(const std::string& formula, Index count)
      : kernel(Kernel::Parse(formula, {{"a", false, 1, 2}, {"k", true}, {"b"}, {"c"}}, 1).value()),
        values(Vector::NullaryExpr(kernel.parameters().size(),
                                   [&](Index i) { return kernel.parameters()[i].typical; })),
        points(RandomMatrix(count, 4)) {
    points.col(1) = (2 * points.col(1)).cwiseAbs().array().round();
  }

  [[nodiscard]] Matrix Gram() const {
    Matrix gram(points.rows(), points.rows());
    kernel.Evaluate(values, points, points, gram);
    return gram;
  }

  Kernel kernel;
  Vector values;
  Matrix points;
};

TEST(KernelCache, AgreesWithTheFormulaWhateverItHasForgotten) {
  for (const char* formula : {"rbf(variance=3)", "rbf(b, k, gamma=2)", "linear(center=1)",
                              "polynomial(degree=3)", "cosine()", "matern32() + shifted()"}) {
    const Cloud cloud(formula, 301);
    const Matrix gram = cloud.Gram();
    const PackedPoints packed(cloud.kernel, cloud.values, cloud.points);
    EXPECT_NEAR(packed.LargestValue() / gram.diagonal().cwiseAbs().maxCoeff(), 1, 1e-5) << formula;
    KernelCache cache(packed, 0);
    Random random(0);
    std::vector<int32_t> order(301);
    std::iota(order.begin(), order.end(), 0);
    for (int round = 0; round < 20; ++round) {
      std::shuffle(order.begin(), order.end(), random.engine());
      const std::vector<const float*> rows =
          cache.Fetch(std::span(order).first(1 + random.Below(KernelCache::kMostAtOnce)));
      for (size_t r = 0; r < rows.size(); ++r) {
        const Vector row = Eigen::VectorXf::Map(rows[r], 301).cast<double>();
        ASSERT_TRUE(row.isApprox(gram.col(order[r]), 1e-5)) << formula;
      }
    }
    EXPECT_EQ(std::ranges::count_if(order, [&](int32_t i) { return cache.Has(i); }),
              KernelCache::kMostAtOnce);
  }
}

TEST(KernelCache, KeepsItsPrecisionManyLengthscalesFromTheCentre) {
  Cloud cloud("rbf(b, lengthscale=1)", 2);
  cloud.points.col(2) << 1e8, 1e8 + 1;
  const PackedPoints packed(cloud.kernel, cloud.values, cloud.points);
  KernelCache cache(packed, 0);
  EXPECT_NEAR(cache.Fetch(std::vector{0})[0][1], std::exp(-0.5), 1e-6);
}

// The objective of the primal problem is never below that of the dual, and equals it at the
// optimum.
TEST(Smo, ClosesTheDualityGapWithAnyCacheShrinkingAndCost) {
  constexpr Index kRows = 2500;
  const Cloud cloud("rbf()", kRows);
  const Matrix gram = cloud.Gram();
  const PackedPoints packed(cloud.kernel, cloud.values, cloud.points);
  const Vector smooth = cloud.points.col(0).cwiseProduct(cloud.points.col(2)) +
                        cloud.points.col(3) + 0.2 * RandomMatrix(kRows, 1, 1);
  for (const bool classes : {true, false}) {
    for (const auto& [shrinking, bytes, cost] : {std::tuple{false, 1 << 30, 2.0},
                                                 {true, 1 << 30, 2},
                                                 {true, 0, 2},
                                                 {true, 1 << 30, 200}}) {
      const Vector y = classes ? smooth.array().sign() : smooth;
      const Vector limit = Vector::Constant(kRows, cost);
      Dual dual{-limit, limit, 0.1, Vector::Zero(kRows), y};
      if (classes) {
        dual = {(cost * y).cwiseMin(0), (cost * y).cwiseMax(0), 0, Vector::Zero(kRows), y};
      }
      KernelCache cache(packed, bytes);
      ASSERT_OK_AND_ASSIGN(const SmoSummary summary,
                           SolveDual(cache, {1e-4, 10'000'000, shrinking}, {}, dual));
      EXPECT_TRUE(summary.converged);
      const Vector& b = dual.coefficients;
      EXPECT_NEAR(b.sum(), 0, 1e-9);
      EXPECT_TRUE((b.array() >= dual.lower.array() && b.array() <= dual.upper.array()).all());
      const Vector fitted = gram * b;
      const Eigen::ArrayXd errors = (y - fitted).array() - dual.Bias();
      const double loss =
          classes ? (y.array() * errors).max(0).sum() : (errors.abs() - dual.epsilon).max(0).sum();
      const double primal = b.dot(fitted) / 2 + cost * loss;
      const double bound = y.dot(b) - b.dot(fitted) / 2 - dual.epsilon * b.lpNorm<1>();
      // The cost multiplies what the tolerance leaves of each error.
      EXPECT_NEAR(primal / bound, 1, cost > 2 ? 1e-3 : 1e-4)
          << classes << shrinking << bytes << cost;
    }
  }
}

}  // namespace
}  // namespace leadline::kernel_machine
