#pragma once

#include "absl/status/status.h"
#include "server/settings.h"

namespace leadline::server {

// Runs a server until SIGINT or SIGTERM. Call it before the process has started any thread.
absl::Status Serve(const Settings& settings);

}  // namespace leadline::server
