#include "server/runtime/gate.h"

#include <algorithm>
#include <chrono>

namespace leadline::server {

void Gate::Leave::operator()(Gate* gate) const {
  const std::lock_guard lock(gate->mutex_);
  gate->free_ += amount;
  gate->WakeFirst();
}

absl::StatusOr<Gate::Pass> Gate::Enter(const Cancelled& cancelled, int64_t amount) {
  constexpr std::chrono::milliseconds kCancellationCheck(200);
  amount = std::min(amount, capacity_);
  std::unique_lock lock(mutex_);
  const auto place = waiting_.emplace(waiting_.end());
  const auto my_turn = [&] { return place == waiting_.begin() && amount <= free_; };
  bool gave_up = false;
  while (!gave_up && !place->wait_for(lock, kCancellationCheck, my_turn)) {
    lock.unlock();
    gave_up = cancelled && cancelled();
    lock.lock();
  }
  waiting_.erase(place);
  WakeFirst();
  if (gave_up) {
    return absl::CancelledError("the call was cancelled while it waited its turn");
  }
  free_ -= amount;
  return Pass(this, Leave{amount});
}

Gate::Pass Gate::TryEnter(int64_t amount) {
  const std::lock_guard lock(mutex_);
  if (amount > free_) {
    return nullptr;
  }
  free_ -= amount;
  return Pass(this, Leave{amount});
}

void Gate::WakeFirst() {
  if (!waiting_.empty()) {
    waiting_.front().notify_one();
  }
}

}  // namespace leadline::server
