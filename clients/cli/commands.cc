#include "clients/cli/commands.h"

#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>
#include <memory>
#include <utility>

#include "clients/cli/command.h"
#include "clients/cli/output.h"
#include "core/data/json.h"

namespace leadline::cli {
namespace {

constexpr const char* kServerFlag = "--server";
constexpr const char* kJsonFlag = "--json";
constexpr const char* kNothingLeftMark = "leadline.cli/nothing-left";
constexpr const char* kExitCodes =
    "Exit codes: 0 done, 1 failed, 2 bad input, 3 not found, 4 conflicts with what is stored,\n"
    "5 no server, 6 over a limit, 7 nothing left to suggest, 130 cancelled.";

int ExitCode(const absl::Status& status) {
  if (status.GetPayload(kNothingLeftMark).has_value()) {
    return 7;
  }
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return 2;
    case absl::StatusCode::kNotFound:
      return 3;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kAborted:
      return 4;
    case absl::StatusCode::kUnavailable:
      return 5;
    case absl::StatusCode::kResourceExhausted:
      return 6;
    case absl::StatusCode::kCancelled:
      return 130;
    default:
      return 1;
  }
}

const CLI::Option& GlobalOption(const CLI::App* app, const char* flag) {
  while (app->get_parent() != nullptr) {
    app = app->get_parent();
  }
  return *app->get_option(flag);
}

// Prints the server's replies, a line for each, instead of what the action would.
absl::Status RunAsJson(const Command::Action& action, Connection& connection) {
  std::cout.setstate(std::ios::badbit);
  absl::Status status = action(connection);
  std::cout.clear();
  if (!status.ok() && !status.GetPayload(kNothingLeftMark).has_value()) {
    std::cout << ErrorJson(status) << '\n';
    return status;
  }
  for (const auto& reply : connection.result()) {
    ASSIGN_OR_RETURN(const std::string json, ToJson(*reply));
    std::cout << json << '\n';
  }
  return status;
}

// Adds an option whose value is kept by the option's own callback.
template <typename Given, typename Kept = Given>
std::pair<CLI::Option*, const Kept&> Keep(CLI::App& app, const std::string& name,
                                          const std::string& help) {
  const auto kept = std::make_shared<Kept>();
  const auto keep = [kept](const Given& given) { *kept = given; };
  return {app.add_option_function<Given>(name, keep, help), *kept};
}

}  // namespace

absl::Status NothingLeft(const std::string& why) {
  absl::Status status = absl::OutOfRangeError(why);
  status.SetPayload(kNothingLeftMark, {});
  return status;
}

Command Command::Add(const std::string& name, const std::string& help, const std::string& example) {
  CLI::App* added = app_->add_subcommand(name, help);
  // Falling through lets --server stand anywhere on the line.
  added->fallthrough()->require_subcommand(0, 1)->footer("Example:\n  leadline " + example);
  // Checked this late so that a misspelt command is named, rather than said to be missing.
  added->callback([added] {
    if (added->get_subcommands().empty()) {
      throw CLI::RequiredError::Subcommand(1);
    }
  });
  return Command(*added);
}

const std::string& Command::Required(const std::string& name, const std::string& help) {
  const auto [option, value] = Keep<std::string>(*app_, name, help);
  option->required();
  return value;
}

const int& Command::RequiredInteger(const std::string& name, const std::string& help) {
  const auto [option, value] = Keep<int>(*app_, name, help);
  option->required();
  return value;
}

const std::optional<std::string>& Command::Text(const std::string& name, const std::string& help) {
  return Keep<std::string, std::optional<std::string>>(*app_, name, help).second;
}

const std::optional<int>& Command::Integer(const std::string& name, const std::string& help,
                                           int least) {
  const auto [option, value] = Keep<int, std::optional<int>>(*app_, name, help);
  option->check(CLI::Range(least, std::numeric_limits<int>::max()).description(""));
  return value;
}

const std::optional<double>& Command::Number(const std::string& name, const std::string& help) {
  return Keep<double, std::optional<double>>(*app_, name, help).second;
}

const bool& Command::Switch(const std::string& name, const std::string& help) {
  const auto on = std::make_shared<bool>(false);
  app_->add_flag_callback(name, [on] { *on = true; }, help);
  return *on;
}

const std::vector<std::string>& Command::List(const std::string& name, const std::string& help) {
  const auto [option, values] = Keep<std::vector<std::string>>(*app_, name, help);
  // A flag takes one value each time, so that it cannot swallow a positional argument.
  option->allow_extra_args(option->get_positional());
  return values;
}

const std::vector<std::string>& Command::Truth(const std::string& name, const std::string& help) {
  const auto kept = std::make_shared<std::vector<std::string>>();
  const auto keep = [kept](const std::string& given) { *kept = {given.empty() ? "true" : given}; };
  app_->add_option_function<std::string>(name, keep, help)->expected(0, 1)->type_name("true|false");
  return *kept;
}

void Command::Run(Action action) {
  app_->callback([app = app_, action = std::move(action)] {
    if (!app->get_subcommands().empty()) {
      return;
    }
    const bool json = GlobalOption(app, kJsonFlag).count() > 0;
    Connection connection(GlobalOption(app, kServerFlag).as<std::string>(), json);
    absl::Status status = json ? RunAsJson(action, connection) : action(connection);
    if (!std::cout.flush()) {
      status.Update(absl::DataLossError("the output could not be written"));
    }
    if (!status.ok()) {
      Remark("leadline: " + std::string(status.message()));
      throw CLI::RuntimeError(ExitCode(status));
    }
  });
}

void AddCommands(CLI::App& app) {
  app.add_option(kServerFlag, "The server that every command but serve talks to")
      ->type_name("HOST:PORT")
      ->envname("LEADLINE_SERVER")
      ->default_str("localhost:50051");
  app.add_flag(kJsonFlag)->description("Print the server's reply, or the error, as a line of JSON");
  app.footer(kExitCodes);
  Command leadline(app);
  AddCampaignCommands(leadline);
  AddAlgorithmsCommand(leadline);
  AddFitCommand(leadline);
  AddModelCommands(leadline);
  AddMinimizeCommand(leadline);
  AddValidationCommands(leadline);
  AddStudyCommands(leadline);
  AddGramCommand(leadline);
  AddJobCommands(leadline);
  AddDatasetCommands(leadline);
}

}  // namespace leadline::cli
