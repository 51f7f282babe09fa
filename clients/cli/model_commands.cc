// leadline predict, leadline sample, and leadline models [show | alias | export | import | delete]
#include "clients/cli/model_commands.h"

#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/files.h"
#include "clients/cli/output.h"

namespace leadline::cli {
namespace {

constexpr const char* kReferenceHelp = "NAME for the latest version, NAME@3 or NAME@ALIAS";

std::string Reference(const v1::ModelVersion& model) {
  return absl::StrFormat("%s@%d", model.name(), model.version());
}

// Streams the reply to a Predict or Sample request, and prints the tables that `table_of` picks.
template <typename Reply, typename Request>
absl::Status PrintAnswer(Connection& server, const std::string& method, Request& request,
                         const DataFlags& data, const v1::Table& (Reply::*table_of)() const) {
  return data.With(server, *request.mutable_data(), [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Reply> replies, server.Download<Reply>(method, request));
    std::vector<const v1::Table*> runs;
    std::set<std::string> warnings;
    for (const Reply& reply : replies) {
      runs.push_back(&(reply.*table_of)());
      warnings.insert(reply.warnings().begin(), reply.warnings().end());
    }
    for (const std::string& warning : warnings) {
      Remark("warning: " + warning);
    }
    return PrintCsv(runs);
  });
}

void AddPredict(Command& leadline) {
  Command command = leadline.Add("predict", "A model's predictions for each row of a file, as CSV",
                                 "predict concrete new.csv > predictions.csv");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& outputs = command.List("--output", "One of those that `models show` lists");
  command.Run([&, data = DataFlags(command)](Connection& server) {
    v1::PredictRequest request;
    request.set_model(model);
    request.mutable_outputs()->Add(outputs.begin(), outputs.end());
    return PrintAnswer(server, "ModelService/PredictStream", request, data,
                       &v1::PredictResponse::outputs);
  });
}

void AddSample(Command& leadline) {
  Command command = leadline.Add("sample", "Joint draws at a file's rows, a column to a draw",
                                 "sample concrete new.csv -n 100");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& count = command.Integer("-n,--count", "How many draws", 1);
  const auto& seed = command.Integer("--seed", "The same seed gives the same draws", 0);
  const auto& noisy = command.Switch("--noisy", "Draw readings, with their measurement noise");
  command.Run([&, data = DataFlags(command)](Connection& server) {
    v1::SampleRequest request;
    request.set_model(model);
    request.set_count(count.value_or(1));
    request.set_seed(seed.value_or(0));
    request.set_noisy(noisy);
    return PrintAnswer(server, "ModelService/SampleStream", request, data,
                       &v1::SampleResponse::samples);
  });
}

void AddList(Command& models) {
  const auto& name = models.Text("--versions", "List every version of this model");
  models.Run([&](Connection& server) -> absl::Status {
    v1::ListModelsRequest request;
    request.set_name(name.value_or(""));
    ASSIGN_OR_RETURN(const auto all,
                     server.List<v1::ListModelsResponse>("ModelService/List", request));
    std::vector<std::vector<std::string>> rows = {
        {"model", "algorithm", "rows", "created", "aliases"}};
    for (const v1::ModelVersion& model : all.models()) {
      rows.push_back({Reference(model), model.algorithm(), std::to_string(model.rows()),
                      TimeText(model.created_at()), absl::StrJoin(model.aliases(), ", ")});
    }
    PrintAligned(rows);
    return absl::OkStatus();
  });
}

void AddShow(Command& models) {
  Command command =
      models.Add("show", "All that is recorded of a model, as JSON", "models show concrete@2");
  const auto& model = command.Required("model", kReferenceHelp);
  command.Run([&](Connection& server) -> absl::Status {
    v1::GetModelRequest request;
    request.set_model(model);
    ASSIGN_OR_RETURN(const auto found, server.Call<v1::ModelVersion>("ModelService/Get", request));
    return PrintJson(found);
  });
}

void AddAlias(Command& models) {
  Command command =
      models.Add("alias", "Give a version another name", "models alias concrete@2 production");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& alias = command.Required("alias", "What NAME@ALIAS will mean");
  const auto& remove = command.Switch("--remove", "Remove the alias instead");
  command.Run([&](Connection& server) {
    v1::SetAliasRequest request;
    request.set_model(model);
    request.set_alias(alias);
    request.set_remove(remove);
    return server.Call<v1::ModelResponse>("ModelService/SetAlias", request).status();
  });
}

void AddExport(Command& models) {
  Command command =
      models.Add("export", "Write a model to a file", "models export concrete concrete.model");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& path = command.Required("file", "Where to write it");
  command.Run([&](Connection& server) -> absl::Status {
    v1::ExportModelRequest request;
    request.set_model(model);
    ASSIGN_OR_RETURN(const auto chunks,
                     server.Download<v1::ExportModelResponse>("ModelService/Export", request));
    std::string content;
    for (const v1::ExportModelResponse& chunk : chunks) {
      content += chunk.content();
    }
    return WriteFile(path, content);
  });
}

void AddImport(Command& models) {
  Command command = models.Add("import", "Read an exported model as a new version",
                               "models import concrete.model --name copy");
  const auto& path = command.Required("file", "From `models export`");
  const auto& name = command.Text("--name", "By default, the name in the file");
  command.Run([&](Connection& server) -> absl::Status {
    v1::ImportModelRequest request;
    request.set_name(name.value_or(""));
    ASSIGN_OR_RETURN(const std::string content, ReadFile(path));
    ASSIGN_OR_RETURN(const auto reply, UploadContent<v1::ModelResponse>(
                                           server, "ModelService/Import", request, content));
    PrintModel(reply.model());
    return absl::OkStatus();
  });
}

void AddDelete(Command& models) {
  Command command = models.Add("delete", "Delete a version or a model", "models delete concrete@1");
  const auto& model = command.Required("model", "NAME@3, or NAME for all its versions");
  command.Run([&](Connection& server) -> absl::Status {
    v1::DeleteModelRequest request;
    request.set_model(model);
    ASSIGN_OR_RETURN(const auto reply,
                     server.Call<v1::DeleteModelResponse>("ModelService/Delete", request));
    Print(absl::StrFormat("versions deleted: %d", reply.versions()));
    return absl::OkStatus();
  });
}

}  // namespace

void PrintModel(const v1::ModelVersion& model) {
  const v1::Report& report = model.report();
  Print(absl::StrFormat("%s: %s on %d rows", Reference(model), model.algorithm(), model.rows()));
  Print(report.summary());
  std::map<std::string, std::string> facts(report.details().begin(), report.details().end());
  for (const auto& [name, value] : report.metrics()) {
    facts[name] = absl::StrFormat("%g", value);
  }
  for (const auto& [name, text] : facts) {
    Print(absl::StrFormat("  %s: %s", name, text));
  }
  for (const std::string& warning : report.warnings()) {
    Remark("warning: " + warning);
  }
}

void AddModelCommands(Command& leadline) {
  AddPredict(leadline);
  AddSample(leadline);
  Command models =
      leadline.Add("models", "List and manage stored models", "models --versions concrete");
  AddList(models);
  AddShow(models);
  AddAlias(models);
  AddExport(models);
  AddImport(models);
  AddDelete(models);
}

}  // namespace leadline::cli
