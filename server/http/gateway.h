// RPCs as JSON. Each is found in the descriptors and sent on to the gRPC server, within this
// process, so it meets the same handler and the same checks.
#pragma once

#include <memory>
#include <string>

#include "server/http/exchange.h"
#include "server/runtime/gate.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace leadline::server {

// `path` is /leadline.v1.Service/Method. An upload is served too, as a stream of one message.
HttpReply CallByJson(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
                     const std::string& body, const Cancelled& cancelled);

}  // namespace leadline::server
