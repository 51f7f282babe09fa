#include "server/serve.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <iostream>
#include <optional>

#include "core/base/status.h"
#include "core/base/thread_limit.h"
#include "core/numeric/blas.h"
#include "server/backend.h"
#include "server/http/http_listener.h"
#include "server/rpc/address.h"
#include "server/rpc/listener.h"
#include "server/store/sqlite_store.h"

namespace leadline::server {
namespace {

// Also the least time for which a blob outlives the last record that names it.
constexpr timespec kSweepInterval = {.tv_sec = 300, .tv_nsec = 0};

// Threads inherit the mask, so the signals wait for sigtimedwait.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

absl::StatusOr<std::optional<Address>> HttpAddress(const Settings& settings) {
  if (settings.http == "off") {
    return std::nullopt;
  }
  return ParseAddress("--http", settings.http.empty() ? "127.0.0.1:50080" : settings.http,
                      settings.allow_remote_without_auth);
}

// Null if it is off. A port that nobody asked for is no reason not to start.
absl::StatusOr<std::unique_ptr<HttpListener>> StartHttp(std::optional<Address> address,
                                                        const Settings& settings, Listener& rpc) {
  if (!address) {
    return nullptr;
  }
  auto listener = ListenForHttp(*address, settings.http_names, rpc);
  if (listener.ok() || !settings.http.empty()) {
    return listener;
  }
  address->port = 0;
  return ListenForHttp(*address, settings.http_names, rpc);
}

}  // namespace

absl::Status Serve(const Settings& settings) {
  const sigset_t stop_signals = BlockStopSignals();
  // A closed log pipe or a limit on file size should fail a write, not end the server.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_color_mt("leadline"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$ %v");
  spdlog::set_level(spdlog::level::from_str(settings.log_level));

  ASSIGN_OR_RETURN(const Address address,
                   ParseAddress("--listen", settings.listen, settings.allow_remote_without_auth));
  ASSIGN_OR_RETURN(const std::optional<Address> web, HttpAddress(settings));
  ASSIGN_OR_RETURN(const std::string kernel, InitializeBlas());
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(settings.data_dir));
  Backend backend(*store, settings, SystemTime);
  LimitThreads(backend.machine.threads());
  ASSIGN_OR_RETURN(const std::unique_ptr<Listener> listener, Listen(address, backend));
  ASSIGN_OR_RETURN(const std::unique_ptr<HttpListener> http, StartHttp(web, settings, *listener));
  spdlog::info("Leadline {}: data in {}, {} threads, BLAS kernel {}", LEADLINE_VERSION,
               std::filesystem::absolute(settings.data_dir).string(), backend.machine.threads(),
               kernel);
  if (!address.loopback) {
    spdlog::warn("anyone who can reach {} can read and change everything", settings.listen);
  }
  if (web && !web->loopback) {
    spdlog::warn("anyone who can reach {} can read and change everything", settings.http);
  }
  // In one write, so that whoever has read the first line has the second.
  std::cout << absl::StrFormat("listening on %s:%d\n", address.host, listener->port()) +
                   (http ? absl::StrFormat("dashboard on http://%s:%d\n", web->host, http->port())
                         : "")
            << std::flush;

  do {
    if (const absl::Status status = store->Sweep(SystemTime()); !status.ok()) {
      spdlog::error("could not erase expired data: {}", std::string(status.message()));
    }
  } while (sigtimedwait(&stop_signals, nullptr, &kSweepInterval) < 0);
  spdlog::info("stopping");
  return absl::OkStatus();
}

}  // namespace leadline::server
