// Declares a command and its arguments. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/cli/commands.h"
#include "clients/cli/connection.h"

namespace leadline::cli {

// What a command returns when a campaign has nothing more to suggest.
absl::Status NothingLeft(const std::string& why);

// Arguments are spelled as CLI11 spells them: "name" is positional, and "-n,--count" is a flag.
// Each is returned as a reference that holds the user's value by the time the action runs, and
// lives as long as the application.
class Command {
 public:
  using Action = std::function<absl::Status(Connection&)>;

  explicit Command(CLI::App& app) : app_(&app) {}

  // A command under this one. `example` is what follows "leadline".
  Command Add(const std::string& name, const std::string& help, const std::string& example);

  const std::string& Required(const std::string& name, const std::string& help);
  const int& RequiredInteger(const std::string& name, const std::string& help);
  const std::optional<std::string>& Text(const std::string& name, const std::string& help);
  const std::optional<int>& Integer(const std::string& name, const std::string& help, int least);
  const std::optional<double>& Number(const std::string& name, const std::string& help);
  const bool& Switch(const std::string& name, const std::string& help);
  // A flag that may be repeated, or all the remaining positional arguments.
  const std::vector<std::string>& List(const std::string& name, const std::string& help);

  // A flag that may be followed by true or false, and alone is "true". Empty if it is not given.
  const std::vector<std::string>& Truth(const std::string& name, const std::string& help);

  // Runs unless a command under this one was given. Without an action, one of those is required.
  void Run(Action action);

 private:
  CLI::App* app_;
};

void AddCampaignCommands(Command& leadline);
void AddTrialCommands(Command& campaign);
void AddFindingCommands(Command& campaign);
void AddAlgorithmsCommand(Command& leadline);
void AddFitCommand(Command& leadline);
void AddGramCommand(Command& leadline);
void AddMinimizeCommand(Command& leadline);
void AddValidationCommands(Command& leadline);
void AddStudyCommands(Command& leadline);
void AddJobCommands(Command& leadline);
void AddModelCommands(Command& leadline);
void AddDatasetCommands(Command& leadline);

}  // namespace leadline::cli
