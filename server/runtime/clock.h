#pragma once

#include <chrono>
#include <functional>

namespace leadline::server {

// Seconds since 1970, UTC. Tests supply their own.
using Clock = std::function<double()>;

inline double SystemTime() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace leadline::server
