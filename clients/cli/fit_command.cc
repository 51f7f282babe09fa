// leadline fit ALGORITHM. The algorithms and their flags come from the descriptors; see job.proto.
#include <memory>

#include "absl/strings/str_cat.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/job_commands.h"
#include "clients/cli/option_flags.h"
#include "clients/cli/output.h"
#include "google/protobuf/descriptor.h"
#include "leadline/v1/job.pb.h"

namespace leadline::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

std::vector<const MethodDescriptor*> FitMethods() {
  std::vector<const MethodDescriptor*> methods;
  for (const char* name : {
#include "proto_files.inc"
       }) {
    const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(name);
    for (int i = 0; file != nullptr && i < file->service_count(); ++i) {
      if (const MethodDescriptor* fit = file->service(i)->FindMethodByName("Fit")) {
        methods.push_back(fit);
      }
    }
  }
  return methods;
}

void AddAlgorithm(Command& fit, const MethodDescriptor* method, const FieldDescriptor* algorithm) {
  const std::string word = absl::StrCat(algorithm->name());
  const std::string service(method->service()->name());
  Command command = fit.Add(word, "Fit with " + service,
                            "fit " + word + " concrete.csv --target strength --name concrete");
  const auto& targets = command.List("--target", "A column to predict");
  const auto& features = command.List("--feature", "An input column; by default, all the others");
  const auto& weights = command.Text("--weights", "A column that says how much each row counts");
  const auto& task = command.Text("--task", "regression or classification; by default, by type");
  const auto& name = command.Text("--name", "The model gains a version; without it, it expires");
  const auto& seed = command.Integer("--seed", "The same seed gives the same model", 0);
  const auto& detach = command.Switch("--no-wait", "Print the job's id, and leave it running");
  const OptionFlags flags(command, *algorithm->message_type());
  const DataFlags data(command);
  command.Run([&, method, algorithm, service, flags, data](Connection& server) -> absl::Status {
    auto* factory = google::protobuf::MessageFactory::generated_factory();
    const std::unique_ptr<Message> request(factory->GetPrototype(method->input_type())->New());
    const auto* fields = request->GetReflection();
    RETURN_IF_ERROR(flags.Fill(*fields->MutableMessage(request.get(), algorithm)));
    auto& spec = dynamic_cast<v1::FitSpec&>(
        *fields->MutableMessage(request.get(), method->input_type()->FindFieldByName("spec")));
    spec.set_name(name.value_or(""));
    spec.mutable_targets()->Add(targets.begin(), targets.end());
    spec.mutable_features()->Add(features.begin(), features.end());
    spec.set_weights(weights.value_or(""));
    spec.set_task(task.value_or(""));
    spec.set_seed(seed.value_or(0));
    spec.set_wait_seconds(0);
    spec.set_request_id(NewRequestId());
    v1::FitResponse started;
    RETURN_IF_ERROR(data.With(server, *spec.mutable_data(), [&]() -> absl::Status {
      ASSIGN_OR_RETURN(started, server.Call<v1::FitResponse>(service + "/Fit", *request));
      return absl::OkStatus();
    }));
    if (detach) {
      Print(started.job().id());
      return absl::OkStatus();
    }
    return AwaitJob(server, started.job().id(), OnInterrupt::kCancel);
  });
}

}  // namespace

void AddFitCommand(Command& leadline) {
  Command fit = leadline.Add("fit", "Fit a model to a file. Ctrl-C cancels the fit",
                             "fit gp concrete.csv --target strength --name concrete");
  for (const MethodDescriptor* method : FitMethods()) {
    const auto* algorithms = method->input_type()->FindOneofByName("algorithm");
    for (int i = 0; i < algorithms->field_count(); ++i) {
      AddAlgorithm(fit, method, algorithms->field(i));
    }
  }
}

}  // namespace leadline::cli
