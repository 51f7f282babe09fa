#include "core/optimize/formula_minimum.h"
#include "leadline/v1/optimizer.grpc.pb.h"
#include "server/rpc/services.h"

namespace leadline::server {
namespace {

class OptimizerService final : public v1::OptimizerService::Service {
 public:
  OptimizerService(Machine& machine, Calls& calls) : machine_(machine), calls_(calls) {}

  grpc::Status Minimize(grpc::ServerContext* context, const v1::MinimizeRequest* request,
                        v1::MinimizeResponse* response) override {
    return calls_.Unary(context, Lane::kWaiting, *this, &OptimizerService::Run, request, response);
  }

 private:
  absl::StatusOr<v1::MinimizeResponse> Run(const v1::MinimizeRequest& request,
                                           const Cancelled& cancelled) {
    ASSIGN_OR_RETURN(const Gate::Pass turn, running_.Enter(cancelled));
    v1::MinimizeResponse response;
    RETURN_IF_ERROR(machine_.RunLong([&]() -> absl::Status {
      ASSIGN_OR_RETURN(response, MinimizeFormula(request, {.cancelled = cancelled}));
      return absl::OkStatus();
    }));
    return response;
  }

  Machine& machine_;
  Calls& calls_;
  // This bounds the memory in trajectories, too.
  Gate running_{4};
};

}  // namespace

void AddOptimizerService(Backend& backend, Calls& calls, Services& services) {
  services.push_back(std::make_unique<OptimizerService>(backend.machine, calls));
}

}  // namespace leadline::server
