#pragma once

#include <memory>

#include "server/rpc/address.h"

namespace leadline::server {

struct Backend;

// A gRPC server with every service, health and reflection. Destroying it stops it gracefully: new
// calls are refused, jobs are put back for the next start, and other calls get a while to finish.
class Listener {
 public:
  virtual ~Listener() = default;
  [[nodiscard]] virtual int port() const = 0;
};

// Takes up the jobs that an earlier server left, and then listens.
absl::StatusOr<std::unique_ptr<Listener>> Listen(const Address& address, Backend& backend);

}  // namespace leadline::server
