// The client half of the `leadline` program: every command but `serve`.
#pragma once

namespace CLI {
class App;
}  // namespace CLI

namespace leadline::cli {

// Commands run in CLI11 callbacks. One that fails prints why, and throws CLI::RuntimeError with the
// exit code.
void AddCommands(CLI::App& app);

}  // namespace leadline::cli
