#include "core/catalog/catalog.h"
#include "core/model/options.h"
#include "leadline/v1/catalog.grpc.pb.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

v1::OptionInfo Describe(const FieldDescriptor& option, const Descriptor& options) {
  v1::OptionInfo info;
  info.set_name(option.name());
  info.set_type(option.type_name());
  info.set_is_list(option.is_repeated());
  *info.mutable_rule() = option.options().GetExtension(v1::rule);
  for (int i = 0; i < options.field_count(); ++i) {
    if (options.field(i)->message_type() == option.containing_type()) {
      info.set_group(options.field(i)->name());
    }
  }
  for (int i = 0; option.message_type() != nullptr && i < option.message_type()->field_count();
       ++i) {
    info.add_fields(option.message_type()->field(i)->name());
  }
  return info;
}

v1::AlgorithmInfo Describe(const Algorithm& algorithm) {
  const Descriptor& options = *algorithm.learner->options().GetDescriptor();
  const Capabilities& can = algorithm.capabilities;
  v1::AlgorithmInfo info;
  info.set_name(algorithm.name);
  // A family's file holds its one service and its algorithms' options.
  info.set_service(options.file()->service(0)->name());
  info.set_regression(can.regression);
  info.set_classification(can.classification);
  info.set_optional_target(can.optional_target);
  info.set_optional_data(can.optional_data);
  info.set_weights(can.weights);
  info.set_generates(can.generates);
  for (const FieldDescriptor* option : DeclaredOptions(options)) {
    *info.add_options() = Describe(*option, options);
  }
  return info;
}

class CatalogService final : public v1::CatalogService::Service {
 public:
  explicit CatalogService(Calls& calls) : calls_(calls) {}

  grpc::Status List(grpc::ServerContext* context, const v1::ListAlgorithmsRequest* /*request*/,
                    v1::ListAlgorithmsResponse* response) override {
    return calls_.Run(context, "ListAlgorithmsRequest", Lane::kPrompt, [&](const Cancelled&) {
      for (const Algorithm& algorithm : Catalog()) {
        *response->add_algorithms() = Describe(algorithm);
      }
      return absl::OkStatus();
    });
  }

 private:
  Calls& calls_;
};

}  // namespace

void AddCatalogService(Calls& calls, Services& services) {
  services.push_back(std::make_unique<CatalogService>(calls));
}

}  // namespace leadline::server
