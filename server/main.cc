#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "clients/cli/commands.h"
#include "server/runtime/machine.h"
#include "server/serve.h"

namespace {

using leadline::server::Settings;

constexpr int kUsageError = 2;

void AddServe(CLI::App& app, Settings& settings) {
  CLI::App& serve = *app.add_subcommand("serve", "Run the server");
  serve.add_option("--data-dir", settings.data_dir, "Where everything is stored")
      ->capture_default_str();
  serve.add_option("--listen", settings.listen, "HOST:PORT; port 0 picks a free one")
      ->capture_default_str();
  serve.add_option("--http", settings.http,
                   "HOST:PORT for the dashboard and JSON, or off [127.0.0.1:50080]");
  serve.add_option("--http-name", settings.http_names,
                   "A host name by which HTTP may reach this machine");
  serve.add_flag("--allow-remote-without-auth", settings.allow_remote_without_auth,
                 "Listen beyond this machine, where anyone can read and change everything");
  serve.add_option("--threads", settings.threads, "Threads for computing [one per processor]")
      ->check(CLI::Range(1, leadline::server::kMostThreads));
  const auto add_size = [&](const char* flag, int64_t& bytes, const char* help) {
    serve.add_option(flag, bytes, help)
        ->check(CLI::Range(int64_t{1} << 20U, int64_t{1} << 50U).description(""))
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->type_name("SIZE");
  };
  add_size("--memory", settings.memory_bytes,
           "Memory for fits, uploads and large predictions, such as 4GB [half the machine's]");
  add_size("--model-cache", settings.model_cache_bytes, "Memory for loaded models [512MB]");
  add_size("--campaign-cache", settings.campaign_cache_bytes,
           "Memory for loaded campaigns [256MB]");
  serve.add_option("--log-level", settings.log_level, "debug logs every call")
      ->check(CLI::IsMember({"debug", "info", "warn", "error", "off"}))
      ->capture_default_str();
  serve.callback([&settings] {
    if (const absl::Status status = leadline::server::Serve(settings); !status.ok()) {
      std::cerr << "leadline: " << status.message() << '\n';
      throw CLI::RuntimeError(EXIT_FAILURE);
    }
  });
}

int Run(int argc, char** argv) {
  CLI::App app("Leadline chooses a lab's next experiment, and fits and serves models.", "leadline");
  app.set_version_flag("--version", "leadline " LEADLINE_VERSION);
  app.require_subcommand(1);
  Settings settings;
  AddServe(app, settings);
  leadline::cli::AddCommands(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == EXIT_SUCCESS ? EXIT_SUCCESS : kUsageError;
  }
  return EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "leadline: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
