#include "leadline/v1/dataset.grpc.pb.h"
#include "leadline/v1/job.grpc.pb.h"
#include "leadline/v1/model.grpc.pb.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

class DatasetService final : public v1::DatasetService::Service {
 public:
  DatasetService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status Upload(ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                v1::UploadResponse* response) override {
    return calls_.Receiving(context, backend_.datasets, &Datasets::Upload, reader, response);
  }
  Status Get(ServerContext* context, const v1::GetDatasetRequest* request,
             v1::Dataset* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.datasets, &Datasets::Get, request,
                        response);
  }
  Status Peek(ServerContext* context, const v1::PeekDatasetRequest* request,
              v1::Table* response) override {
    return calls_.Unary(context, Lane::kData, backend_.datasets, &Datasets::Peek, request,
                        response);
  }
  Status List(ServerContext* context, const v1::ListDatasetsRequest* request,
              v1::ListDatasetsResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.datasets, &Datasets::List, request,
                        response);
  }
  Status Delete(ServerContext* context, const v1::DeleteDatasetRequest* request,
                v1::DeleteDatasetResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.datasets, &Datasets::Delete, request,
                        response);
  }

 private:
  Backend& backend_;
  Calls& calls_;
};

class JobService final : public v1::JobService::Service {
 public:
  JobService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status Get(ServerContext* context, const v1::GetJobRequest* request, v1::Job* response) override {
    return calls_.Unary(context, request->wait_seconds() > 0 ? Lane::kWaiting : Lane::kPrompt,
                        backend_.jobs, &Jobs::Get, request, response);
  }
  Status List(ServerContext* context, const v1::ListJobsRequest* request,
              v1::ListJobsResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.jobs, &Jobs::List, request, response);
  }
  Status Watch(ServerContext* context, const v1::WatchJobRequest* request,
               grpc::ServerWriter<v1::Job>* writer) override {
    return calls_.Sending(context, Lane::kWaiting, backend_.jobs, &Jobs::Watch, request, writer);
  }
  Status Cancel(ServerContext* context, const v1::CancelJobRequest* request,
                v1::Job* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.jobs, &Jobs::Cancel, request, response);
  }

 private:
  Backend& backend_;
  Calls& calls_;
};

class ModelService final : public v1::ModelService::Service {
 public:
  ModelService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status Get(ServerContext* context, const v1::GetModelRequest* request,
             v1::ModelVersion* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.registry, &Registry::Get, request,
                        response);
  }
  Status List(ServerContext* context, const v1::ListModelsRequest* request,
              v1::ListModelsResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.registry, &Registry::List, request,
                        response);
  }
  Status Delete(ServerContext* context, const v1::DeleteModelRequest* request,
                v1::DeleteModelResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.registry, &Registry::Delete, request,
                        response);
  }
  Status SetAlias(ServerContext* context, const v1::SetAliasRequest* request,
                  v1::ModelResponse* response) override {
    return calls_.Unary(context, Lane::kPrompt, backend_.registry, &Registry::SetAlias, request,
                        response);
  }
  Status Export(ServerContext* context, const v1::ExportModelRequest* request,
                grpc::ServerWriter<v1::ExportModelResponse>* writer) override {
    return calls_.Sending(context, Lane::kData, backend_.registry, &Registry::Export, request,
                          writer);
  }
  Status Import(ServerContext* context, grpc::ServerReader<v1::ImportModelRequest>* reader,
                v1::ModelResponse* response) override {
    return calls_.Receiving(context, backend_.registry, &Registry::Import, reader, response);
  }
  Status Predict(ServerContext* context, const v1::PredictRequest* request,
                 v1::PredictResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.inference, &Inference::Predict, request,
                        response);
  }
  Status PredictStream(ServerContext* context, const v1::PredictRequest* request,
                       grpc::ServerWriter<v1::PredictResponse>* writer) override {
    return calls_.Sending(context, Lane::kData, backend_.inference, &Inference::PredictStream,
                          request, writer);
  }
  Status Sample(ServerContext* context, const v1::SampleRequest* request,
                v1::SampleResponse* response) override {
    return calls_.Unary(context, Lane::kData, backend_.inference, &Inference::Sample, request,
                        response);
  }
  Status SampleStream(ServerContext* context, const v1::SampleRequest* request,
                      grpc::ServerWriter<v1::SampleResponse>* writer) override {
    return calls_.Sending(context, Lane::kData, backend_.inference, &Inference::SampleStream,
                          request, writer);
  }

 private:
  Backend& backend_;
  Calls& calls_;
};

}  // namespace

void AddModelServices(Backend& backend, Calls& calls, Services& services) {
  services.push_back(std::make_unique<DatasetService>(backend, calls));
  services.push_back(std::make_unique<JobService>(backend, calls));
  services.push_back(std::make_unique<ModelService>(backend, calls));
}

}  // namespace leadline::server
