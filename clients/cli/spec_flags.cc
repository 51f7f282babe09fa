#include "clients/cli/spec_flags.h"

#include "clients/cli/job_commands.h"
#include "clients/cli/output.h"

namespace leadline::cli {

SpecFlags::SpecFlags(Command& command)
    : targets_(command.List("--target", "A column to predict")),
      features_(command.List("--feature", "An input column; by default, all the others")),
      weights_(command.Text("--weights", "A column that says how much each row counts")),
      task_(command.Text("--task", "regression, classification or sequence; by default, by type")),
      start_(command.Text("--start-from", "A stored network to go on training")),
      name_(command.Text("--name", "The model gains a version; without it, it expires")),
      seed_(command.Integer("--seed", "The same seed gives the same model", 0)),
      detach_(command.Switch("--no-wait", "Print the job's id, and leave it running")),
      data_(command) {}

absl::Status SpecFlags::RunJob(Connection& server, const std::string& method,
                               google::protobuf::Message& request, v1::FitSpec& spec) const {
  spec.set_name(name_.value_or(""));
  spec.mutable_targets()->Add(targets_.begin(), targets_.end());
  spec.mutable_features()->Add(features_.begin(), features_.end());
  spec.set_weights(weights_.value_or(""));
  spec.set_task(task_.value_or(""));
  spec.set_start_from(start_.value_or(""));
  spec.set_seed(seed_.value_or(0));
  spec.set_wait_seconds(0);
  spec.set_request_id(NewRequestId());
  ASSIGN_OR_RETURN(const auto started,
                   data_.given()
                       ? data_.Call<v1::FitResponse>(server, method, request, *spec.mutable_data())
                       : server.Call<v1::FitResponse>(method, request));
  if (detach_) {
    Print(started.job().id());
    return absl::OkStatus();
  }
  return AwaitJob(server, started.job().id(), OnInterrupt::kCancel);
}

}  // namespace leadline::cli
