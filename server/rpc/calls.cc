#include "server/rpc/calls.h"

#include <spdlog/spdlog.h>

#include <atomic>
#include <chrono>

#include "absl/strings/escaping.h"
#include "server/runtime/exceptions.h"

namespace leadline::server {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Asking gRPC costs a poll, and allows few askers at once, so the answer is kept for a while.
class Cancellation {
 public:
  explicit Cancellation(grpc::ServerContext* context) : context_(context) {}

  bool Check() {
    const SteadyClock::time_point now = SteadyClock::now();
    if (SteadyClock::time_point due = due_; now >= due &&
                                            due_.compare_exchange_strong(due, now + kInterval) &&
                                            context_->IsCancelled()) {
      cancelled_ = true;
    }
    return cancelled_;
  }

 private:
  static constexpr std::chrono::milliseconds kInterval{50};

  grpc::ServerContext* context_;
  std::atomic<SteadyClock::time_point> due_ = SteadyClock::now() + kInterval;
  std::atomic<bool> cancelled_ = false;
};

// Trailers hold 8 KiB, and a byte outside ASCII takes three there.
std::string FitForTrailer(std::string message) {
  constexpr size_t kMostBytes = 2000;
  if (message.size() > kMostBytes) {
    message.resize(message.rfind(' ', kMostBytes) + 1);
    message += "...";
  }
  return message;
}

}  // namespace

grpc::Status Calls::Run(grpc::ServerContext* context, const char* method, Lane lane,
                        absl::FunctionRef<absl::Status(const Cancelled&)> handle) {
  const SteadyClock::time_point start = SteadyClock::now();
  const absl::Status status = CatchExceptions([&] {
    const Gate::Pass pass = lanes_[static_cast<size_t>(lane)].TryEnter();
    if (!pass) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "the server has %d calls of this kind in progress; try again shortly", kMostInLane));
    }
    Cancellation cancellation(context);
    return handle([&cancellation] { return cancellation.Check(); });
  });

  const bool our_fault = absl::IsInternal(status) || absl::IsDataLoss(status);
  const auto level = our_fault ? spdlog::level::err : spdlog::level::debug;
  if (spdlog::should_log(level)) {
    const std::chrono::duration<double, std::milli> took = SteadyClock::now() - start;
    spdlog::log(level, "{} took {:.2f} ms: {}", method, took.count(),
                absl::Utf8SafeCHexEscape(status.ToString()));
  }
  return {static_cast<grpc::StatusCode>(status.code()),
          FitForTrailer(std::string(status.message()))};
}

absl::Status Calls::CheckReplySize(size_t bytes) {
  if (bytes <= kMostMessageBytes) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the reply would be %d bytes, and at most %d can be sent; ask for less at a time", bytes,
      kMostMessageBytes));
}

}  // namespace leadline::server
