#include "clients/cli/commands.h"

namespace leadline::cli {

void AddCommands(CLI::App& /*app*/) {}

}  // namespace leadline::cli
