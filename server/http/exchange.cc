#include "server/http/exchange.h"

#include <array>

#include "core/data/json.h"

namespace leadline::server {

HttpReply ErrorReply(const absl::Status& status) {
  // By canonical code, as google/rpc/code.proto maps them.
  constexpr std::array<unsigned, 17> kCodes = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                               400, 409, 400, 501, 500, 503, 500, 401};
  return {.code = kCodes[static_cast<size_t>(status.code())], .body = ErrorJson(status)};
}

}  // namespace leadline::server
