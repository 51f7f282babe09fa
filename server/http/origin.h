// Keeps other sites' pages out. A browser on this machine can reach the port, so being on loopback
// is no protection from them.
#pragma once

#include <string>
#include <vector>

#include "server/http/exchange.h"

namespace leadline::server {

// Refuses a request unless:
// - its Host is a numeric address, localhost, or one of `names`, so that a name that another site
//   has pointed here (DNS rebinding) gets nothing;
// - any Origin is that same host;
// - a POST is of JSON, which no form can send, and no script without asking first.
absl::Status CheckOrigin(const HttpRequest& request, const std::vector<std::string>& names);

}  // namespace leadline::server
