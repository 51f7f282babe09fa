#include "core/analysis/standings.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "core/analysis/findings.h"
#include "core/base/status.h"

namespace leadline::analysis {
namespace {

absl::Status FailureOf(const Entrant& entrant) {
  for (size_t fold = 0; fold < entrant.folds.size(); ++fold) {
    RETURN_IF_ERROR(Within(absl::StrFormat("fold %d", fold), entrant.folds[fold].status));
  }
  return absl::OkStatus();
}

std::vector<double> ScoresOf(const Entrant& entrant, size_t metric) {
  std::vector<double> scores;
  scores.reserve(entrant.folds.size());
  for (const Trial& trial : entrant.folds) {
    scores.push_back(trial.status.ok() ? trial.scores[metric].value : NAN);
  }
  return scores;
}

Summary SummaryOf(const Entrant& entrant, size_t metric) {
  return Summary::Of(FailureOf(entrant).ok() ? ScoresOf(entrant, metric) : std::vector<double>());
}

absl::StatusOr<size_t> ChooseMetric(const std::vector<Entrant>& entrants, Task task,
                                    const std::string& name) {
  const std::vector<Metric>& metrics = MetricsFor(task);
  if (!name.empty()) {
    ASSIGN_OR_RETURN(const Metric* metric, FindMetric(task, name));
    return metric - metrics.data();
  }
  for (size_t metric = 0; metric < metrics.size(); ++metric) {
    if (std::ranges::all_of(entrants, [&](const Entrant& entrant) {
          return !FailureOf(entrant).ok() || SummaryOf(entrant, metric).count > 0;
        })) {
      return metric;
    }
  }
  return InvalidArgument("candidates: they have no metric in common; compare models of one kind");
}

// Says why the entrant has no score, or one from only some of the folds.
absl::Status ShortfallOf(const Entrant& entrant, const Metric& metric, size_t index) {
  RETURN_IF_ERROR(FailureOf(entrant));
  const int folds = entrant.folds.size();
  for (const Trial& trial : entrant.folds) {
    if (std::isnan(trial.scores[index].value)) {
      return InvalidArgument("%s is undefined in %d of %d folds, as %s", metric.name,
                             folds - SummaryOf(entrant, index).count, folds,
                             trial.scores[index].undefined_because);
    }
  }
  return absl::OkStatus();
}

v1::Table CandidateTable(const std::vector<Entrant>& entrants, Task task, size_t chosen) {
  std::vector<std::string> descriptions;
  std::vector<std::string> failures;
  Column score = NumberColumn("score", {});
  Column error = NumberColumn("standard_error", {});
  for (const Entrant& entrant : entrants) {
    descriptions.push_back(entrant.description);
    failures.emplace_back(FailureOf(entrant).message());
    const Summary summary = SummaryOf(entrant, chosen);
    score.numbers.push_back(summary.mean);
    error.numbers.push_back(summary.deviation / std::sqrt(summary.count));
  }
  std::vector<Column> columns = {TextColumn("candidate", descriptions), score, error};
  for (size_t metric = 0; metric < MetricsFor(task).size(); ++metric) {
    columns.push_back(NumberColumn(MetricsFor(task)[metric].name, {}));
    for (const Entrant& entrant : entrants) {
      columns.back().numbers.push_back(SummaryOf(entrant, metric).mean);
    }
  }
  columns.push_back(TextColumn("failure", failures));
  return Tabulate(std::move(columns));
}

v1::Table FoldTable(const std::vector<Entrant>& entrants, Task task) {
  TextColumnBuilder descriptions;
  Column folds = NumberColumn("fold", {});
  for (const Entrant& entrant : entrants) {
    for (size_t fold = 0; fold < entrant.folds.size(); ++fold) {
      descriptions.Add(entrant.description);
      folds.numbers.push_back(fold);
    }
  }
  std::vector<Column> columns = {std::move(descriptions).Build("candidate"), folds};
  for (size_t metric = 0; metric < MetricsFor(task).size(); ++metric) {
    columns.push_back(NumberColumn(MetricsFor(task)[metric].name, {}));
    for (const Entrant& entrant : entrants) {
      std::ranges::copy(ScoresOf(entrant, metric), std::back_inserter(columns.back().numbers));
    }
  }
  return Tabulate(std::move(columns));
}

// A warning without its numbers, but for those in quoted names.
std::string GistOf(const std::string& warning) {
  std::string gist;
  bool quoted = false;
  for (const char letter : warning) {
    quoted ^= letter == '"';
    if (quoted || !absl::ascii_isdigit(letter)) {
      gist += letter;
    }
  }
  return gist;
}

// A fit's warnings recur from fold to fold with other counts, so each is passed on only once.
void AddFitWarnings(const std::vector<Entrant>& entrants, Warnings& warnings) {
  std::set<std::string> seen;
  for (const Entrant& entrant : entrants) {
    for (size_t fold = 0; fold < entrant.folds.size(); ++fold) {
      for (const std::string& warning : entrant.folds[fold].warnings) {
        if (seen.insert(GistOf(warning)).second) {
          warnings.push_back(
              absl::StrFormat("%s: fold %d: %s", entrant.description, fold, warning));
        }
      }
    }
  }
}

}  // namespace

absl::StatusOr<v1::Comparison> Compare(const std::vector<Entrant>& entrants, Task task,
                                       const std::string& metric, Warnings warnings) {
  ASSIGN_OR_RETURN(const size_t chosen, ChooseMetric(entrants, task, metric));
  const Metric& judge = MetricsFor(task)[chosen];
  v1::Comparison comparison;
  comparison.set_metric(judge.name);
  absl::Status first_shortfall;
  double least = INFINITY;
  for (size_t i = 0; i < entrants.size(); ++i) {
    const absl::Status shortfall =
        Within(entrants[i].description, ShortfallOf(entrants[i], judge, chosen));
    if (!shortfall.ok()) {
      warnings.emplace_back(shortfall.message());
      first_shortfall.Update(shortfall);
    }
    if (const double loss = judge.loss_sign * SummaryOf(entrants[i], chosen).mean; loss < least) {
      least = loss;
      comparison.set_winner(i);
    }
  }
  if (least == INFINITY) {
    RETURN_IF_ERROR(Within("no candidate has a score", first_shortfall));
  }
  *comparison.mutable_candidates() = CandidateTable(entrants, task, chosen);
  *comparison.mutable_folds() = FoldTable(entrants, task);
  AddFitWarnings(entrants, warnings);
  AddWarnings(warnings, comparison);
  return comparison;
}

}  // namespace leadline::analysis
