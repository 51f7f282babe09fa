#include "clients/cli/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <chrono>
#include <random>
#include <thread>
#include <utility>

namespace leadline::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::system_clock;

// A wrong address should fail soon, but a server that was there may only be restarting.
constexpr auto kFirstContactWait = 3s;
constexpr auto kOutageWait = 5min;
constexpr auto kRetryPause = 100ms;

// A server that is stopping cancels the calls it has not finished.
bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) || absl::IsAborted(status);
}

}  // namespace

std::string NewRequestId() {
  std::random_device entropy;
  return absl::StrFormat("%08x%08x%08x%08x", entropy(), entropy(), entropy(), entropy());
}

struct Connection::Channel {
  std::shared_ptr<grpc::Channel> grpc;
  bool reached = false;
};

Connection::Connection(std::string address, bool keeps_result)
    : address_(std::move(address)),
      channel_(std::make_unique<Channel>()),
      keeps_result_(keeps_result) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_->grpc =
      grpc::CreateCustomChannel(address_, grpc::InsecureChannelCredentials(), arguments);
}

Connection::~Connection() = default;

void Connection::StampRequestId(Message& request) {
  if (const auto* field = request.GetDescriptor()->FindFieldByName("request_id")) {
    request.GetReflection()->SetString(&request, field, NewRequestId());
  }
}

void Connection::Keep(const std::string& method, const Message& reply, bool continues) {
  const bool on_the_way = method == "DatasetService/Delete" || method == "CampaignService/Get" ||
                          method == "CampaignService/Best";
  if (!keeps_result_ || (on_the_way && !result_.empty())) {
    return;
  }
  result_.resize(continues ? result_.size() : 0);
  result_.emplace_back(reply.New())->CopyFrom(reply);
}

Connection::Requests Connection::Only(const Message& request) {
  return [&request](size_t index) { return index == 0 ? &request : nullptr; };
}

absl::Status Connection::Exchange(const std::string& method, const Requests& requests,
                                  const Replies& replies) {
  if (!channel_->reached && !channel_->grpc->WaitForConnected(Clock::now() + kFirstContactWait)) {
    return absl::UnavailableError(absl::StrFormat(
        "no server answers at %s; start one with `leadline serve`, or name another with --server",
        address_));
  }
  channel_->reached = true;
  absl::Status status = Attempt(method, requests, replies);
  const auto give_up_at = Clock::now() + kOutageWait;
  while (IsTransient(status) && Clock::now() < give_up_at) {
    std::this_thread::sleep_for(kRetryPause);
    channel_->grpc->WaitForConnected(give_up_at);
    status = Attempt(method, requests, replies);
  }
  return status;
}

// On the wire every kind of call is a two-way stream, so one routine serves them all.
absl::Status Connection::Attempt(const std::string& method, const Requests& requests,
                                 const Replies& replies) {
  grpc::CompletionQueue queue;
  const auto completed = [&queue] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  grpc::ClientContext context;
  const auto call = grpc::TemplatedGenericStub<Message, Message>(channel_->grpc)
                        .PrepareCall(&context, "/leadline.v1." + method, &queue);
  call->StartCall(&queue);
  bool writable = completed();
  for (size_t index = 0; writable; ++index) {
    const Message* request = requests(index);
    if (request != nullptr) {
      call->Write(*request, &queue);
    } else {
      call->WritesDone(&queue);
    }
    writable = completed() && request != nullptr;
  }
  for (size_t index = 0; Message* reply = replies(index); ++index) {
    call->Read(reply, &queue);
    if (!completed()) {
      break;
    }
  }
  grpc::Status status;
  call->Finish(&status, &queue);
  completed();
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace leadline::cli
