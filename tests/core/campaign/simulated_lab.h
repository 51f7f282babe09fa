#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/campaign/campaign.h"

namespace leadline::campaign {

// Numbers by name. A category is its level's index.
using Numbers = std::map<std::string, double>;

// From protobuf's text format.
v1::CampaignDefinition Definition(const std::string& text);

// A campaign held in memory, whose experiments are a function. No readings means infeasible.
class SimulatedLab {
 public:
  SimulatedLab(const std::string& definition, std::function<Numbers(const Numbers&)> experiment,
               int seed = 0);

  // Leaves the trials pending.
  v1::SuggestResponse Suggest(const v1::SuggestRequest& request = {});
  // Suggests and measures, `count` times, and returns the settings.
  std::vector<Numbers> Run(int count, const v1::SuggestRequest& request = {});
  void Add(const Numbers& settings, const Numbers& readings);
  // Adds results spread evenly over the space.
  void Survey(int count);

  [[nodiscard]] Numbers Settings(const v1::Trial& trial) const;
  [[nodiscard]] v1::PointPrediction PredictAt(const Numbers& settings) const;
  [[nodiscard]] Values ToValues(const Numbers& settings) const;

  Snapshot snapshot;
  Context context;

 private:
  void Close(size_t index, const Numbers& readings);

  std::function<Numbers(const Numbers&)> experiment_;
};

}  // namespace leadline::campaign
