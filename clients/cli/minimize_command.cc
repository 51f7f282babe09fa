// leadline minimize FORMULA NAME=VALUE...
#include "clients/cli/assignment.h"
#include "clients/cli/option_flags.h"
#include "clients/cli/output.h"
#include "leadline/v1/optimizer.pb.h"

namespace leadline::cli {
namespace {

// The last row of the trajectory, or all of them, with the formula's value and slope beside each.
v1::Table PathOf(const v1::MinimizeResponse& reply, bool whole) {
  v1::Table path;
  const auto add = [&](const std::string& name, const auto& numbers) {
    v1::Column& column = *path.add_columns();
    column.set_name(name);
    column.mutable_numbers()->Add(whole ? numbers.begin() : numbers.end() - 1, numbers.end());
  };
  for (const v1::Column& variable : reply.trajectory().columns()) {
    add(variable.name(), variable.numbers());
  }
  add("(value)", reply.values());
  add("(gradient norm)", reply.gradient_norms());
  return path;
}

}  // namespace

void AddMinimizeCommand(Command& leadline) {
  Command command = leadline.Add("minimize", "Find a local minimum of a formula, by its gradient",
                                 "minimize '(1 - x)^2 + 100 * (y - x^2)^2' x=-1.2 y=1");
  const auto& formula = command.Required("formula", "If it begins with -, put it in brackets");
  const auto& start = command.List("start", "Each variable and where it starts, as NAME=VALUE");
  const auto& trajectory = command.Switch("--trajectory", "Print the start and every iteration");
  const auto& seed = command.Integer("--seed", "Orders the terms into batches", 0);
  const OptionFlags flags(command, *v1::MinimizeOptions::descriptor());
  command.Run([&, flags](Connection& server) -> absl::Status {
    v1::MinimizeRequest request;
    request.set_formula(formula);
    request.set_seed(seed.value_or(0));
    for (const std::string& text : start) {
      ASSIGN_OR_RETURN(const Assignment given, ParseAssignment(text));
      ASSIGN_OR_RETURN(const double value, ParseNumber(given.value, given.name));
      v1::NamedValue& variable = *request.add_start();
      variable.set_name(given.name);
      variable.set_value(value);
    }
    RETURN_IF_ERROR(flags.Fill(*request.mutable_options()));
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::MinimizeResponse>("OptimizerService/Minimize", request));
    const v1::Table path = PathOf(reply, trajectory);
    RETURN_IF_ERROR(PrintCsv({&path}));
    if (!reply.converged()) {
      return absl::UnknownError(reply.summary());
    }
    Remark(reply.summary());
    return absl::OkStatus();
  });
}

}  // namespace leadline::cli
