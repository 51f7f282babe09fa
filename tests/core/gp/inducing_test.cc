#include <cmath>
#include <numbers>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/gp/inducing_fit.h"
#include "core/gp/partition.h"
#include "core/model/query.h"
#include "leadline/v1/gaussian_process.pb.h"
#include "tests/support/random_matrix.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

Matrix Across(const Kernel& kernel, const Vector& values, const Matrix& a, const Matrix& b) {
  Matrix covariance(a.rows(), b.rows());
  kernel.Evaluate(values, a, b, covariance);
  return covariance;
}

// The approximation is an exact Gaussian process under another covariance, which is formed here.
TEST(InducingGp, MatchesItsDenseTwin) {
  constexpr Index kRows = 700;
  constexpr Index kNew = 40;
  ASSERT_OK_AND_ASSIGN(const Kernel kernel, Kernel::Parse("matern32()", {{"a"}, {"b"}}, 1));
  const Vector values{{0.4, 0.7, 2, 0.01}};
  const Matrix all = RandomMatrix(kRows + kNew, 2);
  const Observations data{all.topRows(kRows), RandomMatrix(kRows, 1, 1),
                          Vector::LinSpaced(kRows, 0, 0.1)};
  ASSERT_OK_AND_ASSIGN(const InducingFit fit, FitInducing(kernel, values, data, 15, {}));
  ASSERT_EQ(fit.state.rows_size(), 15);
  ASSERT_EQ(fit.state.partition().splits_size(), 3);

  const Matrix z = data.Rows({fit.state.rows().begin(), fit.state.rows().end()}).x;
  const Matrix cross = Across(kernel, values, all, z);
  Matrix prior = cross * Cholesky::Of(Across(kernel, values, z, z))->Inverse() * cross.transpose();
  const Matrix exact = Across(kernel, values, all, all);
  for (Index i = 0; i < all.rows(); ++i) {
    for (Index j = 0; j < all.rows(); ++j) {
      if (BlockAt(fit.state.partition(), all, i) == BlockAt(fit.state.partition(), all, j)) {
        prior(i, j) = exact(i, j);
      }
    }
  }
  Matrix readings = prior.topLeftCorner(kRows, kRows);
  readings.diagonal().array() += data.known_noise.array() + 0.01;
  ASSERT_OK_AND_ASSIGN(const Cholesky factor, Cholesky::Of(readings));
  const Matrix inverse = factor.Inverse();
  const Vector weights = factor.Solve(data.y);
  const Matrix between = prior.bottomLeftCorner(kNew, kRows);
  const Matrix covariance =
      prior.bottomRightCorner(kNew, kNew) - between * inverse * between.transpose();

  ASSERT_OK_AND_ASSIGN(const auto posterior,
                       InducingPosterior::Of(kernel, values, data, fit.state, {}));
  ASSERT_OK_AND_ASSIGN(const auto moments,
                       posterior.At(all.bottomRows(kNew), Belief::Detail::kCovariance, {}));
  EXPECT_TRUE(moments.mean.isApprox(between * weights, 1e-8));
  EXPECT_TRUE(moments.covariance.isApprox(covariance, 1e-8));
  EXPECT_NEAR(posterior.LogMarginalLikelihood(),
              -0.5 * (data.y.dot(weights) + factor.LogDeterminant() +
                      kRows * std::log(2 * std::numbers::pi)),
              1e-6);
  ASSERT_EQ(fit.misses.size(), kRows);
  EXPECT_NEAR(Vector::Map(fit.misses.data(), kRows).squaredNorm(),
              weights.cwiseAbs2().cwiseQuotient(inverse.diagonal()).sum(), 1e-6);
}

TEST(InducingGp, IsTheSameAtAnyThreadCount) {
  ASSERT_OK_AND_ASSIGN(const Kernel kernel, Kernel::Parse("rbf()", {{"a"}, {"b"}}, 1));
  const Vector values{{0.2, 0.3, 1, 0.01}};
  const Observations data{RandomMatrix(6000, 2), RandomMatrix(6000, 1, 1), Vector::Zero(6000)};
  std::vector<std::string> saved;
  for (const int threads : {1, 4}) {
    WithThreads(threads, [&] {
      saved.push_back(FitInducing(kernel, values, data, 40, {})->state.SerializeAsString());
    });
  }
  EXPECT_TRUE(saved[0] == saved[1]);
}

TEST(InducingGp, BlocksStaySmallAmongCopies) {
  const Matrix x = Matrix::Zero(5000, 2);
  const auto blocks = BlocksOf(PartitionRows(x, Vector::Ones(2)), x);
  EXPECT_EQ(blocks.size(), 32);
}

TEST(InducingGp, ReloadsUnchangedAndSurvivesADamagedState) {
  const Algorithm& gp = **FindAlgorithm("gp");
  const Vector x = RandomMatrix(310, 1);
  const Vector y = x.array().sin();
  const Table table =
      TableOf({Numbers("x", {x.begin(), x.end()}), Numbers("y", {y.begin(), y.end()})});
  v1::GpOptions options;
  options.set_inducing_points(3);
  ASSERT_OK_AND_ASSIGN(const FitResult fit, FitTable(gp, options, table));
  const std::string saved = fit.model->Save();
  ASSERT_OK_AND_ASSIGN(const auto loaded, gp.learner->Load(saved, {}));
  EXPECT_EQ(Predict(*loaded, table, {})->table.Fingerprint(),
            Predict(*fit.model, table, {})->table.Fingerprint());
  EXPECT_GE(gp.learner->EstimateLoad(saved).value(), loaded->bytes());

  // The indexes lie just before the 310 rows' weights, which are nearly last.
  constexpr size_t kWeights = 310 * sizeof(double);
  int refused = 0;
  for (size_t at = saved.size() - kWeights - 500; at < saved.size() - kWeights; ++at) {
    std::string damaged = saved;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x26);
    const auto model = gp.learner->Load(damaged, {});
    refused += absl::IsDataLoss(model.status()) ? 1 : 0;
    if (model.ok()) {
      const absl::Status status = Predict(**model, table.Slice(0, 2), {}).status();
      EXPECT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << status;
    }
  }
  EXPECT_GT(refused, 310);
}

}  // namespace
}  // namespace leadline
