#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/rpc/listener.h"

namespace leadline::server {

// Serves the dashboard, and the RPCs of `rpc` as JSON. Destroying it cancels the calls in progress.
class HttpListener {
 public:
  virtual ~HttpListener() = default;
  [[nodiscard]] virtual int port() const = 0;
};

// `rpc` must outlive it. `names` are the host names by which it may be reached.
absl::StatusOr<std::unique_ptr<HttpListener>> ListenForHttp(const Address& address,
                                                            std::vector<std::string> names,
                                                            Listener& rpc);

}  // namespace leadline::server
