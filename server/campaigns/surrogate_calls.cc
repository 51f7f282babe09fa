// The calls that question the surrogate. They change nothing.
#include "server/campaigns/campaigns.h"
#include "server/campaigns/sheet_points.h"

namespace leadline::server {
namespace {

// The request with its sheet, if it has one, turned into points.
template <typename Request>
absl::StatusOr<Request> WithPoints(const campaign::Problem& problem, Request request) {
  if (!request.sheet().content().empty()) {
    if (!request.points().empty()) {
      return InvalidArgument("both points and sheet are given; give one or the other");
    }
    ASSIGN_OR_RETURN(*request.mutable_points(),
                     ReadPoints(request.sheet(), campaign::ResolvedDefinition(problem)));
    request.clear_sheet();
  }
  return request;
}

}  // namespace

absl::StatusOr<v1::BestResponse> Campaigns::Best(const v1::BestRequest& request,
                                                 const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  return Compute(snapshot, cancelled,
                 [&](const Context& context) { return campaign::Best(snapshot, context); });
}

absl::StatusOr<v1::PredictCampaignResponse> Campaigns::Predict(
    const v1::PredictCampaignRequest& request, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  ASSIGN_OR_RETURN(const auto ask, WithPoints(*snapshot.problem, request));
  return Compute(snapshot, cancelled,
                 [&](const Context& context) { return campaign::Predict(snapshot, ask, context); });
}

absl::StatusOr<v1::SampleCampaignResponse> Campaigns::Sample(
    const v1::SampleCampaignRequest& request, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  ASSIGN_OR_RETURN(const auto ask, WithPoints(*snapshot.problem, request));
  return Compute(snapshot, cancelled,
                 [&](const Context& context) { return campaign::Sample(snapshot, ask, context); });
}

absl::StatusOr<v1::CampaignReportResponse> Campaigns::Report(
    const v1::CampaignReportRequest& request, const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const campaign::Snapshot snapshot, SnapshotOf(request.campaign()));
  return Compute(snapshot, cancelled,
                 [&](const Context& context) { return campaign::Report(snapshot, context); });
}

}  // namespace leadline::server
