#include "leadline/v1/cluster.grpc.pb.h"
#include "leadline/v1/distribution.grpc.pb.h"
#include "leadline/v1/embedding.grpc.pb.h"
#include "leadline/v1/gaussian_process.grpc.pb.h"
#include "leadline/v1/generative.grpc.pb.h"
#include "leadline/v1/kernel_machine.grpc.pb.h"
#include "leadline/v1/linear.grpc.pb.h"
#include "leadline/v1/markov.grpc.pb.h"
#include "leadline/v1/neural.grpc.pb.h"
#include "leadline/v1/physics.grpc.pb.h"
#include "leadline/v1/tree.grpc.pb.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

template <typename Family, typename FitRequest>
class FamilyService : public Family::Service {
 public:
  FamilyService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status Fit(ServerContext* context, const FitRequest* request,
             v1::FitResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, backend_.jobs, &Jobs::Fit, request, response);
  }
  Status Predict(ServerContext* context, const v1::PredictRequest* request,
                 v1::PredictResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.inference, &Inference::Predict, request,
                        response);
  }
  Status Sample(ServerContext* context, const v1::SampleRequest* request,
                v1::SampleResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.inference, &Inference::Sample, request,
                        response);
  }

 protected:
  Backend& backend_;
  Calls& calls_;
};

class KernelMachineService final
    : public FamilyService<v1::KernelMachineService, v1::FitKernelMachineRequest> {
 public:
  using FamilyService::FamilyService;

  Status Gram(ServerContext* context, const v1::GramRequest* request,
              v1::GramResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, backend_.analyses, &Analyses::Gram, request,
                        response);
  }
};

}  // namespace

void AddFamilyServices(Backend& backend, Calls& calls, Services& services) {
  services.push_back(
      std::make_unique<FamilyService<v1::ClusterService, v1::FitClusterRequest>>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::DistributionService, v1::FitDistributionRequest>>(backend,
                                                                                           calls));
  services.push_back(std::make_unique<FamilyService<v1::EmbeddingService, v1::FitEmbeddingRequest>>(
      backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::GaussianProcessService, v1::FitGaussianProcessRequest>>(
          backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::GenerativeService, v1::FitGenerativeRequest>>(backend,
                                                                                       calls));
  services.push_back(std::make_unique<KernelMachineService>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::LinearService, v1::FitLinearRequest>>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::MarkovService, v1::FitMarkovRequest>>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::NeuralService, v1::FitNeuralRequest>>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::PhysicsService, v1::FitPhysicsRequest>>(backend, calls));
  services.push_back(
      std::make_unique<FamilyService<v1::TreeService, v1::FitTreeRequest>>(backend, calls));
}

}  // namespace leadline::server
