#include <cmath>

#include "core/physics/formulation.h"
#include "core/physics/residuals.h"
#include "tests/support/gradient_checker.h"
#include "tests/support/status_matchers.h"
#include "tests/support/text_proto.h"

namespace leadline::physics {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kBox = R"(domain { name: "x" low: 1 high: 3 } domain { name: "t" high: 0.5 })";

Problem Read(const std::string& options) { return Problem::Of(Proto{kBox + options}, {}).value(); }

// A problem with an untrained network, whose weights are all far from 0.
struct Untrained {
  explicit Untrained(const std::string& options, bool sine = false)
      : problem(Read(options)),
        trials(ChooseTrials(problem, {}, true, warnings).value()),
        formulation(problem, trials, Vector::Constant(std::ssize(problem.fields), 1.5), {}),
        scaled{Network(2, std::array{5, 9}, std::ssize(problem.fields), sine), problem.domain.low,
               problem.domain.high},
        x(Vector::NullaryExpr(scaled.network.size() + std::ssize(problem.unknowns),
                              [&] { return 0.4 * random.Normal(); })) {}

  Vector Values(Expr expression, const Matrix& points) const {
    return Readout({&expression, 1}).Values(scaled, x, points, {}).value();
  }

  WeightedResiduals Loss() {
    std::vector<Batch> batches;
    for (const Part& part : formulation.parts) {
      const Matrix points = problem.domain.Draw(part.statement.place, 101, random).value();
      batches.push_back({&part.trained, part.trained.program().Prepare(points),
                         Vector::LinSpaced(points.rows(), 0.01, 0.02)});
    }
    return {scaled, context, std::move(batches)};
  }

  Context context;
  Random random{1};
  std::vector<std::string> warnings;
  Problem problem;
  Trials trials;
  Formulation formulation;
  ScaledNetwork scaled;
  Vector x;
};

TEST(Physics, EveryDerivativeIsTheSlopeOfTheOneBelow) {
  for (const bool sine : {false, true}) {
    Untrained one(R"~(equations: "u_t = 0"
        trial_a: "tan(x/3) + sqrt(x)*log(x+t) + sinh(t)/cosh(x) + atan(x*t) + erf(t-x) + x^t + x^-1.5"
        trial_b: "exp(-x*t) * tanh(x) + cos(t)^3 + abs(x-9) + max(x, -t) * log10(x)")~",
                  sine);
    const Matrix points = one.problem.domain.Draw({}, 40, one.random).value();
    for (Orders orders = {}; orders[0] < kMostOrder; ++orders[0]) {
      for (orders[1] = 0; Total(orders) < kMostOrder; ++orders[1]) {
        const Expr lower = Derivative(one.formulation.forms[0], orders);
        for (int v = 0; v < 2; ++v) {
          constexpr double kStep = 1e-5;
          const Matrix step = kStep * Matrix::Identity(2, 2).row(v).replicate(40, 1);
          const Vector slope =
              (one.Values(lower, points + step) - one.Values(lower, points - step)) / (2 * kStep);
          EXPECT_LT((one.Values(Derivative(lower, v), points) - slope).norm(), 1e-6 * slope.norm());
        }
      }
    }
  }
}

constexpr const char* kOfEveryKind = R"~(
    equations: ["u_t + u*v_x = a*u_xxxx / 50 + sin(v)", "v_xt = diff(exp(u/4)*v_x, x) + b + u_xxt"]
    conditions: ["u(x, 0) = a*x", "v_n(3, t) + b*v(3, t) = t", "v(1, t) = u(2, t)^2"]
    unknowns { name: "a" value: 2 } unknowns { name: "b" })~";

TEST(Physics, TheGradientMatchesFiniteDifferences) {
  for (const bool sine : {false, true}) {
    Untrained one(kOfEveryKind, sine);
    WeightedResiduals loss = one.Loss();
    EXPECT_LT(
        GradientError([&](const Vector& x,
                          Vector& gradient) { return loss.Gradient<double>(x, gradient) / 2; },
                      one.x),
        1e-7);
    Vector precise;
    Vector single;
    EXPECT_NEAR(loss.Gradient<float>(one.x, single) / loss.Gradient<double>(one.x, precise), 1,
                1e-4);
    EXPECT_LT((single - precise).norm(), 1e-4 * precise.norm());
  }
}

TEST(Physics, TheGramMatrixIsThatOfTheFiniteDifferenceJacobian) {
  Untrained one(kOfEveryKind);
  WeightedResiduals loss = one.Loss();
  const Vector residuals = loss.Residuals(one.x);
  const Index n = one.x.size();
  Matrix both(residuals.size(), n + 1);
  for (Index i = 0; i < n; ++i) {
    const Vector step = 1e-5 * Vector::Unit(n, i);
    both.col(i) = (loss.Residuals(one.x + step) - loss.Residuals(one.x - step)) / 2e-5;
  }
  both.col(n) = residuals;
  const Matrix expected = (both.transpose() * both).triangularView<Eigen::Lower>();
  const Matrix gram = loss.Gram(one.x).value().triangularView<Eigen::Lower>();
  EXPECT_LT((gram - expected).norm(), 1e-7 * expected.norm());
  const Vector v = Vector::LinSpaced(residuals.size(), -1, 1);
  EXPECT_TRUE(loss.Pull(one.x, v).isApprox(both.leftCols(n).transpose() * v, 1e-7));
}

TEST(Physics, BuiltInConditionsHoldForAnyNetwork) {
  // Each is true of exp(x t), so they agree at the corners.
  Untrained one(R"~(equations: "u_tt = u_xxxx" conditions: [
      "u_t(x, 0) = x", "u(x, 0) = 1", "2 * u(1, t) = 2 * exp(t)", "u_x(1, t) = t * exp(x*t)",
      "exp(3*t) = u(x=3)", "u_xx(3, t) = t^2 * exp(3*t)"])~");
  EXPECT_THAT(one.trials.built_in, ElementsAre(true, true, true, true, true, false));
  for (const Part& part : one.formulation.parts) {
    const Matrix points = one.problem.domain.Draw(part.statement.place, 50, one.random).value();
    EXPECT_EQ(Rms(one.Values(part.residual, points)) < 1e-14,
              part.kind == Part::Kind::kBuiltInCondition)
        << part.statement.text;
  }
}

TEST(Physics, KinkedAndConflictingConditionsAreSoft) {
  const Untrained kinked(
      R"~(equations: "u_t = u_xx" conditions: ["u(x, 0) = 1 - abs(x - 2)", "u(1, t) = 0"])~");
  EXPECT_THAT(kinked.trials.built_in, ElementsAre(false, true));
  const Untrained clash(R"~(equations: "u_t = u_xx" conditions: ["u(x, 0) = 1", "u(1, t) = 0"])~");
  EXPECT_THAT(clash.trials.built_in, ElementsAre(false, false));
  EXPECT_THAT(clash.warnings, ElementsAre(HasSubstr("conflicts with another")));
  const Untrained flux(R"~(equations: "u_t = u_xx" conditions: ["u(x, 0) = 0", "u_x(1, t) = 1"])~");
  EXPECT_THAT(flux.trials.built_in, ElementsAre(false, false));
}

TEST(Physics, PointsOnAnEdgeLieOnItAndAreSpreadEvenly) {
  const Problem disc = Read(R"~(equations: "u_t = 0" region: "(x-2)^2 + (4*t-1)^2 <= 1")~");
  Random random(0);
  const Matrix points = disc.domain.Draw({.on_edge = true}, 2000, random).value();
  ASSERT_EQ(points.rows(), 2000);
  const Eigen::ArrayXd cosine = points.col(0).array() - 2;
  const Eigen::ArrayXd sine = 4 * points.col(1).array() - 1;
  EXPECT_LT((cosine.square() + sine.square() - 1).abs().maxCoeff(), 1e-14);
  // The means of these over a circle.
  EXPECT_NEAR(cosine.mean(), 0, 0.05);
  EXPECT_NEAR(sine.pow(4).mean(), 0.375, 0.03);
  EXPECT_EQ(disc.domain.RowsInside(points).size(), 2000);
}

TEST(Physics, AFormulaThatExplodesIsRefused) {
  std::string tower = "x";
  for (int i = 0; i < 450; ++i) {
    tower += absl::StrFormat(" * sin(%d.5*x*t)", i);
  }
  const std::string equation = "u_t = diff(diff(diff(diff(" + tower + ", x), t), x), t)";
  EXPECT_THAT(ErrorOf(Problem::Of(Proto{kBox + "equations: '" + equation + "'"}, {})),
              HasSubstr("more than 50000 operations"));
}

}  // namespace
}  // namespace leadline::physics
