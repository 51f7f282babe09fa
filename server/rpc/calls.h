// What every RPC goes through: admission, cancellation, errors and the log.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/sync_stream.h>

#include <array>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"
#include "server/runtime/gate.h"

namespace leadline::server {

// For a request, and for the reply of a unary call. gRPC aborts on a message of over 2 GiB.
inline constexpr int kMostMessageBytes = 256 << 20;

// Every call in progress has a thread. Each lane admits so many, and refuses more at once, so that
// a flood in one leaves room in the others.
enum class Lane {
  // Short calls, such as Tell, Cancel and Get.
  kPrompt,
  // Calls that queue for a campaign's optimiser.
  kOptimiser,
  // Predictions, and transfers of data and models.
  kData,
  // Calls that wait for a job.
  kWaiting,
};

class Calls {
 public:
  static constexpr int kMostInLane = 512;
  // Four lanes, and room for gRPC's pollers and health checks.
  static constexpr int kMostThreads = 5 * kMostInLane;

  grpc::Status Run(grpc::ServerContext* context, const char* method, Lane lane,
                   absl::FunctionRef<absl::Status(const Cancelled&)> handle);

  // Serves a unary call with a member of `target` that takes the request, and may take a Cancelled.
  template <typename Target, typename Member, typename Request, typename Response>
  grpc::Status Unary(grpc::ServerContext* context, Lane lane, Target& target, Member member,
                     const Request* request, Response* response) {
    return Run(context, request->GetDescriptor()->name().data(), lane,
               [&](const Cancelled& cancelled) -> absl::Status {
                 if constexpr (std::is_invocable_v<Member, Target&, const Request&>) {
                   ASSIGN_OR_RETURN(*response, (target.*member)(*request));
                 } else {
                   ASSIGN_OR_RETURN(*response, (target.*member)(*request, cancelled));
                 }
                 return CheckReplySize(response->ByteSizeLong());
               });
  }

  // Serves a call whose member also takes a function that sends one reply.
  template <typename Target, typename Member, typename Request, typename Response>
  grpc::Status Sending(grpc::ServerContext* context, Lane lane, Target& target, Member member,
                       const Request* request, grpc::ServerWriter<Response>* writer) {
    const auto send = [writer](const Response& response) {
      RETURN_IF_ERROR(CheckReplySize(response.ByteSizeLong()));
      return writer->Write(response) ? absl::OkStatus() : absl::CancelledError("the client left");
    };
    return Run(
        context, request->GetDescriptor()->name().data(), lane,
        [&](const Cancelled& cancelled) { return (target.*member)(*request, send, cancelled); });
  }

  // Serves a call whose member takes a function that reads the next request, if there is one.
  template <typename Target, typename Member, typename Request, typename Response>
  grpc::Status Receiving(grpc::ServerContext* context, Target& target, Member member,
                         grpc::ServerReader<Request>* reader, Response* response) {
    const auto receive = [reader](Request& request) { return reader->Read(&request); };
    return Run(context, Request::descriptor()->name().data(), Lane::kData,
               [&](const Cancelled& cancelled) -> absl::Status {
                 ASSIGN_OR_RETURN(*response, (target.*member)(receive, cancelled));
                 return absl::OkStatus();
               });
  }

 private:
  static absl::Status CheckReplySize(size_t bytes);

  std::array<Gate, 4> lanes_ = {Gate(kMostInLane), Gate(kMostInLane), Gate(kMostInLane),
                                Gate(kMostInLane)};
};

}  // namespace leadline::server
