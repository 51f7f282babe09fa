// An HTTP request and its reply, apart from the library that carries them.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace leadline::server {

// A header that was not sent is empty.
struct HttpRequest {
  std::string_view method;
  std::string_view path;
  std::string_view host;
  std::string_view origin;
  std::string_view content_type;
};

struct HttpReply {
  unsigned code = 200;
  std::string content_type = "application/json";
  std::string body{};
};

// The canonical code's name and the message, as JSON, under the usual HTTP code for it.
HttpReply ErrorReply(const absl::Status& status);

}  // namespace leadline::server
