#include "core/autodiff/training.h"

#include <numeric>

#include "core/autodiff/layers.h"
#include "core/autodiff/losses.h"
#include "core/base/parallel.h"
#include "tests/support/status_matchers.h"

namespace leadline::autodiff {
namespace {

using ::testing::AllOf;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// A line through x = row / 100, whose target is 3x - 1 below row 200, and its negative beyond.
class Line : public Criterion<float> {
 public:
  Tensor<float> Loss(Tape<float>& tape, const Shard& shard) const override {
    const Tensor<float> targets = tape.Constant(shard.rows.size(), 1);
    for (Index i = 0; i < targets.rows; ++i) {
      const int32_t row = shard.rows[i];
      *targets.row(i) = (3 * (row % 200) / 100.0F - 1) * (row < 200 ? 1 : -1);
    }
    return SquaredError(tape, Outputs(tape, shard), targets);
  }

 protected:
  Tensor<float> Outputs(Tape<float>& tape, const Shard& shard) const {
    const Tensor<float> x = tape.Constant(shard.rows.size(), 1);
    std::ranges::transform(shard.rows, x.values(), [](int32_t row) { return row % 200 / 100.0F; });
    return layer_(tape, x);
  }

 private:
  Parameters parameters_;
  DenseLayer layer_{parameters_, 1, 1};
};

// The square of the outputs' sum.
class CoupledLine final : public Line {
 public:
  Tensor<float> Loss(Tape<float>& tape, const Shard& shard) const override {
    return Outputs(tape, shard);
  }
  [[nodiscard]] bool couples_rows() const override { return true; }
  Tensor<float> CoupledLoss(Tape<float>& tape, const Tensor<float>& outputs) const override {
    const Tensor<float> ones = tape.Constant(1, outputs.rows);
    ones.matrix().setOnes();
    const Tensor<float> sum = MatrixProduct(tape, ones, outputs);
    return Multiply(tape, sum, sum);
  }
};

std::vector<int32_t> Rows(int32_t begin, int32_t end) {
  std::vector<int32_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

// Dear enough for many lanes and shards.
constexpr Cost kDear = {1e5, 1e7};

TEST(BatchGradient, IsTheSameHoweverTheBatchIsDealt) {
  const Line line;
  const Context context;
  const std::vector<float> weights = {0, 0};
  for (const Cost& cost : {line.CostOf(0), kDear}) {
    BatchGradient<float> batch(line, context, {2, 101, cost});
    // On x = 0, 0.01, ..., 1 the mean of x is 0.5 and of its square 0.335.
    EXPECT_NEAR(batch.Compute(weights.data(), Rows(0, 101)), 9 * 0.335 - 3 + 1, 1e-5);
    EXPECT_NEAR(batch.gradient()[0], -2 * (3 * 0.335 - 0.5), 1e-5);
    EXPECT_NEAR(batch.gradient()[1], -1, 1e-5);
    EXPECT_NEAR(batch.Evaluate(weights.data(), Rows(0, 101)), 1.015, 1e-5);
  }
  EXPECT_EQ((BatchShape{2, 101, kDear}).lanes(), 16);
}

TEST(BatchGradient, CouplesRowsAcrossLanes) {
  const CoupledLine line;
  const Context context;
  BatchGradient<float> batch(line, context, {2, 101, kDear, true});
  const std::vector<float> weights = {1, 0};
  EXPECT_NEAR(batch.Compute(weights.data(), Rows(0, 101)), 50.5 * 50.5 / 101, 1e-4);
  EXPECT_NEAR(batch.gradient()[0], 50.5, 1e-4);
  EXPECT_NEAR(batch.gradient()[1], 101, 1e-4);
}

TEST(Train, FindsTheLineByEveryRuleAtAnyThreadCount) {
  using enum StepRule;
  for (const StepRule rule : {kPlain, kMomentum, kNesterov, kAdaGrad, kRmsProp, kAdam}) {
    const TrainingPlan plan = {100, 20, rule == kAdaGrad ? 1 : 0.05, Schedule::kCosine, {rule}};
    std::vector<std::vector<float>> found;
    for (const int threads : {1, AvailableThreads()}) {
      WithThreads(threads, [&] {
        found.push_back(Train(Line(), kDear, {0, 0}, {Rows(0, 200), {}}, plan, {})->weights);
      });
    }
    EXPECT_THAT(found[0], Pointwise(FloatNear(0.01), std::array{3.0F, -1.0F}));
    EXPECT_EQ(found[0], found[1]);
  }
}

TEST(Train, StopsEarlyAndKeepsTheBestEpoch) {
  const TrainingPlan plan = {.epochs = 100, .step = {}, .patience = 5};
  ASSERT_OK_AND_ASSIGN(const Trained trained,
                       Train(Line(), {1, 1}, {0, 0}, {Rows(0, 200), Rows(200, 400)}, plan, {}));
  EXPECT_EQ(trained.kept_epoch, 1);
  EXPECT_EQ(trained.losses.size(), 6);
  EXPECT_LT(trained.weights[0], 2e-3);
}

TEST(Train, NamesTheRateThatMadeItDivergeAndIsSavedByClipping) {
  TrainingPlan plan = {50, 20, 5, Schedule::kLinear, {StepRule::kPlain}};
  EXPECT_THAT(ErrorOf(Train(Line(), {1, 1}, {0, 0}, {Rows(0, 200), {}}, plan, {})),
              AllOf(HasSubstr("diverged"), HasSubstr("learning_rate 5"), HasSubstr("clip")));
  plan.step.clip = 0.01;
  EXPECT_NEAR(Train(Line(), {1, 1}, {0, 0}, {Rows(0, 200), {}}, plan, {})->weights[0], 3, 0.02);
}

TEST(Parameters, StartWithHesOrXaviersVariance) {
  const auto variance = [](Start start, Activation next) {
    Parameters parameters(start);
    parameters.AddWeights(100, 300, next);
    Random random(1);
    return Eigen::ArrayXd::Map(parameters.Draw<double>(random).data(), 30000).square().mean();
  };
  EXPECT_NEAR(variance(Start::kByActivation, Activation::kRelu), 0.02, 5e-4);
  EXPECT_NEAR(variance(Start::kByActivation, Activation::kTanh), 0.005, 2e-4);
  EXPECT_NEAR(variance(Start::kXavier, Activation::kRelu), 0.005, 2e-4);
  EXPECT_NEAR(variance(Start::kHe, Activation::kTanh), 0.02, 5e-4);
}

}  // namespace
}  // namespace leadline::autodiff
