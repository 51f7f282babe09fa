#pragma once

#include <string>

#include "clients/cli/connection.h"

namespace leadline::cli {

enum class OnInterrupt { kLeaveRunning, kCancel };

// Shows a job's progress on a terminal until it ends, then prints its result or returns its error.
absl::Status AwaitJob(Connection& server, const std::string& id, OnInterrupt on_interrupt);

}  // namespace leadline::cli
