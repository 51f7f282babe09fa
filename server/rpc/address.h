#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace leadline::server {

struct Address {
  // A numeric address, in brackets if it is IPv6, or "localhost".
  std::string host;
  int port = 0;
  bool loopback = false;
};

// Reads the value of that flag. An address that other machines can reach is refused unless
// `allow_remote`.
absl::StatusOr<Address> ParseAddress(const char* flag, const std::string& text, bool allow_remote);

}  // namespace leadline::server
