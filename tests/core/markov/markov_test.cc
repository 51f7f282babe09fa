// The fast passes of training against the plain ones of inference, and the long run of a chain.
#include <cmath>

#include "core/base/parallel.h"
#include "core/markov/baum_welch.h"
#include "core/markov/expectation.h"
#include "core/markov/inference.h"
#include "core/markov/long_run.h"
#include "tests/support/status_matchers.h"

namespace leadline::markov {
namespace {

Matrix RandomChances(Index rows, Index columns, Random& random) {
  const Eigen::ArrayXXd weights = StandardNormals(rows, columns, random).array().exp();
  return weights.colwise() / weights.rowwise().sum();
}

// One Gaussian reading and three symbols. `stay` is the least chance of not moving.
Hmm RandomHmm(Index states, double stay, double spacing, Random& random) {
  const Matrix moves =
      stay * Matrix::Identity(states, states) + (1 - stay) * RandomChances(states, states, random);
  return {
      {RandomChances(1, states, random).transpose(), moves},
      Matrix::Constant(states, 3, (1 - spacing) / 3) + spacing * RandomChances(states, 3, random),
      spacing * StandardNormals(states, 1, random),
      Matrix::Ones(states, 1)};
}

Steps RandomSteps(const std::vector<Index>& lengths, Random& random) {
  Steps steps;
  for (const Index length : lengths) {
    steps.starts.push_back(steps.count() + length);
  }
  steps.numbers = StandardNormals(steps.count(), 1, random);
  steps.symbols.resize(steps.count(), 1);
  for (Index t = 0; t < steps.count(); ++t) {
    // The fourth is a gap.
    steps.symbols(t) = random.Below(4);
    steps.numbers(t) = random.Below(10) == 0 ? NAN : steps.numbers(t);
  }
  return steps;
}

// Counts from one sequence at a time, whole.
Tally PlainTally(const Hmm& hmm, const Steps& steps) {
  const Index states = hmm.states();
  const Inference inference(hmm.chain, Emissions::Of(hmm).value());
  Tally tally = Tally::ZeroFor(hmm);
  Matrix filtered(states, steps.count());
  Matrix smoothed(states, steps.count());
  EXPECT_OK(inference.Filter(steps, 0, steps.sequences(), {}, [&](const Inference::Filtered& now) {
    tally.log_likelihood += now.log_density;
    filtered.col(now.step) = now.chances;
    smoothed.col(now.step) = now.kept();
    return absl::OkStatus();
  }));
  EXPECT_OK(inference.Smooth(steps, 0, steps.sequences(), {}, smoothed));
  for (Index t = 0; t < steps.count(); ++t) {
    const bool first = steps.starts[steps.SequenceOf(t)] == t;
    for (Index j = 0; j < states; ++j) {
      tally.symbols(j, steps.symbols(t)) += smoothed(j, t);
      const double distance = steps.numbers(t) - hmm.means(j);
      tally.squares(j) += std::isnan(distance) ? 0 : smoothed(j, t) * distance * distance;
      if (first) {
        tally.firsts[j] += smoothed(j, t);
      } else {
        const Vector sources = filtered.col(t - 1).cwiseProduct(hmm.chain.transitions.col(j));
        tally.moves.col(j).head(states) += smoothed(j, t) / sources.sum() * sources;
      }
    }
  }
  return tally;
}

TEST(Expectation, MatchesWholeSequencesHoweverSlowlyTheChainForgets) {
  Random random(0);
  // The cuts fall inside sequences, between them, and just after a first step.
  const std::vector<std::vector<Index>> shapes = {{1}, {9000}, {2048, 1, 2046, 30, 3000, 5}};
  for (const Index states : {1, 3, 8, 9}) {
    for (const auto& [stay, spacing] : {std::pair{0.0, 1.0}, {0.99, 0.2}, {0.99999, 0.01}}) {
      for (const std::vector<Index>& lengths : shapes) {
        const Hmm hmm = RandomHmm(states, stay, spacing, random);
        const Steps steps = RandomSteps(lengths, random);
        ASSERT_OK_AND_ASSIGN(const Tally fast, Expectation(steps).Under(hmm, {}));
        const Tally plain = PlainTally(hmm, steps);
        EXPECT_NEAR(fast.log_likelihood, plain.log_likelihood, 1e-6);
        EXPECT_TRUE(fast.firsts.isApprox(plain.firsts, 1e-7));
        EXPECT_TRUE(fast.moves.isApprox(plain.moves, 1e-7));
        EXPECT_TRUE(fast.symbols.isApprox(plain.symbols, 1e-7));
        EXPECT_TRUE(fast.squares.isApprox(plain.squares, 1e-7));
      }
    }
  }
}

TEST(BaumWelch, NeverLosesLikelihoodAndIgnoresTheThreadCount) {
  Random random(1);
  const Hmm start = RandomHmm(3, 0.5, 1, random);
  const Steps steps = RandomSteps({7000, 500, 3000}, random);
  const Training training = {.offsets = {0, 3},
                             .centres = Vector::Zero(1),
                             .variances = Vector::Ones(1),
                             .iterations = 60};
  std::vector<std::vector<double>> curves;
  for (const int threads : {1, 4}) {
    WithThreads(threads,
                [&] { curves.push_back(RunBaumWelch(steps, start, training, {})->losses); });
  }
  EXPECT_EQ(curves[0], curves[1]);
  ASSERT_EQ(curves[0].size(), 60);
  for (size_t i = 1; i < curves[0].size(); ++i) {
    EXPECT_LE(curves[0][i], curves[0][i - 1] + 1e-10) << i;
  }
}

TEST(LongRun, KeepsTheRelativeAccuracyOfTinyChances) {
  // A ladder with a chance p of going up and q of going down has shares in the ratio p / q.
  constexpr Index kStates = 20;
  constexpr double kUp = 1e-12;
  Matrix moves = Matrix::Zero(kStates, kStates);
  moves.diagonal(1).setConstant(kUp);
  moves.diagonal(-1).setConstant(0.5);
  moves.diagonal() = (1 - moves.rowwise().sum().array()).eval();
  const LongRun long_run(moves);
  ASSERT_OK_AND_ASSIGN(const Vector shares, long_run.Stationary({}));
  for (Index k = 1; k < kStates; ++k) {
    EXPECT_NEAR(shares[k] / shares[k - 1] / (2 * kUp), 1, 1e-12);
  }
  EXPECT_NEAR(long_run.Reach({1}, {})->steps[0] * kUp, 1, 1e-12);
}

}  // namespace
}  // namespace leadline::markov
