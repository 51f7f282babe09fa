#include "leadline/v1/analysis.grpc.pb.h"
#include "server/analysis/analyses.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

class AnalysisService final : public v1::AnalysisService::Service {
 public:
  AnalysisService(Backend& backend, Calls& calls)
      : jobs_(backend.jobs), analyses_(backend.analyses), calls_(calls) {}

  Status Split(ServerContext* context, const v1::SplitRequest* request,
               v1::SplitResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::Split, request, response);
  }
  Status CrossValidate(ServerContext* context, const v1::CrossValidateRequest* request,
                       v1::FitResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, jobs_, &Jobs::Fit, request, response);
  }
  Status GetComparison(ServerContext* context, const v1::GetComparisonRequest* request,
                       v1::Comparison* response) override {
    return calls_.Unary(context, Lane::kPrompt, analyses_, &Analyses::GetComparison, request,
                        response);
  }
  Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                  v1::EvaluateResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::Evaluate, request, response);
  }
  Status PermutationImportance(ServerContext* context, const v1::ImportanceRequest* request,
                               v1::ImportanceResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::PermutationImportance,
                        request, response);
  }
  Status Sensitivity(ServerContext* context, const v1::SensitivityRequest* request,
                     v1::SensitivityResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::Sensitivity, request,
                        response);
  }
  Status Shapley(ServerContext* context, const v1::ShapleyRequest* request,
                 v1::ShapleyResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::Shapley, request, response);
  }
  Status Calibrate(ServerContext* context, const v1::CalibrateRequest* request,
                   v1::CalibrateResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, analyses_, &Analyses::Calibrate, request,
                        response);
  }

 private:
  Jobs& jobs_;
  Analyses& analyses_;
  Calls& calls_;
};

}  // namespace

void AddAnalysisService(Backend& backend, Calls& calls, Services& services) {
  services.push_back(std::make_unique<AnalysisService>(backend, calls));
}

}  // namespace leadline::server
