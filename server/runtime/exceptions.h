#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace leadline::server {

// Runs `work`, and turns any exception into a status, so that none ends the process.
absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work);

}  // namespace leadline::server
