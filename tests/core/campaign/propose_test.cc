#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "tests/core/campaign/simulated_lab.h"
#include "tests/support/status_matchers.h"

namespace leadline::campaign {
namespace {

using testing::HasSubstr;

std::string Square(const std::string& more) {
  return "parameters {name: 'a' high: 1} parameters {name: 'b' high: 1} " + more;
}

constexpr const char* kMinimizeY = "objectives {name: 'y' goal: 'minimize'} ";

double Miss(const Numbers& x) { return std::hypot(x.at("a") - 0.7, x.at("b") - 0.2); }
Numbers Bowl(const Numbers& x) { return {{"y", 9 + Miss(x) * Miss(x)}}; }

Numbers Recommended(const SimulatedLab& lab) {
  return lab.Settings(Best(lab.snapshot, lab.context)->predicted());
}

class EachSeed : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Propose, EachSeed, testing::Values(0, 1, 2));

TEST_P(EachSeed, FindsTheBottomOfABowlAtEitherEffort) {
  for (const std::string effort : {"effort: 'fast'", "effort: 'thorough'"}) {
    SimulatedLab lab(Square(kMinimizeY + effort), Bowl, GetParam());
    lab.Run(18);
    EXPECT_LT(Miss(Recommended(lab)), 0.02) << effort;
  }
}

TEST_P(EachSeed, OneWildReadingDoesNotWreckIt) {
  for (const double wild : {950.0, -950.0}) {
    SimulatedLab lab(Square(kMinimizeY), Bowl, GetParam());
    lab.Run(6);
    lab.Add({{"a", 0.45}, {"b", 0.4}}, {{"y", wild}});
    lab.Run(24);
    EXPECT_LT(Miss(Recommended(lab)), 0.05) << wild;
  }
}

TEST_P(EachSeed, HitsATarget) {
  SimulatedLab lab(
      Square("objectives {name: 'y' goal: 'target' target: 4}"),
      [](const Numbers& x) { return Numbers{{"y", std::exp(2 * x.at("a")) + x.at("b")}}; },
      GetParam());
  lab.Run(12);
  const v1::BestResponse best = Best(lab.snapshot, lab.context).value();
  EXPECT_NEAR(best.observed().result().readings(0).value(), 4, 0.02);
}

TEST_P(EachSeed, ClimbsToAnOutputLimit) {
  // The best is at a = b = sqrt(0.125), where the limit just holds.
  SimulatedLab lab(
      Square("objectives {name: 'y' goal: 'maximize'} limits: 'heat <= 0.25'"),
      [](const Numbers& x) {
        return Numbers{{"y", x.at("a") + x.at("b")},
                       {"heat", std::pow(x.at("a"), 2) + std::pow(x.at("b"), 2)}};
      },
      GetParam());
  lab.Run(22);
  const Numbers best = lab.Settings(Best(lab.snapshot, lab.context)->observed());
  EXPECT_NEAR(best.at("a") + best.at("b"), std::sqrt(0.5), 0.015);
  EXPECT_LE(std::hypot(best.at("a"), best.at("b")), 0.5);
}

TEST_P(EachSeed, LearnsWhereRunsFail) {
  SimulatedLab lab(
      Square("objectives {name: 'y' goal: 'maximize'}"),
      [](const Numbers& x) {
        return x.at("a") > 0.7 ? Numbers{}
                               : Numbers{{"y", x.at("a") - std::pow(x.at("b") - 0.4, 2)}};
      },
      GetParam());
  lab.Run(20);
  const std::vector<Numbers> late = lab.Run(10);
  EXPECT_LE(
      std::count_if(late.begin(), late.end(), [](const Numbers& x) { return x.at("a") > 0.7; }), 4);
  EXPECT_GT(Recommended(lab).at("a"), 0.66);
  EXPECT_LT(lab.PredictAt({{"a", 0.9}, {"b", 0.4}}).feasibility(), 0.2);
  EXPECT_GT(lab.PredictAt({{"a", 0.5}, {"b", 0.4}}).feasibility(), 0.9);
}

TEST_P(EachSeed, SpreadsAlongAParetoFrontOfAnySize) {
  // Each objective wants its own `a`, and all want b = 0.3.
  for (const int objectives : {2, 4, 6}) {
    std::string listed;
    for (int k = 0; k < objectives; ++k) {
      listed += absl::StrFormat("objectives {name: 'y%d' goal: 'minimize'} ", k);
    }
    SimulatedLab lab(
        Square(listed),
        [&](const Numbers& x) {
          Numbers readings;
          for (int k = 0; k < objectives; ++k) {
            const double wanted = 0.2 + 0.6 * k / (objectives - 1);
            readings["y" + std::to_string(k)] =
                std::pow(x.at("a") - wanted, 2) + std::pow(x.at("b") - 0.3, 2);
          }
          return readings;
        },
        GetParam());
    lab.Run(8);
    std::vector<double> along;
    for (const Numbers& x : lab.Run(16)) {
      if (std::abs(x.at("b") - 0.3) < 0.06 && std::abs(x.at("a") - 0.5) < 0.36) {
        along.push_back(x.at("a"));
      }
    }
    ASSERT_GE(along.size(), 11) << objectives;
    const auto [least, most] = std::minmax_element(along.begin(), along.end());
    EXPECT_GT(*most - *least, 0.25) << objectives;
  }
}

TEST_P(EachSeed, FollowsTheContext) {
  SimulatedLab lab(
      std::string(kMinimizeY) +
          "parameters {name: 'a' high: 1} parameters {name: 'damp' high: 1 context: true}",
      [](const Numbers& x) {
        return Numbers{{"y", std::pow(x.at("a") - x.at("damp"), 2) + x.at("damp")}};
      },
      GetParam());
  EXPECT_THAT(ErrorOf(Propose(lab.snapshot, {}, lab.context)),
              HasSubstr("\"damp\" is a context input"));
  lab.Survey(30);
  for (const double damp : {0.25, 0.8}) {
    v1::SuggestRequest request;
    *request.mutable_fixed() = lab.ToValues({{"damp", damp}});
    EXPECT_NEAR(lab.Run(1, request)[0].at("a"), damp, 0.06);
  }
}

TEST_P(EachSeed, MovesNoFartherThanAllowed) {
  SimulatedLab lab(std::string(kMinimizeY) +
                       "parameters {name: 'a' high: 1 max_move: 0.05} "
                       "parameters {name: 'b' high: 1 step: 0.1 max_move: 0.1}",
                   Bowl, GetParam());
  v1::SuggestRequest pair;
  pair.set_count(2);
  const std::vector<Numbers> path = lab.Run(12, pair);
  for (size_t i = 1; i < path.size(); ++i) {
    EXPECT_LE(std::abs(path[i].at("a") - path[i - 1].at("a")), 0.05);
    EXPECT_LE(std::abs(path[i].at("b") - path[i - 1].at("b")), 0.1 + 1e-12);
  }
  EXPECT_LT(Miss(Recommended(lab)), 0.05);
}

TEST_P(EachSeed, AWarmStartGoesStraightToTheRelatedOptimum) {
  SimulatedLab earlier(Square(kMinimizeY),
                       [](const Numbers& x) { return Numbers{{"y", Bowl(x).at("y") + 0.2}}; });
  earlier.Survey(25);
  SimulatedLab lab(Square(kMinimizeY), Bowl, GetParam());
  lab.snapshot.related = earlier.snapshot.trials;
  lab.Run(3);
  EXPECT_LT(Miss(Recommended(lab)), 0.1);
}

TEST_P(EachSeed, PropertiesPointToAnUntriedLevel) {
  std::string levels = "parameters {name: 'ligand' ";
  std::string sizes = "properties {name: 'size' ";
  for (int i = 0; i < 40; ++i) {
    levels += absl::StrFormat("levels: 'L%d' ", i);
    sizes += absl::StrFormat("values: %d ", i * 7 % 40);
  }
  const auto size = [](const Numbers& x) { return static_cast<int>(x.at("ligand")) * 7 % 40; };
  SimulatedLab lab(
      kMinimizeY + levels + sizes + "}}",
      [&](const Numbers& x) { return Numbers{{"y", std::pow(size(x) - 29, 2)}}; }, GetParam());
  lab.Run(9);
  EXPECT_NEAR(size(Recommended(lab)), 29, 1);
}

TEST_P(EachSeed, ActiveLearningMapsTheWholeSpace) {
  const auto wave = [](const Numbers& x) {
    return Numbers{{"y", std::sin(5 * x.at("a")) + x.at("b")}};
  };
  SimulatedLab lab(Square(std::string(kMinimizeY) + "acquisition: 'variance'"), wave, GetParam());
  lab.Run(25);
  for (const double a : {0.1, 0.35, 0.6, 0.9}) {
    const Numbers x = {{"a", a}, {"b", 0.85}};
    EXPECT_NEAR(lab.PredictAt(x).outputs(0).mean(), wave(x).at("y"), 0.05);
  }
}

TEST(Propose, AMarginExploresMore) {
  const auto late_miss = [](const std::string& margin) {
    SimulatedLab lab(Square(kMinimizeY + margin), Bowl);
    lab.Run(12);
    double sum = 0;
    for (const Numbers& x : lab.Run(6)) {
      sum += Miss(x);
    }
    return sum;
  };
  EXPECT_GT(late_miss("exploration_margin: 0.3"), 2 * late_miss(""));
}

TEST(Propose, IsTheSameAtAnyThreadCount) {
  const auto run = [](int threads) {
    SimulatedLab lab(Square(kMinimizeY), Bowl);
    std::vector<Numbers> points;
    WithThreads(threads, [&] {
      points = lab.Run(8);
      lab.Survey(300);
      points.push_back(lab.Run(1)[0]);
    });
    return points;
  };
  EXPECT_EQ(run(1), run(2));
}

TEST(Propose, ATimeLimitStillGivesValidPoints) {
  SimulatedLab lab(Square(std::string(kMinimizeY) + "rules: 'a + b <= 0.5'"), Bowl);
  lab.Survey(20);
  v1::SuggestRequest request;
  request.set_count(4);
  request.set_time_limit_seconds(1e-9);
  const v1::SuggestResponse response = lab.Suggest(request);
  EXPECT_TRUE(response.time_limited());
  ASSERT_EQ(response.trials_size(), 4);
  for (const v1::Trial& trial : response.trials()) {
    EXPECT_LE(lab.Settings(trial).at("a") + lab.Settings(trial).at("b"), 0.5);
  }
}

TEST(Propose, ANumericalFailureFallsBackAndSaysSo) {
  SimulatedLab lab(Square(kMinimizeY), [](const Numbers& x) {
    return Numbers{{"y", x.at("a") > 0.5 ? 1.7e308 : -1.7e308}};
  });
  lab.Survey(4);
  const v1::SuggestResponse response = lab.Suggest();
  EXPECT_TRUE(response.fell_back());
  ASSERT_EQ(response.trials_size(), 1);
  EXPECT_EQ(response.trials(0).strategy(), "fallback");
}

TEST(Propose, FixedValuesAreChecked) {
  const SimulatedLab lab(Square(std::string(kMinimizeY) + "rules: 'a + b <= 0.5'"), Bowl);
  v1::SuggestRequest request;
  *request.mutable_fixed() = lab.ToValues({{"a", 2}});
  EXPECT_THAT(ErrorOf(Propose(lab.snapshot, request, lab.context)), HasSubstr("\"a\" cannot be 2"));
  *request.mutable_fixed() = lab.ToValues({{"a", 0.6}});
  EXPECT_THAT(ErrorOf(Propose(lab.snapshot, request, lab.context)), HasSubstr("within the rules"));
}

TEST(Propose, StopsWhenCancelled) {
  SimulatedLab lab(Square(kMinimizeY), Bowl);
  lab.Survey(10);
  EXPECT_TRUE(
      absl::IsCancelled(Propose(lab.snapshot, {}, {.cancelled = [] { return true; }}).status()));
}

}  // namespace
}  // namespace leadline::campaign
