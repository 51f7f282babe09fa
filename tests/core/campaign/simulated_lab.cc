#include "tests/core/campaign/simulated_lab.h"

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "core/campaign/problem.h"
#include "core/campaign/words.h"
#include "core/numeric/sobol.h"

namespace leadline::campaign {

v1::CampaignDefinition Definition(const std::string& text) {
  v1::CampaignDefinition definition;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &definition)) << text;
  return definition;
}

SimulatedLab::SimulatedLab(const std::string& definition,
                           std::function<Numbers(const Numbers&)> experiment, int seed)
    : experiment_(std::move(experiment)) {
  snapshot.problem = Compile(Definition(definition)).value();
  context.seed = seed;
}

v1::SuggestResponse SimulatedLab::Suggest(const v1::SuggestRequest& request) {
  Proposal proposal = Propose(snapshot, request, context).value();
  snapshot.optimizer_state = proposal.optimizer_state;
  for (v1::Trial& trial : *proposal.response.mutable_trials()) {
    trial.set_id(static_cast<int>(snapshot.trials.size()) + 1);
    trial.set_state(kPending);
    snapshot.trials.push_back(std::make_shared<v1::Trial>(trial));
  }
  return proposal.response;
}

std::vector<Numbers> SimulatedLab::Run(int count, const v1::SuggestRequest& request) {
  std::vector<Numbers> settings;
  for (int i = 0; i < count; ++i) {
    const v1::SuggestResponse response = Suggest(request);
    for (const v1::Trial& trial : response.trials()) {
      Close(trial.id() - 1, experiment_(settings.emplace_back(Settings(trial))));
    }
  }
  return settings;
}

void SimulatedLab::Add(const Numbers& settings, const Numbers& readings) {
  auto trial = std::make_shared<v1::Trial>();
  trial->set_id(static_cast<int>(snapshot.trials.size()) + 1);
  *trial->mutable_parameters() = ToValues(settings);
  snapshot.trials.push_back(trial);
  Close(snapshot.trials.size() - 1, readings);
}

void SimulatedLab::Survey(int count) {
  const Region region = snapshot.problem->Everywhere();
  const Matrix shares = ScrambledSobol(0, count, region.dimensions(), context.Stream("test"));
  for (Index i = 0; i < count; ++i) {
    v1::Trial trial;
    *trial.mutable_parameters() = snapshot.problem->WriteSettings(region.Across(shares.row(i)));
    Add(Settings(trial), experiment_(Settings(trial)));
  }
}

void SimulatedLab::Close(size_t index, const Numbers& readings) {
  auto trial = std::make_shared<v1::Trial>(*snapshot.trials[index]);
  trial->set_state(readings.empty() ? kInfeasible : kMeasured);
  for (const auto& [name, value] : readings) {
    v1::Reading& reading = *trial->mutable_result()->add_readings();
    reading.set_name(name);
    reading.set_value(value);
  }
  snapshot.trials[index] = trial;
}

Numbers SimulatedLab::Settings(const v1::Trial& trial) const {
  const Point point = snapshot.problem->ReadPoint(trial.parameters()).value();
  Numbers settings;
  for (Index j = 0; j < point.size(); ++j) {
    settings[snapshot.problem->axes[j].name()] = point[j];
  }
  return settings;
}

Values SimulatedLab::ToValues(const Numbers& settings) const {
  Point point = Point::Constant(std::ssize(snapshot.problem->axes), NAN);
  for (const auto& [name, value] : settings) {
    point[FindAxis(snapshot.problem->axes, name, 0).value()] = value;
  }
  return snapshot.problem->WriteSettings(point);
}

v1::PointPrediction SimulatedLab::PredictAt(const Numbers& settings) const {
  v1::PredictCampaignRequest request;
  *request.add_points()->mutable_values() = ToValues(settings);
  return Predict(snapshot, request, context).value().predictions(0);
}

}  // namespace leadline::campaign
