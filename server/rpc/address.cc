#include "server/rpc/address.h"

#include <arpa/inet.h>

#include <limits>

#include "absl/strings/numbers.h"
#include "core/base/status.h"

namespace leadline::server {

absl::StatusOr<Address> ParseAddress(const char* flag, const std::string& text, bool allow_remote) {
  absl::Status malformed = InvalidArgument(
      "%s %s is not HOST:PORT; give one such as 127.0.0.1:50051 or [::1]:50051, with a "
      "numeric address or localhost",
      flag, Quoted(text));
  const size_t colon = text.rfind(':');
  Address address = {.host = text.substr(0, colon)};
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &address.port) ||
      address.port < 0 || address.port > std::numeric_limits<uint16_t>::max()) {
    return malformed;
  }
  const std::string& host = address.host;
  in_addr v4{};
  in6_addr v6{};
  if (host == "localhost") {
    address.loopback = true;
  } else if (inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    address.loopback = ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  } else if (host.starts_with('[') && host.ends_with(']') &&
             inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6) == 1) {
    address.loopback = IN6_IS_ADDR_LOOPBACK(&v6);
  } else {
    return malformed;
  }
  if (!address.loopback && !allow_remote) {
    return InvalidArgument(
        "%s %s can be reached from other machines, and Leadline has no authentication or "
        "encryption; use 127.0.0.1 with an SSH tunnel, or add --allow-remote-without-auth",
        flag, Quoted(text));
  }
  return address;
}

}  // namespace leadline::server
