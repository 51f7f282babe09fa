#include "server/http/origin.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "server/rpc/address.h"

namespace leadline::server {
namespace {

std::string Lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

std::string WithoutPort(const std::string& host) {
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

}  // namespace

absl::Status CheckOrigin(const HttpRequest& request, const std::vector<std::string>& names) {
  const std::string host = Lower(request.host);
  const std::string name = WithoutPort(host);
  // A browser always sends one; some controllers that speak HTTP/1.0 do not.
  const bool known = host.empty() || ParseAddress("Host", name + ":0", true).ok() ||
                     std::ranges::count(names, name, Lower) > 0;
  if (!known) {
    return absl::PermissionDeniedError(absl::StrFormat(
        "Host %s is not a name that this server answers to; use its numeric address, or start it "
        "with that name as --http-name",
        Quoted(name)));
  }
  // A proxy may have taken off the TLS.
  if (const std::string origin = Lower(request.origin);
      !origin.empty() && origin != "http://" + host && origin != "https://" + host) {
    return absl::PermissionDeniedError(absl::StrFormat(
        "Origin %s is another site, whose pages may not call this server", Quoted(origin)));
  }
  const std::string type = Lower(request.content_type.substr(0, request.content_type.find(';')));
  if (request.method == "POST" && absl::StripAsciiWhitespace(type) != "application/json") {
    return InvalidArgument("Content-Type is %s; send JSON, as application/json", Quoted(type));
  }
  return absl::OkStatus();
}

}  // namespace leadline::server
