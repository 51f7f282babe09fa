// What every algorithm in the catalog promises, tried with its default options.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/base/parallel.h"
#include "core/catalog/catalog.h"
#include "core/model/query.h"
#include "leadline/v1/option.pb.h"
#include "tests/support/tables.h"

namespace leadline {
namespace {

using ::google::protobuf::FieldDescriptor;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// Two numbers and a category, and a smooth target with a little noise.
std::vector<Column> EasyColumns(int rows, uint64_t seed = 0) {
  Random random(seed);
  std::vector<double> a;
  std::vector<double> b;
  std::vector<std::string> kind;
  std::vector<double> y;
  for (int row = 0; row < rows; ++row) {
    a.push_back(random.Uniform(-1, 1));
    b.push_back(random.Uniform(100, 200));
    kind.emplace_back(random.Below(2) == 0 ? "red" : "blue");
    y.push_back(3 * a.back() + b.back() / 50 + (kind.back() == "red" ? 1 : 0) +
                0.1 * random.Normal());
  }
  return {Numbers("a", a), Numbers("b", b), Texts("kind", kind), Numbers("y", y)};
}

Table Easy(int rows, uint64_t seed = 0) { return TableOf(EasyColumns(rows, seed)); }

// Easy data with one column replaced.
Table EasyWith(const Column& replacement) {
  std::vector<Column> columns = EasyColumns(replacement.rows());
  std::replace_if(
      columns.begin(), columns.end(), [&](const Column& c) { return c.name == replacement.name; },
      replacement);
  return TableOf(columns);
}

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  absl::StatusOr<FitResult> Fit(const Table& table, const Context& context = {}) {
    return FitTable(algorithm_, algorithm_.learner->options(), table, {"y"}, context);
  }

  // A hash of every output, and of some draws.
  std::string Behaviour(const Model& model, const Table& table = Easy(150, 1)) {
    std::vector<std::string> outputs;
    for (const v1::OutputSchema& output : model.schema().outputs()) {
      outputs.push_back(output.name());
    }
    std::string hash = Predict(model, table, outputs).value().table.Fingerprint();
    if (algorithm_.capabilities.samples) {
      hash += Sample(model, table, {.count = 300}, {.seed = 5}).value().table.Fingerprint();
    }
    return hash;
  }

  const Algorithm& algorithm_ = **FindAlgorithm(GetParam());
};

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
  EXPECT_THAT(ErrorOf(Predict(*fit.model, TableOf({c[0], c[2]}), {})),
              HasSubstr("no column \"b\""));
}

TEST_P(Conformance, FitsOrExplainsDegenerateData) {
  EXPECT_THAT(ErrorOf(Fit(Easy(0))), HasSubstr("no rows"));
  EXPECT_OK(Fit(Easy(1)));
  EXPECT_OK(Fit(EasyWith(Numbers("a", std::vector(30, 14.62)))));
  EXPECT_OK(Fit(EasyWith(Numbers("a", {NAN, NAN, NAN}))));
  EXPECT_OK(Fit(EasyWith(Numbers("y", {1, NAN, 2}))));
  EXPECT_THAT(ErrorOf(Fit(EasyWith(Numbers("a", {1, INFINITY})))),
              HasSubstr("column \"a\", row 2"));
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
  EXPECT_THAT(ask(EasyWith(Numbers("a", {NAN}))).value().warnings, Contains(HasSubstr("\"a\"")));
  EXPECT_THAT(ask(EasyWith(Texts("kind", {"green"}))).value().warnings,
              Contains(HasSubstr("\"green\"")));
  EXPECT_THAT(ErrorOf(ask(EasyWith(Numbers("a", {INFINITY})))), HasSubstr("column \"a\", row 1"));
  EXPECT_THAT(ErrorOf(ask(EasyWith({.name = "a", .numbers = {1, 2}, .shape = {2}}))),
              HasSubstr("\"a\" has 2 values in each row"));
  EXPECT_THAT(ErrorOf(Predict(*fit.model, Easy(1), {"predicton"})),
              HasSubstr("did you mean \"prediction\""));
}

TEST_P(Conformance, KnowsTheSizeOfAnAnswerBeforehand) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(20)));
  for (const v1::OutputSchema& output : fit.model->schema().outputs()) {
    ASSERT_OK_AND_ASSIGN(const Answer answer, Predict(*fit.model, Easy(7), {output.name()}));
    EXPECT_EQ(answer.table.rows(), 7);
    EXPECT_EQ(*PredictionBytes(*fit.model, 7, {output.name()}),
              NumbersIn(answer.table, output.name()).size() * sizeof(double));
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
  const std::unique_ptr<google::protobuf::Message> options(algorithm_.learner->options().New());
  const auto& values = *options->GetReflection();
  for (int i = 0; i < options->GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = options->GetDescriptor()->field(i);
    const auto expect_refusal = [&] {
      EXPECT_THAT(ErrorOf(FitTable(algorithm_, *options, Easy(5))),
                  HasSubstr("option " + std::string(field->name()) + ": "));
      options->Clear();
    };
    EXPECT_NE(field->options().GetExtension(v1::rule).help(), "") << field->name();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      values.SetString(options.get(), field, "nonsense");
      expect_refusal();
    }
    for (const double bad : BadNumbers(field)) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
        values.SetDouble(options.get(), field, bad);
      } else {
        values.SetInt32(options.get(), field, static_cast<int32_t>(bad));
      }
      expect_refusal();
    }
  }
}

TEST_P(Conformance, RecordsHowItWasFitted) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(20), {.seed = 9}));
  EXPECT_EQ(fit.version.algorithm(), GetParam());
  EXPECT_EQ(fit.version.seed(), 9);
  EXPECT_EQ(fit.version.data_fingerprint(), Easy(20).Fingerprint());
  const std::unique_ptr<google::protobuf::Message> options(algorithm_.learner->options().New());
  ASSERT_TRUE(fit.version.options().UnpackTo(options.get()));
  for (int i = 0; i < options->GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = options->GetDescriptor()->field(i);
    EXPECT_TRUE(options->GetReflection()->HasField(*options, field) ||
                field->options().GetExtension(v1::rule).default_value().empty())
        << field->name();
  }
}

TEST_P(Conformance, StopsWhereverItIsCancelled) {
  std::atomic<int> checks = 0;
  ASSERT_OK(Fit(Easy(400), {.cancelled = [&] { return ++checks < 0; }}));
  ASSERT_GT(checks, 10);
  for (const int last : {0, 1, checks / 10, checks / 2, checks * 9 / 10, checks - 1}) {
    std::atomic<int> asked = 0;
    EXPECT_TRUE(
        absl::IsCancelled(Fit(Easy(400), {.cancelled = [&] { return asked++ >= last; }}).status()))
        << last;
  }
}

TEST_P(Conformance, LearnsEasyData) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(200)));
  EXPECT_TRUE(fit.version.report().converged());
  const Table held_out = Easy(200, 1);
  ASSERT_OK_AND_ASSIGN(const Answer answer, Predict(*fit.model, held_out, {}));
  const auto truth = Eigen::ArrayXd::Map(NumbersIn(held_out, "y").data(), 200);
  const auto predicted = Eigen::ArrayXd::Map(NumbersIn(answer.table, "prediction").data(), 200);
  EXPECT_LT((truth - predicted).square().sum(), 0.05 * (truth - truth.mean()).square().sum());
}

std::vector<std::string> Names() {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : Catalog()) {
    names.push_back(algorithm.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Catalog, Conformance, testing::ValuesIn(Names()),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace leadline
