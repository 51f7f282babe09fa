// leadline predict, leadline sample, and leadline models with its subcommands
#include "clients/cli/model_commands.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/files.h"
#include "clients/cli/option_flags.h"
#include "clients/cli/output.h"
#include "core/base/spelling.h"

namespace leadline::cli {
namespace {

std::vector<std::string> TableNames(const v1::Report& report) {
  std::vector<std::string> names;
  for (const auto& entry : report.tables()) {
    names.push_back(entry.first);
  }
  std::ranges::sort(names);
  return names;
}

// Spreads a column that has a value for each class over columns named after the classes.
void NameClasses(v1::PredictResponse& reply) {
  const int classes = reply.classes_size();
  v1::Table named;
  for (v1::Column& column : *reply.mutable_outputs()->mutable_columns()) {
    if (column.name() != "probabilities" || classes == 0) {
      *named.add_columns() = std::move(column);
      continue;
    }
    for (int k = 0; k < classes; ++k) {
      v1::Column& one = *named.add_columns();
      one.set_name("probability of " + reply.classes(k));
      for (int i = k; i < column.numbers_size(); i += classes) {
        one.add_numbers(column.numbers(i));
      }
    }
  }
  *reply.mutable_outputs() = std::move(named);
}

// Turns draws of class indexes into a column of classes for each draw.
void NameClasses(v1::SampleResponse& reply) {
  if (reply.classes().empty()) {
    return;
  }
  const v1::Column indexes = reply.samples().columns(0);
  const int draws = indexes.shape().empty() ? 1 : indexes.shape(0);
  reply.clear_samples();
  for (int k = 0; k < draws; ++k) {
    v1::Column& one = *reply.mutable_samples()->add_columns();
    one.set_name(absl::StrFormat("%s[%d]", indexes.name(), k));
    for (int i = k; i < indexes.numbers_size(); i += draws) {
      one.add_texts(reply.classes(static_cast<int>(indexes.numbers(i))));
    }
  }
}

// Streams the reply to a Predict or Sample request, and prints the tables that `table_of` picks.
template <typename Reply, typename Request>
absl::Status PrintAnswer(Connection& server, const std::string& method, const Request& request,
                         const v1::Table& (Reply::*table_of)() const) {
  ASSIGN_OR_RETURN(std::vector<Reply> replies, server.Download<Reply>(method, request));
  std::vector<const v1::Table*> runs;
  std::set<std::string> warnings;
  for (Reply& reply : replies) {
    NameClasses(reply);
    runs.push_back(&(reply.*table_of)());
    warnings.insert(reply.warnings().begin(), reply.warnings().end());
  }
  Warn(warnings);
  return PrintCsv(runs);
}

void AddPredict(Command& leadline) {
  Command command = leadline.Add("predict", "A model's predictions for each row of a file, as CSV",
                                 "predict concrete new.csv > predictions.csv");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& outputs = command.List("--output", "One of those that `models show` lists");
  const OptionFlags options(command, *v1::QueryOptions::descriptor());
  command.Run([&, options, data = DataFlags(command)](Connection& server) {
    v1::PredictRequest request;
    RETURN_IF_ERROR(options.Fill(*request.mutable_options()));
    request.set_model(model);
    request.mutable_outputs()->Add(outputs.begin(), outputs.end());
    return data.With(server, *request.mutable_data(), [&] {
      return PrintAnswer(server, "ModelService/PredictStream", request,
                         &v1::PredictResponse::outputs);
    });
  });
}

void AddSample(Command& leadline) {
  Command command =
      leadline.Add("sample", "Draws at a file's rows, a column to a draw; or new rows",
                   "sample concrete new.csv -n 100");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& count = command.Integer("-n,--count", "How many draws", 1);
  const auto& seed = command.Integer("--seed", "The same seed gives the same draws", 0);
  const auto& noisy = command.Switch("--noisy", "Draw readings, with their measurement noise");
  const OptionFlags options(command, *v1::QueryOptions::descriptor());
  command.Run([&, options, data = DataFlags(command)](Connection& server) {
    v1::SampleRequest request;
    RETURN_IF_ERROR(options.Fill(*request.mutable_options()));
    request.set_model(model);
    request.set_count(count.value_or(1));
    request.set_seed(seed.value_or(0));
    request.set_noisy(noisy);
    const auto draw = [&] {
      return PrintAnswer(server, "ModelService/SampleStream", request,
                         &v1::SampleResponse::samples);
    };
    return data.given() ? data.With(server, *request.mutable_data(), draw) : draw();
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

void AddTable(Command& models) {
  Command command = models.Add("table", "A table from a model's report, as CSV",
                               "models table concrete coefficients");
  const auto& model = command.Required("model", kReferenceHelp);
  const auto& name = command.Required("table", "One of those that the fit listed");
  command.Run([&](Connection& server) -> absl::Status {
    v1::GetModelRequest request;
    request.set_model(model);
    ASSIGN_OR_RETURN(const auto found, server.Call<v1::ModelVersion>("ModelService/Get", request));
    if (!found.report().tables().contains(name)) {
      return InvalidArgument("%s has no table %s%s", Reference(found), Quoted(name),
                             DidYouMean(name, TableNames(found.report())));
    }
    return PrintCsv({&found.report().tables().at(name)});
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

std::string Reference(const v1::ModelVersion& model) {
  return absl::StrFormat("%s@%d", model.name(), model.version());
}

void PrintModel(const v1::ModelVersion& model) {
  const v1::Report& report = model.report();
  Print(absl::StrFormat("%s: %s on %d rows", Reference(model), model.algorithm(), model.rows()));
  Print(report.summary());
  std::map<std::string, std::string> facts(report.details().begin(), report.details().end());
  for (const auto& [name, value] : report.metrics()) {
    facts[name] = absl::StrFormat("%g", value);
  }
  for (const auto& [name, text] : facts) {
    const std::vector<std::string> lines = absl::StrSplit(text, '\n');
    Print(absl::StrFormat("  %s: %s", name, lines.size() == 1 ? text : ""));
    for (size_t i = 0; lines.size() > 1 && i < lines.size(); ++i) {
      Print("    " + lines[i]);
    }
  }
  for (const std::string& name : TableNames(report)) {
    Print(absl::StrFormat("  see also: leadline models table %s %s", Reference(model), name));
  }
  Warn(report.warnings());
}

void AddModelCommands(Command& leadline) {
  AddPredict(leadline);
  AddSample(leadline);
  Command models =
      leadline.Add("models", "List and manage stored models", "models --versions concrete");
  AddList(models);
  AddShow(models);
  AddTable(models);
  AddAlias(models);
  AddExport(models);
  AddImport(models);
  AddDelete(models);
}

}  // namespace leadline::cli
