// leadline fit ALGORITHM. The algorithms and their flags come from the descriptors; see job.proto.
#include <memory>

#include "absl/strings/str_cat.h"
#include "clients/cli/option_flags.h"
#include "clients/cli/spec_flags.h"
#include "google/protobuf/descriptor.h"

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
  const SpecFlags shared(command);
  const OptionFlags flags(command, *algorithm->message_type());
  command.Run([method, algorithm, service, flags, shared](Connection& server) -> absl::Status {
    auto* factory = google::protobuf::MessageFactory::generated_factory();
    const std::unique_ptr<Message> request(factory->GetPrototype(method->input_type())->New());
    const auto* fields = request->GetReflection();
    RETURN_IF_ERROR(flags.Fill(*fields->MutableMessage(request.get(), algorithm)));
    auto& spec = dynamic_cast<v1::FitSpec&>(
        *fields->MutableMessage(request.get(), method->input_type()->FindFieldByName("spec")));
    return shared.RunJob(server, service + "/Fit", *request, spec);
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
