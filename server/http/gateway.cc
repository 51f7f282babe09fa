#include "server/http/gateway.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <chrono>

#include "absl/strings/str_split.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/json.h"

namespace leadline::server {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

absl::StatusOr<const MethodDescriptor*> FindMethod(const std::string& path) {
  const std::vector<std::string> parts = absl::StrSplit(path, absl::MaxSplits('/', 2));
  const auto* service =
      parts.size() == 3 && path.starts_with("/leadline.v1.")
          ? google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(parts[1])
          : nullptr;
  if (service == nullptr) {
    return absl::NotFoundError(absl::StrFormat(
        "%s names no service; post to a path such as /leadline.v1.CampaignService/Suggest",
        Quoted(path)));
  }
  const MethodDescriptor* method = service->FindMethodByName(parts[2]);
  if (method == nullptr) {
    std::vector<std::string> names(service->method_count());
    for (int i = 0; i < service->method_count(); ++i) {
      names[i] = service->method(i)->name();
    }
    return absl::NotFoundError(absl::StrFormat("%s has no method %s%s", service->name(),
                                               Quoted(parts[2]), DidYouMean(parts[2], names)));
  }
  if (method->server_streaming()) {
    return absl::UnimplementedError(
        absl::StrFormat("%s streams its replies, which needs gRPC; use the unary method beside it",
                        method->name()));
  }
  return method;
}

std::unique_ptr<Message> New(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

absl::Status Forward(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
                     const Message& request, Message& reply, const Cancelled& cancelled) {
  constexpr std::chrono::milliseconds kPoll(100);
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  grpc::Status status;
  const auto call = grpc::TemplatedGenericStub<Message, Message>(channel).PrepareUnaryCall(
      &context, path, request, &queue);
  call->StartCall();
  call->Finish(&reply, &status, &queue);
  void* tag = nullptr;
  bool ok = false;
  while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kPoll) ==
         grpc::CompletionQueue::TIMEOUT) {
    if (cancelled()) {
      context.TryCancel();
    }
  }
  // Whoever is still there to hear of a cancellation has met a server that is stopping.
  return status.error_code() == grpc::StatusCode::CANCELLED
             ? absl::UnavailableError("the server is stopping; send the request again")
             : absl::Status(static_cast<absl::StatusCode>(status.error_code()),
                            status.error_message());
}

absl::StatusOr<std::string> Call(const std::shared_ptr<grpc::Channel>& channel,
                                 const std::string& path, const std::string& body,
                                 const Cancelled& cancelled) {
  ASSIGN_OR_RETURN(const MethodDescriptor* method, FindMethod(path));
  const std::unique_ptr<Message> request = New(method->input_type());
  const std::unique_ptr<Message> reply = New(method->output_type());
  RETURN_IF_ERROR(body.empty() ? absl::OkStatus() : FromJson(body, *request));
  RETURN_IF_ERROR(Forward(channel, path, *request, *reply, cancelled));
  return ToJson(*reply);
}

}  // namespace

HttpReply CallByJson(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
                     const std::string& body, const Cancelled& cancelled) {
  absl::StatusOr<std::string> json = Call(channel, path, body, cancelled);
  return json.ok() ? HttpReply{.body = *std::move(json)} : ErrorReply(json.status());
}

}  // namespace leadline::server
