#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "server/runtime/gate.h"

namespace leadline::server {

// With the callers that the server lets in at once, this keeps the threads inside core/ under 90.
// OpenBLAS can crash beyond 128.
inline constexpr int kMostThreads = 32;

// The processors and the memory that the server's work shares.
class Machine {
 public:
  using Work = absl::FunctionRef<absl::Status()>;

  Machine(int threads, int64_t memory_bytes) : threads_(threads), memory_(memory_bytes) {}

  // Runs work that an instrument is waiting for, on the calling thread.
  absl::Status RunUrgent(Work work) const;
  // Runs long work at a low priority, and waits for it. The priority cannot be raised again, so
  // the work gets a thread of its own, and should take no lock that urgent work needs.
  absl::Status RunLong(Work work);
  // Runs the decoding of so many bytes: as urgent if they are few, and otherwise as long work.
  absl::Status RunDecoding(int64_t bytes, Work work);

  // Refuses `what` if it could never have this much memory.
  [[nodiscard]] absl::Status CheckMemory(const std::string& what, int64_t bytes) const;
  // Checks, and then waits until that much of the budget is free. Small amounts never wait.
  absl::StatusOr<Gate::Pass> Reserve(const std::string& what, int64_t bytes,
                                     const Cancelled& cancelled);

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] int64_t memory_bytes() const { return memory_.capacity(); }

 private:
  friend class Intake;

  const int threads_;
  Gate memory_;
  Gate large_intakes_{4};
  std::atomic<int> long_running_ = 0;
};

// Keeps count of a stream that is being gathered in memory. Only a few large ones go on at once.
class Intake {
 public:
  Intake(Machine& machine, std::string what) : machine_(machine), what_(std::move(what)) {}

  // Fails once the stream is too large to use.
  absl::Status Add(size_t bytes, const Cancelled& cancelled);
  // Waits for the memory in which to decode it.
  absl::StatusOr<Gate::Pass> ReserveToDecode(const Cancelled& cancelled);

  [[nodiscard]] int64_t bytes() const { return bytes_; }
  // The most that Add will take.
  [[nodiscard]] int64_t most_bytes() const;

 private:
  Machine& machine_;
  std::string what_;
  int64_t bytes_ = 0;
  Gate::Pass turn_;
};

}  // namespace leadline::server
