#include "server/rpc/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include "absl/synchronization/mutex.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

constexpr std::chrono::seconds kGracePeriod(5);

void Configure(grpc::ServerBuilder& builder) {
  // Otherwise a second server would share the port, and take half of the first one's clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients may ping every 10 s, and one that has silently gone is noticed within two minutes.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  builder.SetMaxReceiveMessageSize(kMostMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(Calls::kMostThreads));
  // Idle threads beyond this end, and starting one costs more than a small call.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
}

class GrpcListener final : public Listener {
 public:
  explicit GrpcListener(Backend& backend) : backend_(backend) {
    AddCampaignService(backend, calls_, services_);
    AddModelServices(backend, calls_, services_);
    AddFamilyServices(backend, calls_, services_);
    AddAnalysisService(backend, calls_, services_);
    AddOptimizerService(backend, calls_, services_);
    AddCatalogService(calls_, services_);
    AddOpenInferenceService(backend, calls_, services_);
  }

  ~GrpcListener() override {
    if (server_) {
      server_->GetHealthCheckService()->Shutdown();
      backend_.jobs.Stop();
      server_->Shutdown(std::chrono::system_clock::now() + kGracePeriod);
    }
  }

  absl::Status Start(const Address& address) {
    // Debian's Abseil otherwise tracks the order of every lock that gRPC takes.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    Configure(builder);
    const std::string target = absl::StrFormat("%s:%d", address.host, address.port);
    builder.AddListeningPort(target, grpc::InsecureServerCredentials(), &port_);
    for (const auto& service : services_) {
      builder.RegisterService(service.get());
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      return absl::UnavailableError(absl::StrFormat(
          "cannot listen on %s; if another program has that port, choose another with --listen",
          target));
    }
    return absl::OkStatus();
  }

  [[nodiscard]] int port() const override { return port_; }

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kMostMessageBytes);
    return server_->InProcessChannel(arguments);
  }

 private:
  Backend& backend_;
  Calls calls_;
  Services services_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listen(const Address& address, Backend& backend) {
  RETURN_IF_ERROR(backend.jobs.Start());
  auto listener = std::make_unique<GrpcListener>(backend);
  RETURN_IF_ERROR(listener->Start(address));
  return listener;
}

}  // namespace leadline::server
