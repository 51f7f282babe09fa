// leadline split, and leadline cross-validate
#include "clients/cli/validation_commands.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "clients/cli/assignment.h"
#include "clients/cli/output.h"
#include "clients/cli/spec_flags.h"
#include "leadline/v1/analysis.pb.h"

namespace leadline::cli {
namespace {

class SplitByFlags {
 public:
  explicit SplitByFlags(Command& command)
      : stratify_(command.Text("--stratify", "A column of whose values every part gets its share")),
        group_(command.Text("--group", "A column whose equal values stay together")),
        time_(command.Text("--time", "A column by which later rows are held out")) {}

  [[nodiscard]] v1::SplitBy Read() const {
    v1::SplitBy by;
    by.set_stratify(stratify_.value_or(""));
    by.set_group(group_.value_or(""));
    by.set_time(time_.value_or(""));
    return by;
  }

 private:
  const std::optional<std::string>& stratify_;
  const std::optional<std::string>& group_;
  const std::optional<std::string>& time_;
};

// "ALGORITHM OPTION=VALUE ...". A value may hold spaces, and within brackets an "=" too.
absl::StatusOr<v1::Candidate> ParseCandidate(const std::string& text) {
  std::vector<std::string> parts;
  int depth = 0;
  for (const std::string& word :
       std::vector<std::string>(absl::StrSplit(text, ' ', absl::SkipEmpty()))) {
    if (parts.size() < 2 || (depth == 0 && word.find('=') < word.find('('))) {
      parts.push_back(word);
    } else {
      parts.back() += " " + word;
    }
    depth += std::ranges::count(word, '(') - std::ranges::count(word, ')');
  }
  v1::Candidate candidate;
  candidate.set_algorithm(parts.empty() ? "" : parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) {
    ASSIGN_OR_RETURN(const Assignment option, ParseAssignment(parts[i]));
    (*candidate.mutable_options())[absl::StrReplaceAll(option.name, {{"-", "_"}})] = option.value;
  }
  return candidate;
}

absl::Status PrintParts(const v1::SplitResponse& reply, bool folds) {
  v1::Table table;
  v1::Column& column = ColumnNamed(table, folds ? "fold" : "part");
  if (folds) {
    column.mutable_numbers()->Add(reply.parts().begin(), reply.parts().end());
  } else {
    for (const char* part : {"train", "validation", "test"}) {
      column.add_texts(part);
    }
    *column.mutable_codes() = reply.parts();
  }
  Warn(reply.warnings());
  return PrintCsv({&table});
}

void AddSplit(Command& leadline) {
  Command command = leadline.Add("split", "The part or fold of each row of a file, as CSV",
                                 "split concrete.csv --stratify strength > parts.csv");
  const auto& folds = command.Integer("--folds", "Make so many folds, not three parts", 2);
  const auto& validation = command.Number("--validation", "Its share of the rows. Default: 0.15");
  const auto& test = command.Number("--test", "Its share of the rows. Default: 0.15");
  const auto& seed = command.Integer("--seed", "The same seed gives the same split", 0);
  const SplitByFlags by(command);
  command.Run([&, by, data = DataFlags(command)](Connection& server) -> absl::Status {
    v1::SplitRequest request;
    *request.mutable_by() = by.Read();
    request.set_folds(folds.value_or(0));
    request.set_seed(seed.value_or(0));
    if (validation) {
      request.set_validation(*validation);
    }
    if (test) {
      request.set_test(*test);
    }
    ASSIGN_OR_RETURN(const auto reply,
                     data.Call<v1::SplitResponse>(server, "AnalysisService/Split", request,
                                                  *request.mutable_data()));
    return PrintParts(reply, folds.has_value());
  });
}

void AddCrossValidate(Command& leadline) {
  Command command = leadline.Add(
      "cross-validate", "Compare models on the same folds; with --name, store the winner",
      "cross-validate concrete.csv --target strength -c gp -c 'ridge degree=2' --name concrete");
  const auto& candidates = command.List("-c,--candidate", "'ALGORITHM OPTION=VALUE ...'");
  const auto& folds = command.Integer("--folds", "How many. Default: 5", 2);
  const auto& metric = command.Text("--metric", "What picks the winner");
  const auto& refit = command.Switch("--refit", "Fit the winner to all the rows, even unnamed");
  const SplitByFlags by(command);
  command.Run([&, by, spec = SpecFlags(command)](Connection& server) -> absl::Status {
    v1::CrossValidateRequest request;
    for (const std::string& text : candidates) {
      ASSIGN_OR_RETURN(*request.add_candidates(), ParseCandidate(text));
    }
    request.set_folds(folds.value_or(0));
    request.set_metric(metric.value_or(""));
    request.set_refit(refit);
    *request.mutable_by() = by.Read();
    return spec.RunJob(server, "AnalysisService/CrossValidate", request, *request.mutable_spec());
  });
}

}  // namespace

absl::Status PrintComparison(Connection& server, const std::string& job_id) {
  v1::GetComparisonRequest request;
  request.set_job_id(job_id);
  ASSIGN_OR_RETURN(const auto found,
                   server.Call<v1::Comparison>("AnalysisService/GetComparison", request));
  Warn(found.warnings());
  const v1::Column& names = found.candidates().columns(0);
  Remark(
      absl::StrFormat("best by %s: %s", found.metric(), names.texts(names.codes(found.winner()))));
  return PrintCsv({&found.candidates()});
}

void AddValidationCommands(Command& leadline) {
  AddSplit(leadline);
  AddCrossValidate(leadline);
}

}  // namespace leadline::cli
