// Every analysis works on every algorithm to which it applies.
#include <set>

#include "core/analysis/calibration.h"
#include "core/analysis/cross_validation.h"
#include "core/analysis/recalibrated_model.h"
#include "core/analysis/studies.h"
#include "core/base/parallel.h"
#include "core/data/table_proto.h"
#include "tests/conformance/conformance.h"

namespace leadline {
namespace {

std::vector<double> In(const v1::Table& table, const std::string& column) {
  return NumbersIn(*TableFromProto(table), column);
}

TEST_P(Conformance, IsCrossValidated) {
  v1::CrossValidateRequest request;
  *request.mutable_spec() = Spec();
  request.add_candidates()->set_algorithm(algorithm_.name);
  for (const auto& [name, value] : SettingsFor(algorithm_.name)) {
    (*request.mutable_candidates(0)->mutable_options())[name] = value;
  }
  request.set_folds(2);
  request.mutable_by()->set_time(algorithm_.capabilities.independent_rows ? "" : "b");
  ASSERT_OK_AND_ASSIGN(const auto plan, analysis::CrossValidation::Of(
                                            request, std::make_shared<Table>(Easy(200)), {}));
  if (!IsScored(algorithm_.name)) {
    EXPECT_THAT(ErrorOf(plan.Run({})), testing::HasSubstr("no metric"));
    return;
  }
  ASSERT_OK_AND_ASSIGN(const auto found, plan.Run({}));
  if (task_ != Task::kNoTarget) {
    const char* metric = task_ == Task::kRegression ? "r2" : "accuracy";
    EXPECT_GT(In(found.comparison.candidates(), metric)[0], 0.75);
  }
}

TEST_P(Conformance, IsExplainedTheSameAtAnyThreadCount) {
  if (!algorithm_.capabilities.independent_rows || !IsScored(algorithm_.name)) {
    GTEST_SKIP() << "its rows cannot be changed and scored one at a time";
  }
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(150)));
  const Table table = Easy(30, 1);
  const analysis::Subject subject = {*fit.model, table};
  std::set<std::string> results;
  for (const int threads : {1, 4}) {
    WithThreads(threads, [&] {
      ASSERT_OK_AND_ASSIGN(const auto shuffled, Study(v1::ImportanceRequest(), subject, {}));
      ASSERT_OK_AND_ASSIGN(const auto moved, Study(v1::SensitivityRequest(), subject, {}));
      ASSERT_OK_AND_ASSIGN(const auto shared, Study(v1::ShapleyRequest(), subject, {}));
      results.insert(shuffled.SerializeAsString() + moved.SerializeAsString() +
                     shared.SerializeAsString());
      EXPECT_EQ(shared.exact(), analysis::HasOutput(fit.model->schema(), analysis::kShapley));
      for (int row = 0; row < table.rows(); ++row) {
        double sum = In(shared.rows(), "baseline")[row];
        for (const v1::Column& input : shared.values().columns()) {
          sum += input.numbers(row);
        }
        EXPECT_NEAR(sum, In(shared.rows(), "output")[row], 1e-5 * (1 + std::abs(sum)));
      }
      if (task_ != Task::kNoTarget) {
        EXPECT_EQ(shuffled.inputs().columns(0).texts(0), "a");
        EXPECT_EQ(shared.inputs().columns(0).texts(0), "a");
      }
    });
  }
  EXPECT_EQ(results.size(), 1);
}

TEST_P(Conformance, IsRecalibratedAndThenReloadedUnchanged) {
  ASSERT_OK_AND_ASSIGN(const FitResult fit, Fit(Easy(60)));
  const Table table = Easy(100, 1);
  v1::CalibrateRequest request;
  request.set_method(task_ == Task::kClassification ? "isotonic" : "temperature");
  const auto found = Calibrate(request, analysis::Subject{*fit.model, table}, fit.model, {});
  if (!analysis::StatesConfidence(*fit.model)) {
    EXPECT_TRUE(absl::IsFailedPrecondition(found.status()));
    return;
  }
  ASSERT_OK(found);
  const std::string saved = found->model->Save();
  ASSERT_OK_AND_ASSIGN(const auto loaded, analysis::Load(*algorithm_.learner, saved, {}));
  EXPECT_EQ(Behaviour(*loaded), Behaviour(*found->model));
  EXPECT_NE(Behaviour(*loaded), Behaviour(*fit.model));
  // The header, and the start of the correction.
  for (size_t at = 0; at < 22; ++at) {
    std::string damaged = saved;
    damaged[at] = static_cast<char>(~damaged[at]);
    const auto survivor = analysis::Load(*algorithm_.learner, damaged, {});
    EXPECT_TRUE(survivor.ok() ? Predict(**survivor, table, {}).ok()
                              : absl::IsDataLoss(survivor.status()));
  }
}

}  // namespace
}  // namespace leadline
