// leadline fit ALGORITHM. The algorithms and their flags come from the descriptors; see job.proto.
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/job_commands.h"
#include "clients/cli/output.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/text_format.h"
#include "leadline/v1/job.pb.h"
#include "leadline/v1/option.pb.h"

namespace leadline::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

// Each option, with the values that the user gave it.
using OptionFlags = std::vector<std::pair<const FieldDescriptor*, const std::vector<std::string>*>>;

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

std::string FlagName(const FieldDescriptor& option) {
  return "--" + absl::StrReplaceAll(option.name(), {{"_", "-"}});
}

std::string FlagHelp(const FieldDescriptor& option) {
  const v1::OptionRule& rule = option.options().GetExtension(v1::rule);
  std::string help = rule.help();
  if (!rule.choices().empty()) {
    help += " One of: " + absl::StrJoin(rule.choices(), ", ") + ".";
  }
  return rule.default_value().empty() ? help : help + " Default: " + rule.default_value();
}

absl::Status SetOption(const FieldDescriptor& option, const std::vector<std::string>& texts,
                       Message& options) {
  if (texts.size() > 1 && !option.is_repeated()) {
    return InvalidArgument("%s is given %d times; give it once", FlagName(option), texts.size());
  }
  for (const std::string& text : texts) {
    if (option.type() != FieldDescriptor::TYPE_STRING) {
      if (!google::protobuf::TextFormat::ParseFieldValueFromString(text, &option, &options)) {
        return InvalidArgument("%s: %s is not of type %s", FlagName(option), Quoted(text),
                               option.type_name());
      }
    } else if (option.is_repeated()) {
      options.GetReflection()->AddString(&options, &option, text);
    } else {
      options.GetReflection()->SetString(&options, &option, text);
    }
  }
  return absl::OkStatus();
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
  OptionFlags flags;
  for (int i = 0; i < algorithm->message_type()->field_count(); ++i) {
    const FieldDescriptor* option = algorithm->message_type()->field(i);
    flags.emplace_back(option, &command.List(FlagName(*option), FlagHelp(*option)));
  }
  const DataFlags data(command);
  command.Run([&, method, algorithm, service, flags, data](Connection& server) -> absl::Status {
    auto* factory = google::protobuf::MessageFactory::generated_factory();
    const std::unique_ptr<Message> request(factory->GetPrototype(method->input_type())->New());
    const auto* fields = request->GetReflection();
    Message& options = *fields->MutableMessage(request.get(), algorithm);
    for (const auto& [option, texts] : flags) {
      RETURN_IF_ERROR(SetOption(*option, *texts, options));
    }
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
