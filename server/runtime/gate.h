#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace leadline::server {

// Whether the caller has given up. May be empty, and may be called from several threads.
using Cancelled = std::function<bool()>;

// Shares out a fixed amount, of threads or of bytes, first come first served.
class Gate {
  struct Leave {
    int64_t amount;
    void operator()(Gate* gate) const;
  };

 public:
  // Gives its share back when it is destroyed.
  using Pass = std::unique_ptr<Gate, Leave>;

  explicit Gate(int64_t capacity) : capacity_(capacity), free_(capacity) {}

  // Waits its turn, unless cancelled. More than the capacity is taken to mean all of it.
  absl::StatusOr<Pass> Enter(const Cancelled& cancelled, int64_t amount = 1);
  // Null, at once, if there is no room.
  Pass TryEnter(int64_t amount = 1);

  [[nodiscard]] int64_t capacity() const { return capacity_; }

 private:
  void WakeFirst();

  const int64_t capacity_;
  std::mutex mutex_;
  int64_t free_;
  std::list<std::condition_variable> waiting_;
};

}  // namespace leadline::server
