// Importance, sensitivity, Shapley values and calibration, on models whose answers are known.
#include "core/analysis/studies.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/analysis/calibration.h"
#include "core/analysis/correction.h"
#include "core/analysis/recalibrated_model.h"
#include "core/data/table_proto.h"
#include "core/model/query.h"
#include "core/model/schema.h"
#include "tests/support/tables.h"
#include "tests/support/text_proto.h"

namespace leadline::analysis {
namespace {

using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;

// A formula of a row's values, in which a category is its index, with a std of 1. Given classes,
// the formula is the log odds of the second.
class Known final : public Model {
 public:
  using Formula = std::function<double(const std::vector<double>&)>;

  Known(const Table& table, Formula formula, bool classifies = false)
      : formula_(std::move(formula)) {
    std::vector<const Column*> features;
    for (const Column& column : table.columns()) {
      if (column.name != "y") {
        features.push_back(&column);
      }
    }
    Warnings warnings;
    const v1::ColumnSchema target =
        Proto{classifies ? "name: 'y' levels: ['0', '1']" : "name: 'y'"};
    schema_ = *SchemaOf(DescribeInputs(features, warnings), target);
    AddOutput(schema_, kPrediction, true, "");
    AddOutput(schema_, classifies ? kProbabilities : kStd, true, "");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return 0; }
  [[nodiscard]] std::string Save() const override { return ""; }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output, int64_t) const override {
    return output == kProbabilities ? std::vector{2} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context&, Reply& reply) const override {
    ASSIGN_OR_RETURN(const auto matched,
                     MatchedInputs::Of(schema_.inputs(), table, kLargestFinite, reply.warnings));
    for (Index row = 0; row < table.rows(); ++row) {
      std::vector<double> x;
      for (const InputValues& input : matched.inputs()) {
        x.push_back(input.categorical() ? input.categories[row] : input.number(row));
        x.back() = std::isnan(x.back()) ? 0 : x.back();
      }
      const double value = formula_(x);
      for (Column& column : reply.columns) {
        if (column.name == kProbabilities) {
          column.numbers.push_back(1 / (1 + std::exp(value)));
          column.numbers.push_back(1 / (1 + std::exp(-value)));
        } else if (column.name == kStd) {
          column.numbers.push_back(1);
        } else {
          column.numbers.push_back(schema_.classes().empty() ? value : (value > 0 ? 1 : 0));
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  Formula formula_;
  v1::ModelSchema schema_;
};

std::vector<double> Normals(int count, uint64_t seed) {
  Random random(seed);
  std::vector<double> numbers(count);
  std::ranges::generate(numbers, [&] { return random.Normal(); });
  return numbers;
}

std::vector<double> In(const v1::Table& table, const std::string& column) {
  return NumbersIn(*TableFromProto(table), column);
}

// Shuffling x in y = 2x adds an error of variance 2 x 4. Two copies that are averaged each add a
// quarter of that.
TEST(Importance, MatchesTheoryAndLetsTwinsBeShuffledTogether) {
  const std::vector<double> x = Normals(20'000, 1);
  std::vector<double> y = x;
  std::ranges::transform(y, y.begin(), [](double value) { return 2 * value; });
  const Table table = TableOf(
      {Numbers("idle", Normals(20'000, 2)), Numbers("a", x), Numbers("b", x), Numbers("y", y)});
  const Known model(table, [](const auto& row) { return row[1] + row[2]; });
  ASSERT_OK_AND_ASSIGN(const auto apart, Study(v1::ImportanceRequest(), {model, table}, {}));
  const double each = std::numbers::sqrt2;
  EXPECT_THAT(In(apart.inputs(), "importance"), Pointwise(DoubleNear(0.03), {each, each, 0.0}));
  EXPECT_THAT(apart.warnings(), Contains(HasSubstr("\"a\" and \"b\" have a correlation of 1.00")));

  const v1::ImportanceRequest request = Proto{"metric: 'r2' together { columns: ['a', 'b'] }"};
  ASSERT_OK_AND_ASSIGN(const auto joint, Study(request, {model, table}, {}));
  EXPECT_THAT(In(joint.inputs(), "importance"), ElementsAre(DoubleNear(2, 0.03), 0));
  EXPECT_EQ(joint.inputs().columns(0).texts(0), "a + b");
  EXPECT_THAT(joint.warnings(), testing::IsEmpty());
}

TEST(Sensitivity, IsAForwardDifferenceOfNumbersAndTensorsAndASwapOfCategories) {
  const Table table = TableOf({Numbers("x", {-3, 1, NAN}),
                               Texts("kind", {"a", "b", "c"}),
                               {.name = "v", .numbers = {0, 0, 1, 1, 2, 2}, .shape = {2}}});
  const Known model(table, [](const auto& x) { return x[0] * x[0] + 10 * x[1] + x[2] - 5 * x[3]; });
  const v1::SensitivityRequest request = Proto{"local: true steps { key: 'x' value: 0.5 }"};
  ASSERT_OK_AND_ASSIGN(const auto found, Study(request, {model, table}, {}));
  EXPECT_THAT(In(found.slopes(), "x"), ElementsAre(-5.5, 2.5, IsNan()));
  EXPECT_THAT(In(found.slopes(), "kind"), ElementsAre(15, 10, 15));
  EXPECT_THAT(In(found.slopes(), "v"), Pointwise(DoubleNear(1e-9), {1, -5, 1, -5, 1, -5}));
  EXPECT_THAT(found.inputs().columns(0).texts(), ElementsAre("kind", "x", "v[1]", "v[0]"));
  const double spread = std::sqrt(2.0 / 3);
  EXPECT_THAT(In(found.inputs(), "effect"),
              Pointwise(DoubleNear(1e-9), {40.0 / 3, 4.0 * 2, 5 * spread, spread}));
}

// By the definition: a sum over every coalition, with absent inputs taken from the background.
std::vector<double> ByCoalitions(const Known::Formula& formula, const std::vector<double>& row,
                                 const std::vector<std::vector<double>>& background) {
  const int inputs = row.size();
  std::vector<double> values(inputs);
  for (unsigned known = 0; known < 1U << inputs; ++known) {
    double worth = 0;
    for (std::vector<double> mixed : background) {
      for (int j = 0; j < inputs; ++j) {
        mixed[j] = (known >> j & 1U) != 0 ? row[j] : mixed[j];
      }
      worth += formula(mixed) / background.size();
    }
    for (int j = 0; j < inputs; ++j) {
      const int has = known >> j & 1U;
      const int others = std::popcount(known) - has;
      values[j] += (2 * has - 1) * worth * std::tgamma(others + 1) * std::tgamma(inputs - others) /
                   std::tgamma(inputs + 1);
    }
  }
  return values;
}

TEST(Shapley, SampledValuesAreExactForPairsAndOtherwiseWithinTheirErrors) {
  const auto rows = [](const std::vector<double>& a, const std::vector<std::string>& kind,
                       std::vector<double> v) {
    return TableOf({Numbers("a", a),
                    Numbers("b", a),
                    Texts("kind", kind),
                    {.name = "v", .numbers = std::move(v), .shape = {1}}});
  };
  const Table background = rows({0, 1, -2}, {"p", "q", "p"}, {1, 0, 2});
  const Table table = rows({3}, {"q"}, {-1});
  const Known::Formula pairs = [](const auto& x) { return x[0] * x[2] + x[1] * x[3] + x[0]; };
  const Known::Formula all = [](const auto& x) { return x[0] * x[1] * x[2] * x[3] + x[0]; };
  for (const auto& [formula, samples] : {std::pair(pairs, 2), std::pair(all, 5000)}) {
    const Known model(background, formula);
    v1::ShapleyRequest request;
    request.set_samples(samples + 2);
    ASSERT_OK_AND_ASSIGN(const auto found, Study(request, {model, table, "", "", &background}, {}));
    const std::vector<double> truth =
        ByCoalitions(formula, {3, 3, 1, -1}, {{0, 0, 0, 1}, {1, 1, 1, 0}, {-2, -2, 0, 2}});
    double sum = In(found.rows(), "baseline")[0];
    for (int j = 0; j < 4; ++j) {
      const double error = found.standard_errors().columns(j).numbers(0);
      EXPECT_NEAR(found.values().columns(j).numbers(0), truth[j], samples == 2 ? 1e-12 : 4 * error);
      EXPECT_TRUE(samples == 2 || error < 0.15);
      sum += found.values().columns(j).numbers(0);
    }
    EXPECT_NEAR(sum, formula({3, 3, 1, -1}), 1e-9);
  }
}

TEST(Shapley, GivesALoneInputEverythingAndNeedsRowsToCompare) {
  const Table table = TableOf({Numbers("x", {1, 2, 6})});
  const Known model(table, [](const auto& x) { return 2 * x[0]; });
  ASSERT_OK_AND_ASSIGN(const auto found, Study(v1::ShapleyRequest(), {model, table}, {}));
  EXPECT_THAT(In(found.values(), "x"), Pointwise(DoubleNear(1e-12), {-4, -2, 6}));
  EXPECT_THAT(ErrorOf(Study(v1::ShapleyRequest(), {model, table.Slice(0, 1)}, {})),
              HasSubstr("background"));
}

absl::StatusOr<Calibration> Correct(const std::shared_ptr<const Model>& model, const Table& table,
                                    const std::string& method) {
  return Calibrate(Proto{"method: '" + method + "'"}, {*model, table}, model, {});
}

std::vector<double> SecondChances(const Model& model, const std::vector<double>& x) {
  const Answer answer = *Predict(model, TableOf({Numbers("x", x)}), {kProbabilities});
  std::vector<double> chances(x.size());
  for (size_t row = 0; row < x.size(); ++row) {
    chances[row] = NumbersIn(answer.table, kProbabilities)[2 * row + 1];
  }
  return chances;
}

// The model says 99% either way, and is right three times in four.
TEST(Calibration, EveryMethodBringsConfidenceToTheRateOfSuccess) {
  std::vector<double> x;
  std::vector<double> y;
  for (int row = 0; row < 4000; ++row) {
    x.push_back(row % 2 == 0 ? 1 : -1);
    y.push_back((x.back() > 0) == (row % 8 >= 2) ? 1 : 0);
  }
  const Table table = TableOf({Numbers("x", x), Numbers("y", y)});
  std::shared_ptr<const Model> model =
      std::make_shared<Known>(table, [](const auto& row) { return row[0] * std::log(99); }, true);
  ASSERT_OK_AND_ASSIGN(const auto audit, Correct(model, table, ""));
  EXPECT_THAT(In(audit.response.audit().reliability(), "observed"),
              ElementsAre(DoubleNear(0.75, 1e-9)));
  EXPECT_NEAR(audit.response.audit().metrics(0).value(), 0.24, 1e-9);
  for (const char* method : {"temperature", "platt", "isotonic", "temperature"}) {
    ASSERT_OK_AND_ASSIGN(const auto found, Correct(model, table, method));
    model = found.model;
    EXPECT_EQ(found.response.recalibrated_audit().DebugString(),
              Correct(model, table, "")->response.audit().DebugString());
    EXPECT_THAT(SecondChances(*model, {-1, 0, 1}), Pointwise(DoubleNear(1e-3), {0.25, 0.5, 0.75}));
  }
  state::Correction last;
  Uncorrected(model, last);
  EXPECT_THAT(last.temperatures(), ElementsAre(DoubleNear(std::log(99) / std::log(3), 1e-5)));
}

TEST(Calibration, IsotonicRegressionPoolsViolatorsAndStopsShortOfCertainty) {
  const Table table = TableOf({Numbers("x", {1, 2, 3, 4}), Numbers("y", {0, 1, 0, 1})});
  const auto model = std::make_shared<Known>(table, [](const auto& x) { return x[0]; }, true);
  ASSERT_OK_AND_ASSIGN(const auto found, Correct(model, table, "isotonic"));
  EXPECT_THAT(SecondChances(*found.model, {-9, 1.5, 2, 3, 9}),
              Pointwise(DoubleNear(1e-9), {0.1, 0.3, 0.5, 0.5, 0.9}));
  EXPECT_THAT(ErrorOf(Correct(model, table.Slice(0, 1), "platt")), HasSubstr("class \"1\""));
}

TEST(Calibration, ScalesARegressionsDeviationToItsErrors) {
  const Table table = TableOf({Numbers("x", {0, 0, 0, 0}), Numbers("y", {0, 0, 0, 6})});
  const auto model = std::make_shared<Known>(table, [](const auto& x) { return x[0]; });
  ASSERT_OK_AND_ASSIGN(const auto found, Correct(model, table, "temperature"));
  EXPECT_THAT(NumbersIn(Predict(*found.model, table, {kStd})->table, kStd), testing::Each(3));
  // An error of two deviations is outside the 95% interval, and inside the 99% one.
  EXPECT_THAT(In(found.response.recalibrated_audit().reliability(), "rows"),
              ElementsAre(3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4));
  EXPECT_THAT(ErrorOf(Correct(model, table, "platt")), HasSubstr("\"temperature\""));
  EXPECT_THAT(ErrorOf(Correct(model, table.Slice(0, 3), "temperature")), HasSubstr("are 0"));
}

TEST(Calibration, RefusesACorrectionThatDoesNotFitItsModel) {
  const auto model =
      std::make_shared<Known>(TableOf({Numbers("x", {0})}), [](const auto&) { return 0; }, true);
  EXPECT_OK(Recalibrate(model, Proto{"least_probability: 1e-9 temperatures: 2"}));
  for (const std::string damaged :
       {"", "temperatures: 0", "temperatures: nan", "temperatures: [1, 1]", "curves {} curves {}",
        "curves { slope: inf }", "curves { log_odds: 1 }",
        "curves { log_odds: 1 probabilities: 0 }",
        "curves { log_odds: [2, 1] probabilities: [0.5, 0.5] }"}) {
    EXPECT_TRUE(
        absl::IsDataLoss(Recalibrate(model, Proto{"least_probability: 1e-9 " + damaged}).status()))
        << damaged;
  }
}

}  // namespace
}  // namespace leadline::analysis
