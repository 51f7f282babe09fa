#include "core/generative/code_prior.h"

#include <cmath>

#include "tests/support/status_matchers.h"

namespace leadline::generative {
namespace {

using Eigen::ArrayXXd;

TEST(CodePrior, WithNoCodesItIsTheStandardNormal) {
  ASSERT_OK_AND_ASSIGN(const auto state, FitCodeMixture(ArrayXXd(2, 0), ArrayXXd(2, 0), {}));
  EXPECT_OK(CodePrior::Check(state, 2));
  EXPECT_TRUE(absl::IsDataLoss(CodePrior::Check(state, 3)));
  EXPECT_NEAR(CodePrior(state).LogDensities(ArrayXXd{{3}, {4}})[0], -12.5, 1e-12);
}

TEST(CodePrior, OneNormalAddsTheCodesOwnVarianceToThatOfTheirMeans) {
  ASSERT_OK_AND_ASSIGN(const auto state, FitCodeMixture(ArrayXXd{{1, 5}}, ArrayXXd{{3, 7}}, {}));
  EXPECT_NEAR(state.means(0), 3, 1e-9);
  EXPECT_NEAR(state.deviations(0), 3, 1e-9);
}

TEST(CodePrior, DrawsKeepTheSharesOfClustersAndTheHoleBetweenThem) {
  Random random(0);
  const ArrayXXd means = ArrayXXd::NullaryExpr(1, 1000, [&](Index /*row*/, Index i) {
    return (i % 4 == 0 ? -1 : 1) + 0.1 * random.Normal();
  });
  ASSERT_OK_AND_ASSIGN(const auto state, FitCodeMixture(means, ArrayXXd::Zero(1, 1000), {}));
  Eigen::ArrayXf drawn(10000);
  for (float& code : drawn) {
    CodePrior(state).Draw(random, {&code, 1});
  }
  EXPECT_NEAR((drawn < 0).cast<double>().mean(), 0.25, 0.02);
  EXPECT_NEAR(std::sqrt((drawn.abs() - 1).square().mean()), 0.1, 0.01);
}

}  // namespace
}  // namespace leadline::generative
