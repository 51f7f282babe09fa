// Stored models, served by KServe's Open Inference Protocol.
#include "absl/strings/str_join.h"
#include "core/data/decoding.h"
#include "core/model/schema.h"
#include "server/kserve/open_inference.grpc.pb.h"
#include "server/kserve/tensors.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

// A version is a number or an alias.
std::string Reference(const std::string& name, const std::string& version) {
  return version.empty() ? name : name + "@" + version;
}

template <typename Shape>
void Describe(const std::string& name, bool text, const Shape& shape,
              inference::TensorMetadata& tensor) {
  tensor.set_name(name);
  tensor.set_datatype(text ? "BYTES" : "FP64");
  tensor.add_shape(-1);
  tensor.mutable_shape()->Add(shape.begin(), shape.end());
}

// The schema does not say, but an answer with no rows does.
bool PredictsText(const Model& model) {
  const InputSchemas& inputs = model.schema().inputs();
  const absl::StatusOr<Index> width = CountInputs(inputs);
  const absl::StatusOr<Table> none =
      width.ok() ? Table::Of(ColumnsOfInputs(inputs, Matrix(0, *width))) : width.status();
  const absl::StatusOr<Answer> answer =
      none.ok() ? Predict(model, *none, {kPrediction}) : none.status();
  return answer.ok() && answer->table.columns()[0].is_text();
}

class OpenInferenceService final : public inference::GRPCInferenceService::Service {
 public:
  OpenInferenceService(Backend& backend, Calls& calls) : backend_(backend), calls_(calls) {}

  Status ServerLive(ServerContext* /*context*/, const inference::ServerLiveRequest* /*request*/,
                    inference::ServerLiveResponse* response) override {
    response->set_live(true);
    return Status::OK;
  }
  // The server recovers its store before it listens.
  Status ServerReady(ServerContext* /*context*/, const inference::ServerReadyRequest* /*request*/,
                     inference::ServerReadyResponse* response) override {
    response->set_ready(true);
    return Status::OK;
  }
  Status ServerMetadata(ServerContext* /*context*/,
                        const inference::ServerMetadataRequest* /*request*/,
                        inference::ServerMetadataResponse* response) override {
    response->set_name("leadline");
    response->set_version(LEADLINE_VERSION);
    return Status::OK;
  }
  Status ModelReady(ServerContext* context, const inference::ModelReadyRequest* request,
                    inference::ModelReadyResponse* response) override {
    return calls_.Unary(context, Lane::kData, *this, &OpenInferenceService::Ready, request,
                        response);
  }
  Status ModelMetadata(ServerContext* context, const inference::ModelMetadataRequest* request,
                       inference::ModelMetadataResponse* response) override {
    return calls_.Unary(context, Lane::kData, *this, &OpenInferenceService::Metadata, request,
                        response);
  }
  Status ModelInfer(ServerContext* context, const inference::ModelInferRequest* request,
                    inference::ModelInferResponse* response) override {
    return calls_.Unary(context, Lane::kData, *this, &OpenInferenceService::Infer, request,
                        response);
  }

 private:
  absl::StatusOr<inference::ModelReadyResponse> Ready(const inference::ModelReadyRequest& request,
                                                      const Cancelled& cancelled) {
    const absl::Status loaded =
        backend_.registry.Load(Reference(request.name(), request.version()), cancelled).status();
    RETURN_IF_ERROR(absl::IsNotFound(loaded) ? absl::OkStatus() : loaded);
    inference::ModelReadyResponse response;
    response.set_ready(loaded.ok());
    return response;
  }

  absl::StatusOr<inference::ModelMetadataResponse> Metadata(
      const inference::ModelMetadataRequest& request, const Cancelled& cancelled) {
    ASSIGN_OR_RETURN(
        const LoadedModel loaded,
        backend_.registry.Load(Reference(request.name(), request.version()), cancelled));
    const v1::ModelSchema& schema = loaded.model->schema();
    inference::ModelMetadataResponse response;
    response.set_name(request.name());
    response.add_versions(loaded.reference.substr(loaded.reference.rfind('@') + 1));
    response.set_platform("leadline");
    for (const v1::ColumnSchema& input : schema.inputs()) {
      Describe(input.name(), input.type() == v1::COLUMN_TYPE_TEXT, input.shape(),
               *response.add_inputs());
    }
    for (const v1::OutputSchema& output : schema.outputs()) {
      // A size that follows the number of rows varies.
      std::vector<int32_t> shape = loaded.model->Shape(output.name(), 1);
      const std::vector<int32_t> for_two = loaded.model->Shape(output.name(), 2);
      std::ranges::transform(shape, for_two, shape.begin(),
                             [](int a, int b) { return a == b ? a : -1; });
      Describe(output.name(), output.name() == kPrediction && PredictsText(*loaded.model), shape,
               *response.add_outputs());
    }
    return response;
  }

  absl::StatusOr<inference::ModelInferResponse> Infer(const inference::ModelInferRequest& request,
                                                      const Cancelled& cancelled) {
    // A byte may become a double, and then be copied to its column.
    constexpr int64_t kGrowth = 16;
    ASSIGN_OR_RETURN(const LoadedModel loaded,
                     backend_.registry.Load(
                         Reference(request.model_name(), request.model_version()), cancelled));
    v1::PredictRequest asked;
    asked.set_model(loaded.reference);
    {
      ASSIGN_OR_RETURN(
          const Gate::Pass memory,
          backend_.machine.Reserve("the inputs", kGrowth * request.ByteSizeLong(), cancelled));
      ASSIGN_OR_RETURN(*asked.mutable_data()->mutable_table(),
                       TableOfInputs(request, loaded.model->schema()));
    }
    for (const auto& output : request.outputs()) {
      asked.add_outputs(output.name());
    }
    ASSIGN_OR_RETURN(const v1::PredictResponse answer,
                     backend_.inference.Predict(asked, cancelled));
    inference::ModelInferResponse response;
    response.set_model_name(request.model_name());
    response.set_model_version(loaded.reference.substr(loaded.reference.rfind('@') + 1));
    response.set_id(request.id());
    for (const auto& [name, lines] :
         {std::pair("warnings", &answer.warnings()), std::pair("classes", &answer.classes())}) {
      if (!lines->empty()) {
        (*response.mutable_parameters())[name].set_string_param(absl::StrJoin(*lines, "\n"));
      }
    }
    for (const v1::Column& column : answer.outputs().columns()) {
      AddOutputTensor(column, response);
    }
    return response;
  }

  Backend& backend_;
  Calls& calls_;
};

}  // namespace

void AddOpenInferenceService(Backend& backend, Calls& calls, Services& services) {
  services.push_back(std::make_unique<OpenInferenceService>(backend, calls));
}

}  // namespace leadline::server
