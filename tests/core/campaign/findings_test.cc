// Best, Predict, Sample and Report.
#include <cmath>

#include "core/numeric/matrix.h"
#include "tests/core/campaign/simulated_lab.h"
#include "tests/support/status_matchers.h"

namespace leadline::campaign {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kCube = R"(
    parameters {name: 'a' high: 1} parameters {name: 'b' high: 1} parameters {name: 'idle' high: 1}
    objectives {name: 'y' goal: 'maximize'})";

// The variances of the two terms are as 4 to 1.
double Plane(const Numbers& x) { return 100 + 20 * x.at("a") - 10 * x.at("b"); }

SimulatedLab NoisyPlane(int results) {
  SimulatedLab lab(kCube, [random = Random(1)](const Numbers& x) mutable {
    return Numbers{{"y", Plane(x) + random.Normal()}};
  });
  lab.Survey(results);
  return lab;
}

TEST(Report, FindsWhatMattersAndHowWellItPredicts) {
  const SimulatedLab lab = NoisyPlane(80);
  ASSERT_OK_AND_ASSIGN(const v1::CampaignReportResponse report, Report(lab.snapshot, lab.context));
  const v1::OutputReport& output = report.outputs(0);
  EXPECT_NEAR(output.importance(0).number(), 0.8, 0.06);
  EXPECT_NEAR(output.importance(1).number(), 0.2, 0.06);
  EXPECT_LT(output.importance(2).number(), 0.02);
  EXPECT_NEAR(output.rmse(), 1, 0.25);
  EXPECT_GT(output.r_squared(), 0.95);
  EXPECT_NEAR(output.coverage(), 0.95, 0.05);
}

TEST(Report, AdvisesStoppingOnceTheOptimumIsFound) {
  SimulatedLab lab(kCube, [](const Numbers& x) { return Numbers{{"y", Plane(x)}}; });
  lab.Survey(12);
  EXPECT_GT(Report(lab.snapshot, lab.context)->chance_of_improvement(), 0.9);
  lab.Run(8);
  ASSERT_OK_AND_ASSIGN(const v1::CampaignReportResponse report, Report(lab.snapshot, lab.context));
  EXPECT_FALSE(report.worthwhile()) << report.message();
}

TEST(Report, NamesAReadingThatItsReplicateContradicts) {
  SimulatedLab lab = NoisyPlane(30);
  const Numbers middle = {{"a", 0.5}, {"b", 0.5}, {"idle", 0.5}};
  lab.Add(middle, {{"y", 10500}});
  lab.Add(middle, {{"y", 105}});
  EXPECT_THAT(Report(lab.snapshot, lab.context)->outputs(0).outliers(), ElementsAre(31));
  EXPECT_NEAR(lab.PredictAt(middle).outputs(0).mean(), 105, 1.5);
  ASSERT_OK_AND_ASSIGN(const v1::BestResponse best, Best(lab.snapshot, lab.context));
  EXPECT_EQ(best.observed().id(), 31);
  EXPECT_GT(Plane(lab.Settings(best.predicted())), 112);
}

TEST(Predict, IntervalsCoverTheTruth) {
  const SimulatedLab lab = NoisyPlane(40);
  Random random(2);
  int covered = 0;
  for (int i = 0; i < 20; ++i) {
    const Numbers x = {
        {"a", random.Uniform()}, {"b", random.Uniform()}, {"idle", random.Uniform()}};
    const v1::Expectation expected = lab.PredictAt(x).outputs(0);
    covered += expected.low() < Plane(x) && Plane(x) < expected.high() ? 1 : 0;
    EXPECT_LT(expected.high() - expected.low(), 8);
  }
  EXPECT_GE(covered, 17);
}

TEST(Sample, DrawsAreJointAndAgreeWithPredict) {
  const SimulatedLab lab = NoisyPlane(12);
  const Numbers x = {{"a", 0.9}, {"b", 0.9}, {"idle", 0.1}};
  v1::SampleCampaignRequest request;
  *request.add_points()->mutable_values() = lab.ToValues(x);
  *request.add_points()->mutable_values() = lab.ToValues(x);
  request.set_count(4000);
  ASSERT_OK_AND_ASSIGN(const v1::SampleCampaignResponse response,
                       Sample(lab.snapshot, request, lab.context));
  const Eigen::Map<const Eigen::ArrayXXd> draws(response.outputs(0).values().data(), 2, 4000);
  const v1::Expectation expected = lab.PredictAt(x).outputs(0);
  EXPECT_LT((draws.row(0) - draws.row(1)).abs().maxCoeff(), 0.01 * expected.deviation());
  EXPECT_NEAR(draws.mean(), expected.mean(), 0.1 * expected.deviation());
  EXPECT_NEAR((draws > expected.low() && draws < expected.high()).cast<double>().mean(), 0.95,
              0.015);
}

TEST(Best, SaysWhyThereIsNone) {
  SimulatedLab lab(std::string(kCube) + "limits: 'y <= 50'",
                   [](const Numbers& x) { return Numbers{{"y", Plane(x)}}; });
  EXPECT_THAT(Best(lab.snapshot, lab.context)->message(), HasSubstr("no results yet"));
  EXPECT_THAT(ErrorOf(Report(lab.snapshot, lab.context)), HasSubstr("no results yet"));
  lab.Survey(5);
  EXPECT_THAT(Best(lab.snapshot, lab.context)->message(),
              HasSubstr("within the bounds, rules and limits"));
  EXPECT_EQ(lab.Suggest().trials_size(), 1);
}

}  // namespace
}  // namespace leadline::campaign
