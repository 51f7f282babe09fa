// What every algorithm in the catalog promises, tried with the options in settings.h.
#include "tests/conformance/conformance.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/base/parallel.h"
#include "core/data/encoder.h"
#include "leadline/v1/option.pb.h"

namespace leadline {
namespace {

using ::google::protobuf::FieldDescriptor;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Pointwise;

TEST_P(Conformance, GivesTheSameResultForASeedAtAnyThreadCount) {
  std::vector<std::string> results;
  for (const int threads : {1, AvailableThreads()}) {
    WithThreads(threads, [&] {
      const FitResult fit = Fit(Easy(400), {.seed = 7}).value();
      results.push_back(fit.model->Save() + Behaviour(*fit.model));
    });
  }
  EXPECT_TRUE(results[0] == results[1]);
}

TEST_P(Conformance, IsUnchangedBySavingAndLoading) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(60)));
  ASSERT_OK_AND_ASSIGN(const auto loaded, algorithm_.learner->Load(fit.model->Save(), {}));
  EXPECT_EQ(Behaviour(*loaded), Behaviour(*fit.model));
  EXPECT_GE(algorithm_.learner->EstimateLoad(fit.model->Save()).value(), loaded->bytes());
  EXPECT_EQ(loaded->schema().SerializeAsString(), fit.version.schema().SerializeAsString());
}

TEST_P(Conformance, RefusesOrSurvivesADamagedState) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(5)));
  const std::string saved = fit.model->Save();
  EXPECT_TRUE(absl::IsDataLoss(algorithm_.learner->Load("", {}).status()));
  Random random(0);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = saved;
    damaged[random.Below(saved.size())] = static_cast<char>(random.Below(256));
    const auto model = algorithm_.learner->Load(damaged, {});
    if (model.ok()) {
      const absl::Status status = Predict(**model, Easy(2), {}).status();
      EXPECT_TRUE(status.ok() || absl::IsInvalidArgument(status)) << status;
      Sample(**model, task_ == Task::kNoTarget ? Table() : Easy(2), {}).IgnoreError();
    } else {
      EXPECT_TRUE(absl::IsDataLoss(model.status())) << model.status();
    }
  }
}

TEST_P(Conformance, PredictsARowTheSameInAnyBatch) {
  if (!algorithm_.capabilities.independent_rows) {
    GTEST_SKIP() << "its rows form sequences";
  }
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(60)));
  const Table rows = Easy(150, 1);
  ASSERT_OK_AND_ASSIGN(const Answer whole, Predict(*fit.model, rows, {}));
  for (const auto& [first, count] : {std::pair{0, 1}, {149, 1}, {61, 7}}) {
    ASSERT_OK_AND_ASSIGN(const Answer part, Predict(*fit.model, rows.Slice(first, count), {}));
    const Table expected = whole.table.Slice(first, count);
    for (const Column& column : part.table.columns()) {
      EXPECT_THAT(column.numbers, Pointwise(DoubleNear(1e-9), NumbersIn(expected, column.name)));
    }
  }
}

TEST_P(Conformance, MatchesColumnsByName) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(60)));
  const std::vector<Column> c = EasyColumns(2, 1);
  EXPECT_EQ(Behaviour(*fit.model, TableOf({c[2], Texts("note", {"x", ""}), c[1], c[0]})),
            Behaviour(*fit.model, TableOf(c)));
  EXPECT_THAT(ErrorOf(Predict(*fit.model, TableOf({c[0], c[reads_numbers_ ? 2 : 1]}), {})),
              HasSubstr(reads_numbers_ ? "no column \"b\"" : "no column \"kind\""));
}

TEST_P(Conformance, FitsOrExplainsDegenerateData) {
  EXPECT_THAT(ErrorOf(Fit(Easy(0))), HasSubstr("no rows"));
  EXPECT_OK(Fit(Easy(1)));
  if (!reads_numbers_) {
    return;
  }
  EXPECT_OK(Fit(EasyWith(Numbers("a", std::vector(30, 14.62)))));
  EXPECT_OK(Fit(EasyWith(Numbers("a", {NAN, NAN, NAN}))));
  EXPECT_THAT(ErrorOf(Fit(EasyWith(Numbers("a", {1, INFINITY})))),
              HasSubstr("column \"a\", row 2"));
  if (task_ == Task::kNoTarget) {
    return;
  }
  EXPECT_OK(Fit(EasyWith(Numbers("y", {1, NAN, 2}))));
  EXPECT_THAT(ErrorOf(Fit(EasyWith(Numbers("y", {1, -INFINITY})))),
              HasSubstr("column \"y\", row 2"));
  EXPECT_THAT(ErrorOf(Fit(EasyWith(Numbers("y", {NAN, NAN})))), HasSubstr("only gaps"));
  ASSERT_OK_AND_ASSIGN(const FitResult flat, Fit(EasyWith(Numbers("y", std::vector(30, 4.2)))));
  EXPECT_THAT(NumbersIn(Predict(*flat.model, Easy(3, 1), {})->table, "prediction"),
              Each(DoubleNear(4.2, 1e-9)));
}

TEST_P(Conformance, AnswersOrExplainsOddRequests) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(60)));
  const auto ask = [&](const Table& table) { return Predict(*fit.model, table, {}); };
  EXPECT_EQ(ask(Easy(0)).value().table.rows(), 0);
  if (reads_categories_) {
    EXPECT_THAT(ask(EasyWith(Texts("kind", {"green"}))).value().warnings,
                Contains(HasSubstr("\"green\"")));
  }
  if (reads_numbers_) {
    EXPECT_THAT(ask(EasyWith(Numbers("a", {NAN}))).value().warnings, Contains(HasSubstr("\"a\"")));
    EXPECT_THAT(ErrorOf(ask(EasyWith(Numbers("a", {INFINITY})))), HasSubstr("column \"a\", row 1"));
    EXPECT_THAT(ErrorOf(ask(EasyWith({.name = "a", .numbers = {1, 2}, .shape = {2}}))),
                HasSubstr("\"a\" has 2 values in each row"));
  }
  const std::string output = fit.model->schema().outputs(0).name();
  EXPECT_THAT(ErrorOf(Predict(*fit.model, Easy(1), {output + "x"})),
              HasSubstr("did you mean \"" + output + "\""));
}

TEST_P(Conformance, KnowsTheSizeOfAnAnswerBeforehand) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(20)));
  for (const v1::OutputSchema& output : fit.model->schema().outputs()) {
    ASSERT_OK_AND_ASSIGN(const Answer answer, Predict(*fit.model, Easy(7), {output.name()}));
    EXPECT_EQ(answer.table.rows(), 7);
    EXPECT_EQ(*PredictionBytes(*fit.model, 7, {output.name()}),
              7 * answer.table.columns()[0].width() * sizeof(double));
  }
}

// Values that break the field's rule.
std::vector<double> BadNumbers(const FieldDescriptor* field) {
  const v1::OptionRule& rule = field->options().GetExtension(v1::rule);
  std::vector<double> bad;
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    bad = {NAN, INFINITY};
  }
  if (rule.has_min() || rule.has_above()) {
    bad.push_back(rule.has_min() ? rule.min() - 1 : rule.above());
  }
  if (rule.has_max()) {
    bad.push_back(rule.max() + std::abs(rule.max()) + 1);
  }
  return bad;
}

TEST_P(Conformance, DocumentsEachOptionAndRefusesBadValuesByName) {
  const google::protobuf::Descriptor& declared = *algorithm_.learner->options().GetDescriptor();
  for (const FieldDescriptor* field : DeclaredOptions(declared)) {
    const auto expect_refusal = [&](const std::string& value) {
      const auto options = Options();
      google::protobuf::Message& holder = HolderOf(*field, *options);
      holder.GetReflection()->ClearField(&holder, field);
      ASSERT_OK(ParseOption(*field, value, *options));
      EXPECT_THAT(ErrorOf(FitAsSpecified(algorithm_, *options, Easy(5), Spec())),
                  HasSubstr("option " + std::string(field->name()) + ": "));
    };
    EXPECT_NE(field->options().GetExtension(v1::rule).help(), "") << field->name();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      expect_refusal("nonsense");
    }
    for (const double bad : BadNumbers(field)) {
      expect_refusal(absl::StrFormat("%.17g", bad));
    }
  }
}

TEST_P(Conformance, RecordsHowItWasFitted) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(20), {.seed = 9}));
  EXPECT_EQ(fit.version.algorithm(), GetParam().algorithm);
  EXPECT_EQ(fit.version.seed(), 9);
  EXPECT_EQ(fit.version.data_fingerprint(), Easy(20).Fingerprint());
  const std::unique_ptr<google::protobuf::Message> options(algorithm_.learner->options().New());
  ASSERT_TRUE(fit.version.options().UnpackTo(options.get()));
  for (const FieldDescriptor* field : DeclaredOptions(*options->GetDescriptor())) {
    const google::protobuf::Message& holder = HolderOf(*field, *options);
    const bool set = field->is_repeated() ? holder.GetReflection()->FieldSize(holder, field) > 0
                                          : holder.GetReflection()->HasField(holder, field);
    EXPECT_TRUE(set || field->options().GetExtension(v1::rule).default_value().empty())
        << field->name();
  }
}

TEST_P(Conformance, StopsWhereverItIsCancelled) {
  std::atomic<int> checks = 0;
  ASSERT_OK(Fit(Easy(400), {.cancelled = [&] { return ++checks < 0; }}));
  ASSERT_GT(checks, 2);
  for (const int last : {0, 1, checks / 10, checks / 2, checks * 9 / 10, checks - 1}) {
    std::atomic<int> asked = 0;
    EXPECT_TRUE(
        absl::IsCancelled(Fit(Easy(400), {.cancelled = [&] { return asked++ >= last; }}).status()))
        << last;
  }
}

TEST_P(Conformance, LeavesOutRowsOfWeightZeroOrRefusesWeights) {
  std::vector<double> weights(80, 1);
  std::fill(weights.begin() + 60, weights.end(), 0);
  const Table table = EasyWith(Numbers("w", weights));
  if (!algorithm_.capabilities.weights) {
    EXPECT_THAT(ErrorOf(FitWeighted(table)), HasSubstr("weights: "));
    return;
  }
  EXPECT_EQ(Behaviour(*FitWeighted(table).value().model),
            Behaviour(*FitWeighted(table.Slice(0, 60)).value().model));
  EXPECT_THAT(ErrorOf(FitWeighted(EasyWith(Numbers("w", {1, -1})))), HasSubstr("\"w\", row 2"));
  EXPECT_THAT(ErrorOf(FitWeighted(EasyWith(Numbers("w", {0, 0})))), HasSubstr("weight 0"));
}

TEST_P(Conformance, LearnsEasyData) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(400)));
  EXPECT_TRUE(fit.version.report().converged());
  const Table held_out = Easy(200, 1);
  ASSERT_OK_AND_ASSIGN(const Answer answer, Predict(*fit.model, held_out, {}));
  if (task_ == Task::kRegression) {
    const auto truth = Eigen::ArrayXd::Map(NumbersIn(held_out, "y").data(), 200);
    const auto predicted = Eigen::ArrayXd::Map(NumbersIn(answer.table, "prediction").data(), 200);
    EXPECT_LT((truth - predicted).square().sum(), 0.05 * (truth - truth.mean()).square().sum());
  } else if (task_ == Task::kClassification) {
    const auto chances = Matrix::Map(NumbersIn(answer.table, "probabilities").data(), 2, 200);
    int right = 0;
    for (int row = 0; row < 200; ++row) {
      const std::string_view predicted = answer.table.Find("prediction")->text(row);
      right += predicted == held_out.Find("y")->text(row) ? 1 : 0;
      EXPECT_NEAR(chances.col(row).sum(), 1, 1e-6);
      EXPECT_GE(chances(predicted == "high" ? 0 : 1, row), 0.5 - 1e-6);
    }
    EXPECT_GT(right, 180);
  } else if (algorithm_.capabilities.generates && !reads_numbers_) {
    ASSERT_OK_AND_ASSIGN(const Answer drawn, Sample(*fit.model, {}, {.count = 2000}));
    const std::vector<int32_t>& kinds = drawn.table.Find("kind")->codes;
    EXPECT_NEAR(1.0 * std::ranges::count(kinds, 0) / kinds.size(), 0.5, 0.1);
  } else if (algorithm_.capabilities.generates) {
    // New rows have the mean and deviation of the two groups, which are 10 apart.
    ASSERT_OK_AND_ASSIGN(const Answer drawn, Sample(*fit.model, {}, {.count = 2000}));
    const Spread spread = Spread::Of(Vector::Map(NumbersIn(drawn.table, "a").data(), 2000));
    EXPECT_NEAR(spread.centre, 5, 1);
    EXPECT_NEAR(spread.scale, 5, 1);
  }
}

std::vector<Case> Cases() {
  std::vector<Case> cases;
  for (const auto& [name, learner, can] : Catalog()) {
    if (can.regression) {
      cases.push_back({name, Task::kRegression});
    }
    if (can.classification) {
      cases.push_back({name, Task::kClassification});
    }
    if (!can.regression && !can.classification) {
      cases.push_back({name, Task::kNoTarget});
    }
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Catalog, Conformance, testing::ValuesIn(Cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace leadline
