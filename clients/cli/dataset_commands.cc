// leadline datasets [upload | show | delete]
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "clients/cli/data_flags.h"
#include "clients/cli/output.h"

namespace leadline::cli {
namespace {

void PrintDataset(const v1::Dataset& dataset) {
  Print(absl::StrFormat("%s: %d rows", dataset.name(), dataset.rows()));
  std::vector<std::vector<std::string>> rows = {{"column", "type", "gaps"}};
  for (const v1::ColumnSchema& column : dataset.columns()) {
    const std::string type = absl::AsciiStrToLower(
        absl::StripPrefix(v1::ColumnType_Name(column.type()), "COLUMN_TYPE_"));
    rows.push_back({column.name(), type, std::to_string(column.gaps())});
  }
  PrintAligned(rows);
}

absl::Status ListDatasets(Connection& server) {
  ASSIGN_OR_RETURN(const auto all, server.List<v1::ListDatasetsResponse>(
                                       "DatasetService/List", v1::ListDatasetsRequest()));
  std::vector<std::vector<std::string>> rows = {{"name", "rows", "columns", "created", "expires"}};
  for (const v1::Dataset& dataset : all.datasets()) {
    rows.push_back({dataset.name(), std::to_string(dataset.rows()),
                    std::to_string(dataset.columns_size()), TimeText(dataset.created_at()),
                    TimeText(dataset.expires_at())});
  }
  PrintAligned(rows);
  return absl::OkStatus();
}

void AddUpload(Command& datasets) {
  Command command = datasets.Add("upload", "Send a file once, and see how it was read",
                                 "datasets upload runs.csv --name runs --gap '<LOD'");
  const auto& path = command.Required("file", "A CSV file, or - for standard input");
  const auto& name = command.Text("--name", "Without one, the dataset expires");
  command.Run([&, format = FormatFlags(command)](Connection& server) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::File file, format.Read(path));
    ASSIGN_OR_RETURN(const v1::Dataset dataset, UploadFile(server, file, name.value_or("")));
    PrintDataset(dataset);
    return absl::OkStatus();
  });
}

void AddShow(Command& datasets) {
  Command command = datasets.Add("show", "A dataset's columns", "datasets show runs");
  const auto& name = command.Required("name", "The dataset");
  command.Run([&](Connection& server) -> absl::Status {
    v1::GetDatasetRequest request;
    request.set_name(name);
    ASSIGN_OR_RETURN(const auto dataset, server.Call<v1::Dataset>("DatasetService/Get", request));
    PrintDataset(dataset);
    return absl::OkStatus();
  });
}

void AddPeek(Command& datasets) {
  Command command =
      datasets.Add("peek", "Evenly spaced rows of a dataset, as CSV", "datasets peek runs -n 5");
  const auto& name = command.Required("name", "The dataset");
  const auto& rows = command.Integer("-n,--rows", "How many; 10 by default", 1);
  command.Run([&](Connection& server) -> absl::Status {
    v1::PeekDatasetRequest request;
    request.set_name(name);
    request.set_rows(rows.value_or(0));
    ASSIGN_OR_RETURN(const auto table, server.Call<v1::Table>("DatasetService/Peek", request));
    return PrintCsv({&table});
  });
}

void AddDelete(Command& datasets) {
  Command command = datasets.Add("delete", "Delete a dataset", "datasets delete runs");
  const auto& name = command.Required("name", "The dataset");
  command.Run([&](Connection& server) { return DeleteDataset(server, name); });
}

}  // namespace

void AddDatasetCommands(Command& leadline) {
  Command datasets = leadline.Add("datasets", "List and manage uploaded tables", "datasets");
  datasets.Run(ListDatasets);
  AddUpload(datasets);
  AddShow(datasets);
  AddPeek(datasets);
  AddDelete(datasets);
}

}  // namespace leadline::cli
