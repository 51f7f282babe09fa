#include "server/http/http_listener.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>

#include <array>
#include <atomic>

#include "core/base/status.h"
#include "server/http/assets.h"
#include "server/http/gateway.h"
#include "server/http/origin.h"
#include "server/runtime/exceptions.h"

namespace leadline::server {
namespace {

// Each has a thread.
constexpr unsigned kMostConnections = 512;
constexpr unsigned kIdleSeconds = 60;
constexpr int64_t kMostBodyBytes = int64_t{64} << 20U;
// Bodies of more than a few results share this, so that they never crowd out a Tell.
constexpr int64_t kSmallBodyBytes = int64_t{256} << 10U;
constexpr int64_t kMostBytesInFlight = 4 * kMostBodyBytes;

// No other site may frame a page or embed a reply, and a page runs only the dashboard's own files.
constexpr std::array<std::pair<const char*, const char*>, 4> kHeaders = {{
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
}};

// A request's body as it arrives. Once it is refused, the rest is read and dropped, since a client
// that is still sending would not hear the reason.
class Body {
 public:
  Body(std::atomic<int64_t>& in_flight, absl::Status status)
      : in_flight_(in_flight), status_(std::move(status)) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() { in_flight_ -= counted_; }

  void Add(std::string_view bytes) {
    if (!status_.ok()) {
      return;
    }
    const int64_t size = text_.size() + bytes.size();
    const int64_t more = std::max<int64_t>(size - kSmallBodyBytes, 0) - counted_;
    counted_ += more;
    const int64_t all = in_flight_.fetch_add(more) + more;
    if (all > kMostBytesInFlight && more > 0) {
      status_ = absl::ResourceExhaustedError(
          "the server is reading too many large requests; try again shortly");
    } else if (size > kMostBodyBytes) {
      status_ = absl::ResourceExhaustedError(
          absl::StrFormat("the request is over %d MiB; gzip the file, or upload it by gRPC",
                          kMostBodyBytes >> 20U));
    } else {
      text_ += bytes;
      return;
    }
    in_flight_ -= std::exchange(counted_, 0);
    std::string().swap(text_);
  }

  [[nodiscard]] const absl::Status& status() const { return status_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::atomic<int64_t>& in_flight_;
  int64_t counted_ = 0;
  absl::Status status_;
  std::string text_;
};

HttpRequest RequestOf(MHD_Connection* connection, const char* method, const char* path) {
  const auto header = [&](const char* name) -> std::string_view {
    const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value == nullptr ? "" : value;
  };
  return {method, path, header("Host"), header("Origin"), header("Content-Type")};
}

bool HasHungUp(MHD_Connection* connection) {
  pollfd socket = {
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, POLLRDHUP,
      0};
  return poll(&socket, 1, 0) > 0;
}

MHD_Result Send(MHD_Connection* connection, HttpReply reply) {
  MHD_Response* response =
      MHD_create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) {
    return MHD_NO;
  }
  MHD_add_response_header(response, "Content-Type", reply.content_type.c_str());
  for (const auto& [name, value] : kHeaders) {
    MHD_add_response_header(response, name, value);
  }
  const MHD_Result queued = MHD_queue_response(connection, reply.code, response);
  MHD_destroy_response(response);
  return queued;
}

class MicroListener final : public HttpListener {
 public:
  MicroListener(std::vector<std::string> names, Listener& rpc)
      : names_(std::move(names)), channel_(rpc.InProcessChannel()) {}

  ~MicroListener() override {
    stopping_ = true;
    MHD_stop_daemon(daemon_);
  }

  absl::Status Start(const Address& address) {
    const std::string host = address.host == "localhost" ? "127.0.0.1"
                             : address.host.starts_with('[')
                                 ? address.host.substr(1, address.host.size() - 2)
                                 : address.host;
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICHOST;
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), std::to_string(address.port).c_str(), &hints, &found) == 0) {
      const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                             (found->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : MHD_NO_FLAG);
      daemon_ = MHD_start_daemon(flags, address.port, nullptr, nullptr, &OnData, this,
                                 MHD_OPTION_SOCK_ADDR, found->ai_addr,           //
                                 MHD_OPTION_CONNECTION_LIMIT, kMostConnections,  //
                                 MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,    //
                                 MHD_OPTION_NOTIFY_COMPLETED, &OnEnd, nullptr, MHD_OPTION_END);
      freeaddrinfo(found);
    }
    return daemon_ != nullptr ? absl::OkStatus()
                              : absl::UnavailableError(
                                    absl::StrFormat("cannot listen on %s:%d; if another program "
                                                    "has that port, choose another with --http",
                                                    address.host, address.port));
  }

  [[nodiscard]] int port() const override {
    return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

 private:
  // Called once the headers are in, for each part of the body, and once more at its end.
  static MHD_Result OnData(void* listener, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* data,
                           size_t* size, void** state) {
    auto& self = *static_cast<MicroListener*>(listener);
    MHD_Result result = MHD_YES;
    const absl::Status status = CatchExceptions([&] {
      const HttpRequest request = RequestOf(connection, method, path);
      if (*state == nullptr) {
        *state = new Body(self.in_flight_, CheckOrigin(request, self.names_));
      } else if (auto& body = *static_cast<Body*>(*state); *size > 0) {
        body.Add({data, std::exchange(*size, 0)});
      } else {
        result = Send(connection, self.Answer(connection, request, body));
      }
      return absl::OkStatus();
    });
    return status.ok() ? result : MHD_NO;
  }

  static void OnEnd(void* /*unused*/, MHD_Connection* /*connection*/, void** state,
                    MHD_RequestTerminationCode /*how*/) {
    delete static_cast<Body*>(*state);
  }

  HttpReply Answer(MHD_Connection* connection, const HttpRequest& request, const Body& body) {
    if (!body.status().ok()) {
      return ErrorReply(body.status());
    }
    if (request.method == "POST") {
      return CallByJson(channel_, std::string(request.path), body.text(),
                        [&] { return stopping_ || HasHungUp(connection); });
    }
    if (request.method == "GET" || request.method == "HEAD") {
      return AssetAt(request.path);
    }
    return ErrorReply(InvalidArgument("the method is %s; use POST", Quoted(request.method)));
  }

  const std::vector<std::string> names_;
  const std::shared_ptr<grpc::Channel> channel_;
  std::atomic<int64_t> in_flight_ = 0;
  std::atomic<bool> stopping_ = false;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpListener>> ListenForHttp(const Address& address,
                                                            std::vector<std::string> names,
                                                            Listener& rpc) {
  auto listener = std::make_unique<MicroListener>(std::move(names), rpc);
  RETURN_IF_ERROR(listener->Start(address));
  return listener;
}

}  // namespace leadline::server
