#include "server/runtime/machine.h"

#include <thread>

#include "absl/cleanup/cleanup.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "server/runtime/exceptions.h"

namespace leadline::server {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20U;
constexpr int64_t kMostIntakeBytes = 1024 * kMebibyte;
constexpr int64_t kTooSmallToCount = 16 * kMebibyte;
// The bytes as sent, and what they decode to, which is up to about three times as large.
constexpr int64_t kCopiesToDecode = 4;

}  // namespace

absl::Status Machine::RunUrgent(Work work) const {
  // Beside long work, a piece handed to a low-priority helper could wait long for a processor.
  if (long_running_ == 0) {
    return work();
  }
  absl::Status status;
  WithThreads(1, [&] { status = work(); });
  return status;
}

absl::Status Machine::RunLong(Work work) {
  ++long_running_;
  const absl::Cleanup done = [this] { --long_running_; };
  absl::Status status;
  std::thread([&] {
    status = CatchExceptions([&] {
      absl::Status result;
      InBackground(threads_, [&] { result = work(); });
      return result;
    });
  }).join();
  return status;
}

absl::Status Machine::RunDecoding(int64_t bytes, Work work) {
  return bytes <= kMebibyte ? RunUrgent(work) : RunLong(work);
}

absl::Status Machine::CheckMemory(const std::string& what, int64_t bytes) const {
  if (bytes >= 0 && bytes <= memory_.capacity()) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrFormat("%s needs about %d MiB, and the server's budget is %d MiB; use fewer rows, "
                      "or start the server with a larger --memory",
                      what, bytes / kMebibyte + 1, memory_.capacity() / kMebibyte));
}

absl::StatusOr<Gate::Pass> Machine::Reserve(const std::string& what, int64_t bytes,
                                            const Cancelled& cancelled) {
  RETURN_IF_ERROR(CheckMemory(what, bytes));
  if (bytes <= kTooSmallToCount) {
    return Gate::Pass();
  }
  return memory_.Enter(cancelled, bytes);
}

absl::Status Intake::Add(size_t bytes, const Cancelled& cancelled) {
  bytes_ += static_cast<int64_t>(bytes);
  if (bytes_ > kMostIntakeBytes) {
    return absl::ResourceExhaustedError(what_ + " is larger than 1 GiB, which is the limit");
  }
  if (bytes_ > kTooSmallToCount && !turn_) {
    ASSIGN_OR_RETURN(turn_, machine_.large_intakes_.Enter(cancelled));
  }
  return machine_.CheckMemory(what_, kCopiesToDecode * bytes_);
}

int64_t Intake::most_bytes() const {
  return std::min(kMostIntakeBytes, machine_.memory_bytes() / kCopiesToDecode);
}

absl::StatusOr<Gate::Pass> Intake::ReserveToDecode(const Cancelled& cancelled) {
  return machine_.Reserve(what_, kCopiesToDecode * bytes_, cancelled);
}

}  // namespace leadline::server
