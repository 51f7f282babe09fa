// Predict and Sample: the surrogates at settings that the user chooses.
#include <algorithm>

#include "core/base/status.h"
#include "core/campaign/campaign.h"
#include "core/campaign/knowledge.h"

namespace leadline::campaign {
namespace {

constexpr int kMostPredicted = 100000;
// Joint draws factor a matrix of this size.
constexpr int kMostSampled = 3000;
constexpr double kMostValues = 4e6;

absl::StatusOr<Matrix> ReadUnits(const History& history,
                                 const google::protobuf::RepeatedPtrField<v1::Point>& listed,
                                 int most) {
  if (listed.empty() || listed.size() > most) {
    return InvalidArgument("points: %d were given; give from 1 to %d", listed.size(), most);
  }
  std::vector<Point> points;
  for (const v1::Point& each : listed) {
    absl::StatusOr<Point> point = history.problem().ReadPoint(each.values());
    if (!point.ok()) {
      return Within(absl::StrFormat("point %d", points.size() + 1), point.status());
    }
    points.push_back(*std::move(point));
  }
  return history.Units(points);
}

}  // namespace

absl::StatusOr<v1::PredictCampaignResponse> Predict(const Snapshot& snapshot,
                                                    const v1::PredictCampaignRequest& request,
                                                    const Context& context) {
  const History history(snapshot);
  ASSIGN_OR_RETURN(const Matrix units, ReadUnits(history, request.points(), kMostPredicted));
  ASSIGN_OR_RETURN(const Knowledge knowledge,
                   Knowledge::OfResults(history, snapshot.optimizer_state, context));
  v1::PredictCampaignResponse response;
  constexpr Index kBlock = 256;
  for (Index begin = 0; begin < units.rows(); begin += kBlock) {
    RETURN_IF_ERROR(context.Check());
    const Matrix block = units.middleRows(begin, std::min(kBlock, units.rows() - begin));
    const Vector chances =
        knowledge.ChancesWithinLimits(block).cwiseProduct(knowledge.ChancesOfRunning(block));
    auto chance = chances.begin();
    for (const std::vector<v1::Expectation>& outputs : knowledge.Expectations(block)) {
      v1::PointPrediction& prediction = *response.add_predictions();
      prediction.mutable_outputs()->Add(outputs.begin(), outputs.end());
      prediction.set_feasibility(*chance++);
    }
  }
  return response;
}

absl::StatusOr<v1::SampleCampaignResponse> Sample(const Snapshot& snapshot,
                                                  const v1::SampleCampaignRequest& request,
                                                  const Context& context) {
  const History history(snapshot);
  const std::vector<Output>& outputs = history.problem().outputs;
  ASSIGN_OR_RETURN(const Matrix units, ReadUnits(history, request.points(), kMostSampled));
  const auto most =
      static_cast<int>(kMostValues / static_cast<double>(units.rows() * outputs.size()));
  if (request.count() < 0 || request.count() > most) {
    return InvalidArgument("count is %d; at this many points, give from 1 to %d", request.count(),
                           most);
  }
  ASSIGN_OR_RETURN(const Knowledge knowledge,
                   Knowledge::OfResults(history, snapshot.optimizer_state, context));
  v1::SampleCampaignResponse response;
  for (int o = 0; o < outputs.size(); ++o) {
    if (knowledge.surrogate(o)) {
      ASSIGN_OR_RETURN(Matrix draws,
                       knowledge.surrogate(o)->Draw(units, std::max(request.count(), 1),
                                                    Random(request.seed(), "draws", o), context));
      draws *= outputs[o].sign;
      v1::OutputDraws& written = *response.add_outputs();
      written.set_name(outputs[o].name);
      written.mutable_values()->Add(draws.data(), draws.data() + draws.size());
    }
  }
  return response;
}

}  // namespace leadline::campaign
