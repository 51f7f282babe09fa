// The two ends of a streaming call, without gRPC.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace leadline::server {

// Well within the 4 MiB that clients accept by default.
inline constexpr int64_t kStreamedBytes = int64_t{1} << 20U;

// Fails once the client has gone.
template <typename Message>
using Send = absl::FunctionRef<absl::Status(const Message&)>;

// False when there are no more messages, whether the stream ended or broke.
template <typename Message>
using Receive = absl::FunctionRef<bool(Message&)>;

}  // namespace leadline::server
