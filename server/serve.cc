#include "server/serve.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <iostream>

#include "core/base/status.h"
#include "core/base/thread_limit.h"
#include "core/numeric/blas.h"
#include "server/backend.h"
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
                   ParseAddress(settings.listen, settings.allow_remote_without_auth));
  ASSIGN_OR_RETURN(const std::string kernel, InitializeBlas());
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenSqliteStore(settings.data_dir));
  Backend backend(*store, settings, SystemTime);
  LimitThreads(backend.machine.threads());
  ASSIGN_OR_RETURN(const std::unique_ptr<Listener> listener, Listen(address, backend));
  spdlog::info("Leadline {}: data in {}, {} threads, BLAS kernel {}", LEADLINE_VERSION,
               std::filesystem::absolute(settings.data_dir).string(), backend.machine.threads(),
               kernel);
  if (!address.loopback) {
    spdlog::warn("anyone who can reach {} can read and change everything", settings.listen);
  }
  std::cout << "listening on " << address.host << ':' << listener->port() << '\n' << std::flush;

  do {
    if (const absl::Status status = store->Sweep(SystemTime()); !status.ok()) {
      spdlog::error("could not erase expired data: {}", std::string(status.message()));
    }
  } while (sigtimedwait(&stop_signals, nullptr, &kSweepInterval) < 0);
  spdlog::info("stopping");
  return absl::OkStatus();
}

}  // namespace leadline::server
