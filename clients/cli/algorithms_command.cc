// leadline algorithms
#include "absl/strings/str_join.h"
#include "clients/cli/command.h"
#include "clients/cli/output.h"
#include "leadline/v1/catalog.pb.h"

namespace leadline::cli {
namespace {

std::string TasksOf(const v1::AlgorithmInfo& algorithm) {
  std::vector<std::string> tasks;
  if (algorithm.regression()) {
    tasks.emplace_back("regression");
  }
  if (algorithm.classification()) {
    tasks.emplace_back("classification");
  }
  if (tasks.empty() || algorithm.optional_target()) {
    tasks.emplace_back("no target");
  }
  return absl::StrJoin(tasks, ", ");
}

}  // namespace

void AddAlgorithmsCommand(Command& leadline) {
  Command command = leadline.Add("algorithms", "What the server can fit", "algorithms");
  command.Run([](Connection& server) -> absl::Status {
    v1::ListAlgorithmsRequest request;
    ASSIGN_OR_RETURN(const auto all,
                     server.Call<v1::ListAlgorithmsResponse>("CatalogService/List", request));
    std::vector<std::vector<std::string>> rows = {{"algorithm", "service", "tasks"}};
    for (const v1::AlgorithmInfo& algorithm : all.algorithms()) {
      rows.push_back({algorithm.name(), algorithm.service(), TasksOf(algorithm)});
    }
    PrintAligned(rows);
    return absl::OkStatus();
  });
}

}  // namespace leadline::cli
