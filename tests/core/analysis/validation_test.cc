// Splits, metrics and cross-validation.
#include <algorithm>
#include <atomic>
#include <set>

#include "core/analysis/cross_validation.h"
#include "core/analysis/split.h"
#include "core/base/parallel.h"
#include "core/data/table_proto.h"
#include "tests/support/tables.h"
#include "tests/support/text_proto.h"

namespace leadline::analysis {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

absl::StatusOr<std::vector<int32_t>> Parts(const Table& table, const std::string& request,
                                           uint64_t seed = 0) {
  ASSIGN_OR_RETURN(const auto reply, Split(Proto{request}, table, {.seed = seed}));
  return std::vector<int32_t>(reply.parts().begin(), reply.parts().end());
}

Table RandomKinds(Random& random, int rows, int groups) {
  std::vector<double> label;
  std::vector<double> group;
  for (int row = 0; row < rows; ++row) {
    label.push_back(std::min(random.Below(3), random.Below(3)));
    group.push_back(row < groups ? row : std::min(random.Below(groups), random.Below(groups)));
  }
  return TableOf({Numbers("label", label), Numbers("group", group)});
}

TEST(Split, GivesEachPartItsShareOfRowsAndOfEachStratum) {
  Random random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const Table table = RandomKinds(random, 20 + random.Below(300), 1);
    const std::vector<double>& label = NumbersIn(table, "label");
    const bool folds = trial % 2 == 0;
    const std::vector<double> shares = folds ? std::vector(4, 0.25) : std::vector{0.7, 0.1, 0.2};
    const std::string sizes = folds ? "folds: 4" : "validation: 0.1 test: 0.2";
    ASSERT_OK_AND_ASSIGN(const auto parts,
                         Parts(table, sizes + " by { stratify: 'label' }", trial));
    for (int part = 0; part < shares.size(); ++part) {
      EXPECT_NEAR(std::ranges::count(parts, part), shares[part] * table.rows(), 1);
      for (const double stratum : {0, 1, 2}) {
        int held = 0;
        for (size_t row = 0; row < parts.size(); ++row) {
          held += parts[row] == part && label[row] == stratum ? 1 : 0;
        }
        EXPECT_NEAR(held, shares[part] * std::ranges::count(label, stratum), folds ? 0.76 : 2);
      }
    }
  }
}

TEST(Split, KeepsGroupsWholeAndLeavesNoPartEmpty) {
  Random random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const int groups = 3 + random.Below(trial + 1);
    const Table table = RandomKinds(random, 600, groups);
    const std::string request =
        absl::StrFormat("%s by { group: 'group' %s }", trial % 2 == 0 ? "folds: 3" : "",
                        trial % 3 == 0 ? "stratify: 'label'" : "");
    ASSERT_OK_AND_ASSIGN(const auto parts, Parts(table, request, trial));
    std::set<std::pair<double, int>> placed;
    for (size_t row = 0; row < parts.size(); ++row) {
      placed.emplace(NumbersIn(table, "group")[row], parts[row]);
    }
    EXPECT_EQ(placed.size(), groups);
    EXPECT_EQ(std::set(parts.begin(), parts.end()).size(), 3);
    if (groups > 30) {
      EXPECT_NEAR(std::ranges::count(parts, 0), trial % 2 == 0 ? 200 : 420, 15);
    }
  }
}

TEST(Split, HoldsOutLaterTimesAndNeverPartsAMoment) {
  const Table table = TableOf({Numbers("t", {9, 1, 2, 3, 3, 3, 7, 8})});
  EXPECT_THAT(*Parts(table, "folds: 3 by { time: 't' }"), ElementsAre(2, -1, -1, 0, 0, 0, 1, 2));
  EXPECT_THAT(*Parts(table, "validation: 0 test: 0.25 by { time: 't' }"),
              ElementsAre(2, 0, 0, 0, 0, 0, 0, 2));
  EXPECT_THAT(ErrorOf(Parts(table, "folds: 6 by { time: 't' }")), HasSubstr("6 different times"));
}

TEST(Split, RefusesWhatCannotBeDealt) {
  const Table table = TableOf({Numbers("g", {1, 1, 2, 2}), Numbers("t", {1, NAN, 2, 3})});
  for (const auto& [request, error] : std::vector<std::pair<std::string, std::string>>{
           {"folds: 1", "folds is 1"},
           {"folds: 5", "need 5 rows"},
           {"test: nan", "give shares"},
           {"test: 0.5 validation: 0.5", "less than 1"},
           {"test: 0.95 validation: 0", "none to train on"},
           {"folds: 2 test: 0.1", "either folds"},
           {"by { group: 'g' }", "2 groups"},
           {"by { time: 't' }", "has gaps"},
           {"by { time: 'g' group: 'g' }", "no strata or groups"},
           {"by { stratify: 'h' }", "stratify: the data has no column"}}) {
    EXPECT_THAT(ErrorOf(Parts(table, request)), HasSubstr(error));
  }
}

double ValueOf(const std::string& metric, const Truth& truth, const Forecast& forecast) {
  Scorer scorer(truth, forecast);
  const Score score = (*FindMetric(truth.task, metric))->Of(scorer);
  EXPECT_EQ(std::isnan(score.value), *score.undefined_because != '\0') << metric;
  return score.value;
}

TEST(Metrics, OfARegressionMatchAHandCalculation) {
  const Truth truth = {Task::kRegression, 0, {1, 2, 4}, {}, {0.5, 0.25, 0.25}};
  const Forecast forecast = {.prediction = {2, 2, 1}, .deviation = {1, 1, 1}};
  EXPECT_DOUBLE_EQ(ValueOf("rmse", truth, forecast), std::sqrt(2.75));
  EXPECT_DOUBLE_EQ(ValueOf("mae", truth, forecast), 1.25);
  EXPECT_DOUBLE_EQ(ValueOf("mape", truth, forecast), 0.6875);
  EXPECT_DOUBLE_EQ(ValueOf("r2", truth, forecast), 1 - 2.75 / 1.5);
  EXPECT_NEAR(ValueOf("log_likelihood", truth, forecast), -1.375 - 0.9189385332, 1e-9);
}

TEST(Metrics, CountTiesAsHalves) {
  const Truth truth = {Task::kClassification, 2, {}, {0, 0, 1, 1}, std::vector(4, 0.25)};
  const Forecast forecast = {.prediction = {0, 0, 0, 1},
                             .probabilities = {0.9, 0.1, 0.6, 0.4, 0.6, 0.4, 0.2, 0.8}};
  EXPECT_DOUBLE_EQ(ValueOf("auc", truth, forecast), 3.5 / 4);
  EXPECT_DOUBLE_EQ(ValueOf("average_precision", truth, forecast), (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(ValueOf("mcc", truth, forecast), 2 / std::sqrt(12));
}

TEST(Metrics, AreUndefinedAndNeverZeroWhereTheyHaveNoMeaning) {
  const Truth flat = {Task::kRegression, 0, {0, 0}, {}, {0.5, 0.5}};
  for (const char* metric : {"r2", "mape", "log_likelihood"}) {
    EXPECT_THAT(ValueOf(metric, flat, {.prediction = {1, 0}}), IsNan());
  }
  EXPECT_THAT(ValueOf("rmse", flat, {.prediction = {1e200, 0}}), IsNan());
  const Forecast first_class = {.prediction = {0, 0}, .probabilities = {1, 0, 0.6, 0.4}};
  const Truth one_class = {Task::kClassification, 2, {}, {0, 0}, {0.5, 0.5}};
  for (const char* metric : {"auc", "average_precision", "mcc"}) {
    EXPECT_THAT(ValueOf(metric, one_class, first_class), IsNan());
  }
  const Truth both = {Task::kClassification, 2, {}, {1, 0}, {0.5, 0.5}};
  EXPECT_THAT(ValueOf("precision", both, first_class), IsNan());
  EXPECT_THAT(ValueOf("log_loss", both, {.prediction = {0, 0}}), IsNan());
}

absl::StatusOr<CrossValidated> Validate(const Table& table, const std::string& request,
                                        const Context& context = {}) {
  ASSIGN_OR_RETURN(const auto plan, CrossValidation::Of(Proto{"spec { targets: 'y' }" + request},
                                                        std::make_shared<Table>(table), {}));
  return plan.Run(context);
}

Table Parabola(int rows) {
  Random random(3);
  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < rows; ++row) {
    x.push_back(random.Uniform(-1, 1));
    y.push_back(x.back() * x.back() + 0.05 * random.Normal());
  }
  return TableOf({Numbers("x", x), Numbers("y", y)});
}

constexpr const char* kLineAndParabola =
    "candidates { algorithm: 'ols' } "
    "candidates { algorithm: 'ols' options { key: 'degree' value: '2' } }";

// Each row is predicted by the line through the other two: 1 is 2 away, and the ends 4.
TEST(CrossValidation, LeavingOneOutMatchesAHandCalculation) {
  ASSERT_OK_AND_ASSIGN(const auto found,
                       Validate(TableOf({Numbers("x", {0, 1, 2}), Numbers("y", {0, 2, 0})}),
                                "folds: 3 candidates { algorithm: 'ols' }"));
  const Table candidates = *TableFromProto(found.comparison.candidates());
  EXPECT_NEAR(NumbersIn(candidates, "score")[0], 10.0 / 3, 1e-9);
  EXPECT_NEAR(NumbersIn(candidates, "standard_error")[0], 2.0 / 3, 1e-9);
  EXPECT_THAT(NumbersIn(candidates, "r2")[0], IsNan());
  EXPECT_FALSE(found.winner.has_value());
}

TEST(CrossValidation, StratifiesSixLabelsAndReportsAnUndefinedMetric) {
  const Table table = TableOf({Numbers("x", {1, 2, 3, 4, 5, 6}), Numbers("y", {0, 0, 0, 0, 1, 1})});
  ASSERT_OK_AND_ASSIGN(
      const auto found,
      Validate(table, "folds: 3 metric: 'auc' candidates { algorithm: 'logistic' }"));
  EXPECT_THAT(NumbersIn(*TableFromProto(found.comparison.folds()), "auc"),
              testing::UnorderedElementsAre(1, 1, IsNan()));
  EXPECT_THAT(NumbersIn(*TableFromProto(found.comparison.candidates()), "score"), ElementsAre(1));
  EXPECT_THAT(found.comparison.warnings(), Contains(HasSubstr("auc is undefined in 1 of 3 folds")));
}

TEST(CrossValidation, RefitsTheWinnerWhateverTheThreads) {
  std::set<std::string> results;
  for (const int threads : {1, 4}) {
    WithThreads(threads, [&] {
      ASSERT_OK_AND_ASSIGN(const auto found,
                           Validate(Parabola(100), std::string("refit: true ") + kLineAndParabola));
      EXPECT_EQ(found.comparison.winner(), 1);
      EXPECT_EQ(found.winner->version.rows(), 100);
      results.insert(found.comparison.SerializeAsString() + found.winner->model->Save());
    });
  }
  EXPECT_EQ(results.size(), 1);
}

TEST(CrossValidation, StopsWhereverItIsCancelled) {
  for (const int patience : {0, 1, 5, 20, 40}) {
    std::atomic<int> asked = 0;
    const Context context = {.cancelled = [&] { return asked++ >= patience; }};
    EXPECT_TRUE(absl::IsCancelled(Validate(Parabola(50), kLineAndParabola, context).status()));
  }
}

TEST(Standings, PassOverACandidateThatFailedAndFailIfAllDid) {
  const std::vector<Score> scores(MetricsFor(Task::kRegression).size(), {3});
  const std::vector<Score> better(scores.size(), {1});
  const Entrant failing = {"a", {{{}, better}, {absl::InvalidArgumentError("it diverged")}}};
  const Entrant steady = {"b", {{{}, scores}, {{}, scores}}};
  ASSERT_OK_AND_ASSIGN(const auto found, Compare({failing, steady}, Task::kRegression, "", {}));
  EXPECT_EQ(found.winner(), 1);
  EXPECT_EQ(TableFromProto(found.candidates())->Find("failure")->text(0), "fold 1: it diverged");
  EXPECT_EQ(ErrorOf(Compare({failing}, Task::kRegression, "", {})),
            "no candidate has a score: a: fold 1: it diverged");
}

}  // namespace
}  // namespace leadline::analysis
