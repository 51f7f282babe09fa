#include "leadline/v1/campaign.grpc.pb.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

class CampaignService final : public v1::CampaignService::Service {
 public:
  CampaignService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status Create(ServerContext* context, const v1::CreateCampaignRequest* request,
                v1::CampaignResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.campaigns, &Campaigns::Create, request,
                        response);
  }
  Status Get(ServerContext* context, const v1::GetCampaignRequest* request,
             v1::CampaignResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::Get, request,
                        response);
  }
  Status List(ServerContext* context, const v1::ListCampaignsRequest* request,
              v1::ListCampaignsResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::List, request,
                        response);
  }
  Status Update(ServerContext* context, const v1::UpdateCampaignRequest* request,
                v1::CampaignResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.campaigns, &Campaigns::Update, request,
                        response);
  }
  Status Delete(ServerContext* context, const v1::ArchiveCampaignRequest* request,
                v1::CampaignResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::Delete, request,
                        response);
  }
  Status Restore(ServerContext* context, const v1::ArchiveCampaignRequest* request,
                 v1::CampaignResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::Restore, request,
                        response);
  }
  Status Suggest(ServerContext* context, const v1::SuggestRequest* request,
                 v1::SuggestResponse* response) override {
    return calls_.Unary(context, Lane::kOptimiser, backend_.campaigns, &Campaigns::Suggest, request,
                        response);
  }
  Status Tell(ServerContext* context, const v1::TellRequest* request,
              v1::TrialResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::Tell, request,
                        response);
  }
  Status Add(ServerContext* context, const v1::AddResultsRequest* request,
             v1::AddResultsResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.campaigns, &Campaigns::Add, request,
                        response);
  }
  Status Amend(ServerContext* context, const v1::AmendRequest* request,
               v1::TrialResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::Amend, request,
                        response);
  }
  Status ListTrials(ServerContext* context, const v1::ListTrialsRequest* request,
                    v1::ListTrialsResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.campaigns, &Campaigns::ListTrials, request,
                        response);
  }
  Status Export(ServerContext* context, const v1::ExportTrialsRequest* request,
                v1::ExportTrialsResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.campaigns, &Campaigns::Export, request,
                        response);
  }
  Status Best(ServerContext* context, const v1::BestRequest* request,
              v1::BestResponse* response) override {
    return calls_.Unary(context, Lane::kOptimiser, backend_.campaigns, &Campaigns::Best, request,
                        response);
  }
  Status Predict(ServerContext* context, const v1::PredictCampaignRequest* request,
                 v1::PredictCampaignResponse* response) override {
    return calls_.Unary(context, Lane::kOptimiser, backend_.campaigns, &Campaigns::Predict, request,
                        response);
  }
  Status Sample(ServerContext* context, const v1::SampleCampaignRequest* request,
                v1::SampleCampaignResponse* response) override {
    return calls_.Unary(context, Lane::kOptimiser, backend_.campaigns, &Campaigns::Sample, request,
                        response);
  }
  Status Report(ServerContext* context, const v1::CampaignReportRequest* request,
                v1::CampaignReportResponse* response) override {
    return calls_.Unary(context, Lane::kOptimiser, backend_.campaigns, &Campaigns::Report, request,
                        response);
  }

 private:
  Backend& backend_;
  Calls& calls_;
};

}  // namespace

void AddCampaignService(Backend& backend, Calls& calls, Services& services) {
  services.push_back(std::make_unique<CampaignService>(backend, calls));
}

}  // namespace leadline::server
