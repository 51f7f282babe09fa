#pragma once

#include <memory>

#include "server/rpc/address.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace leadline::server {

struct Backend;

// A gRPC server with every service, health and reflection. Destroying it stops it gracefully: new
// calls are refused, jobs are put back for the next start, and other calls get a while to finish.
class Listener {
 public:
  virtual ~Listener() = default;
  [[nodiscard]] virtual int port() const = 0;
  // A way to the same services that needs no socket.
  virtual std::shared_ptr<grpc::Channel> InProcessChannel() = 0;
};

// Takes up the jobs that an earlier server left, and then listens.
absl::StatusOr<std::unique_ptr<Listener>> Listen(const Address& address, Backend& backend);

}  // namespace leadline::server
