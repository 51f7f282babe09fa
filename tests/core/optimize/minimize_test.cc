#include <cmath>

#include "core/optimize/formula_minimum.h"
#include "core/optimize/stepper.h"
#include "tests/support/status_matchers.h"

namespace leadline {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

constexpr const char* kRosenbrock = "(1 - x)^2 + 100 * (y - x^2)^2";

v1::MinimizeRequest Request(const std::string& formula, const std::string& optimizer,
                            double x = -1.2, double y = 1) {
  v1::MinimizeRequest request;
  request.set_formula(formula);
  request.mutable_options()->set_optimizer(optimizer);
  for (const auto& [name, value] : {std::pair{"x", x}, {"y", y}}) {
    request.add_start()->set_name(name);
    request.mutable_start()->rbegin()->set_value(value);
  }
  return request;
}

template <typename Scalar>
void ExpectTwoStepsByHand() {
  using enum StepRule;
  // Gradients of 2 and then 1, at a rate of 0.1, from 0.
  const double adam = (0.28 / 0.19) / std::sqrt(0.004996 / 0.001999);
  for (const auto& [rule, expected] : {std::pair{kPlain, -0.3},
                                       {kMomentum, -0.2 - 0.28},
                                       {kNesterov, -0.2 - 0.28},
                                       {kAdaGrad, -0.1 - 0.1 / std::sqrt(5)},
                                       {kRmsProp, -1 - 0.1 / std::sqrt(0.0496)},
                                       {kAdam, -0.1 - 0.1 * adam}}) {
    using Values = typename Stepper<Scalar>::Values;
    Stepper<Scalar> stepper({.rule = rule}, 19);
    Values x = Values::Zero(19);
    stepper.Step(x, Values::Constant(19, 2), 0.1);
    stepper.Step(x, Values::Constant(19, 1), 0.1);
    EXPECT_NEAR(stepper.Position(x).minCoeff(), expected, 1e-6) << static_cast<int>(rule);
    EXPECT_NEAR(stepper.Position(x).maxCoeff(), expected, 1e-6);
  }
}

TEST(Stepper, FollowsEachRuleInBothPrecisions) {
  ExpectTwoStepsByHand<float>();
  ExpectTwoStepsByHand<double>();
}

TEST(Stepper, ClipsEvenAGradientWhoseSquareOverflows) {
  for (const float size : {1.0F, 1e30F}) {
    Stepper<float> stepper({.rule = StepRule::kPlain, .clip = 1}, 2);
    Eigen::VectorXf x = Eigen::VectorXf::Zero(2);
    stepper.Step(x, Eigen::Vector2f(3 * size, 4 * size), 1);
    EXPECT_NEAR(x[0], -0.6, 1e-6);
    EXPECT_NEAR(x[1], -0.8, 1e-6);
  }
}

TEST(Minimize, SecondOrderMethodsCrossRosenbrocksValleyDownhill) {
  for (const char* optimizer : {"newton", "bfgs", "lbfgs"}) {
    // The second start has an indefinite Hessian, and the offset hides the last gains in rounding.
    for (const double y : {1, 3}) {
      ASSERT_OK_AND_ASSIGN(
          const v1::MinimizeResponse found,
          MinimizeFormula(Request(kRosenbrock + std::string("+ 100"), optimizer, -1.2, y)));
      EXPECT_TRUE(found.converged()) << found.summary();
      EXPECT_NEAR(found.point(0).value(), 1, 1e-7);
      EXPECT_LT(found.iterations(), 70);
      ASSERT_EQ(found.values_size(), found.iterations() + 1);
      for (int i = 0; i < found.iterations(); ++i) {
        EXPECT_LE(found.values(i + 1), found.values(i) + 1e-11);
      }
    }
  }
}

TEST(Minimize, NewtonTakesOneStepOnAQuadratic) {
  EXPECT_EQ(MinimizeFormula(Request("(x - 3)^2 + 5 * (x + y)^2", "newton"))->iterations(), 1);
}

TEST(Minimize, FirstOrderMethodsFindTheirOwnRateAtAnyScale) {
  for (const char* optimizer : {"gradient_descent", "sgd", "minibatch", "momentum", "nesterov",
                                "adagrad", "rmsprop", "adam"}) {
    for (const std::string scale : {"1e-3", "1", "1e4"}) {
      const std::string formula = scale + " * (x - 2)^2 + 4 * " + scale + " * (x + y)^2";
      ASSERT_OK_AND_ASSIGN(const v1::MinimizeResponse found,
                           MinimizeFormula(Request(formula, optimizer)));
      EXPECT_NEAR(found.point(1).value(), -2, 1e-3) << found.summary() << scale;
    }
  }
}

TEST(Minimize, TellsOfDivergenceWhichClippingPrevents) {
  v1::MinimizeRequest request = Request("x^4 + y^2", "gradient_descent", 10, 0);
  request.mutable_options()->set_learning_rate(0.5);
  EXPECT_THAT(MinimizeFormula(request)->summary(), HasSubstr("diverged"));
  request.mutable_options()->set_clip(1);
  request.mutable_options()->set_max_iterations(2);
  EXPECT_THAT(MinimizeFormula(request)->trajectory().columns(0).numbers(),
              Pointwise(DoubleNear(1e-12), {10.0, 9.5, 9.0}));
}

TEST(Minimize, EndsOnFunctionsWithNoSmoothMinimum) {
  for (const char* optimizer : {"newton", "bfgs", "lbfgs", "adam", "nesterov", "sgd"}) {
    for (const char* formula : {"x + y", "-exp(x) - y^2", "abs(x) + abs(y - 3)", "log(y) + x^2"}) {
      ASSERT_OK_AND_ASSIGN(const v1::MinimizeResponse found,
                           MinimizeFormula(Request(formula, optimizer)));
      EXPECT_FALSE(found.converged()) << optimizer << " on " << formula;
      EXPECT_TRUE(std::isfinite(found.value()));
    }
  }
}

TEST(Minimize, NamesWhatIsWrongWithARequest) {
  EXPECT_THAT(ErrorOf(MinimizeFormula(Request("x + z", "adam"))),
              HasSubstr("formula: at character 5"));
  EXPECT_THAT(ErrorOf(MinimizeFormula(Request("log(x)", "adam"))), HasSubstr("start: the value"));
  EXPECT_THAT(ErrorOf(MinimizeFormula(Request("x", "adam", NAN))), HasSubstr("start: \"x\" is"));
  EXPECT_THAT(ErrorOf(MinimizeFormula(Request("x", "adan"))), HasSubstr("did you mean \"adam\""));
  EXPECT_THAT(ErrorOf(MinimizeFormula({})), HasSubstr("start names 0 variables"));
}

TEST(Minimize, StopsWhenCancelled) {
  for (const char* optimizer : {"newton", "bfgs", "lbfgs", "adam", "sgd"}) {
    int asked = 0;
    const Context context{.cancelled = [&] { return ++asked > 9; }};
    EXPECT_TRUE(
        absl::IsCancelled(MinimizeFormula(Request(kRosenbrock, optimizer), context).status()));
  }
}

}  // namespace
}  // namespace leadline
