// leadline gram FILE
#include "clients/cli/data_flags.h"
#include "clients/cli/option_flags.h"
#include "clients/cli/output.h"
#include "leadline/v1/kernel_machine.pb.h"

namespace leadline::cli {

void AddGramCommand(Command& leadline) {
  Command command = leadline.Add(
      "gram", "A kernel's values between a file's rows, or their averages by class, as CSV",
      "gram penguins.csv --target species --kernel 'polynomial(degree=3)' --averages-only");
  const auto& target = command.Text("--target", "A column of classes");
  const auto& features = command.List("--feature", "An input column; by default, all the others");
  const auto& averages = command.Switch("--averages-only", "Print each class's averages instead");
  const OptionFlags flags(command, *v1::GramOptions::descriptor());
  command.Run([&, flags, data = DataFlags(command)](Connection& server) -> absl::Status {
    v1::GramRequest request;
    request.set_target(target.value_or(""));
    request.mutable_features()->Add(features.begin(), features.end());
    request.set_averages_only(averages);
    RETURN_IF_ERROR(flags.Fill(*request.mutable_options()));
    ASSIGN_OR_RETURN(const auto reply,
                     data.Call<v1::GramResponse>(server, "KernelMachineService/Gram", request,
                                                 *request.mutable_data()));
    Warn(reply.warnings());
    Remark("kernel: " + reply.kernel());
    Remark(absl::StrFormat("overall average: %.6g", reply.overall()));
    if (target) {
      Remark(absl::StrFormat("in-class average: %.6g; alignment: %.4g", reply.in_class(),
                             reply.alignment()));
    }
    if (averages && !target) {
      return absl::OkStatus();
    }
    return PrintCsv({averages ? &reply.classes() : &reply.matrix()});
  });
}

}  // namespace leadline::cli
