#include "core/analysis/cross_validation.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "absl/strings/str_cat.h"
#include "core/analysis/split.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/catalog/catalog.h"
#include "core/data/reuse.h"
#include "core/model/options.h"
#include "core/model/roles.h"

namespace leadline::analysis {
namespace {

constexpr int kMostCandidates = 1000;
constexpr int kMostFits = 100'000;
// Longer values are shortened in a candidate's description.
constexpr size_t kLongestShown = 200;
// A fit's scores, and as many warnings as it may give.
constexpr int64_t kTrialBytes = 8192;
// Small fits go on side by side, as far as they fit in this. A large one uses every thread itself.
constexpr int64_t kSideBySideBytes = int64_t{256} << 20U;

// Sets the options, and returns the candidate in words.
absl::StatusOr<std::string> ReadOptions(const v1::Candidate& given,
                                        google::protobuf::Message& options) {
  const google::protobuf::Descriptor& declared = *options.GetDescriptor();
  std::string description = given.algorithm();
  for (const auto& [name, value] :
       std::map<std::string, std::string>(given.options().begin(), given.options().end())) {
    const auto* field = FindOption(declared, name);
    if (field == nullptr) {
      const auto known = DeclaredOptions(declared);
      std::vector<std::string> names(known.size());
      std::ranges::transform(known, names.begin(), [](const auto* one) { return one->name(); });
      return InvalidArgument("%s has no option %s%s", given.algorithm(), Quoted(name),
                             DidYouMean(name, names));
    }
    RETURN_IF_ERROR(Within("option " + name, ParseOption(*field, value, options)));
    absl::StrAppend(&description, " ", name, "=",
                    value.size() > kLongestShown ? Quoted(value) : value);
  }
  RETURN_IF_ERROR(ResolveOptions(options));
  return description;
}

// To a model of sequences, groups are its sequences and times their order, unless it is told
// otherwise. Else it would join separate runs, and take the time for a reading.
void FollowSplit(const v1::SplitBy& by, const v1::FitSpec& spec, const Table& table,
                 google::protobuf::Message& options) {
  const auto fall_back = [&](const char* option, const std::string& column) {
    const auto* field = options.GetDescriptor()->FindFieldByName(option);
    if (field != nullptr && !column.empty() && std::ranges::count(spec.features(), column) == 0 &&
        !options.GetReflection()->HasField(options, field)) {
      options.GetReflection()->SetString(&options, field, column);
    }
  };
  fall_back("sequence", table.Find("sequence") == nullptr ? by.group() : "");
  fall_back("time", by.time());
}

Task TaskFor(const TrainingData& roles) {
  if (roles.targets.empty()) {
    return Task::kNoTarget;
  }
  return roles.classes() > 0 ? Task::kClassification : Task::kRegression;
}

// The columns that shape a split, for some of the rows.
absl::StatusOr<Table> SplitColumns(const Table& table, const v1::SplitBy& by,
                                   std::span<const int64_t> rows) {
  std::vector<Column> columns;
  for (const Column& column : table.columns()) {
    const auto named = [&](const std::string& name) {
      return !name.empty() && table.Find(name) == &column;
    };
    if (named(by.stratify()) || named(by.group()) || named(by.time())) {
      columns.push_back(column.Take(rows));
    }
  }
  // With none, any column says how many rows there are.
  return Table::Of(columns.empty() ? std::vector{table.columns()[0].Take(rows)} : columns);
}

}  // namespace

struct CrossValidation::Fold {
  int index = -1;
  // A fit shares it only until that fit ends.
  std::shared_ptr<Table> training = std::make_shared<Table>();
  Table held_out;
};

absl::StatusOr<TrainingData> CrossValidation::Admit(const v1::Candidate& given,
                                                    const v1::FitSpec& spec) {
  Candidate candidate;
  candidate.spec = spec;
  ASSIGN_OR_RETURN(candidate.algorithm, FindAlgorithm(given.algorithm()));
  const Algorithm& algorithm = *candidate.algorithm;
  if (!algorithm.capabilities.independent_rows && by_.group().empty() && by_.time().empty()) {
    return InvalidArgument(
        "%s models sequences, which random folds would break; split by group or "
        "by time",
        algorithm.name);
  }
  candidate.options.reset(algorithm.learner->options().New());
  ASSIGN_OR_RETURN(candidate.description, ReadOptions(given, *candidate.options));
  if (!algorithm.capabilities.independent_rows) {
    FollowSplit(by_, spec, *table_, *candidate.options);
  }
  ASSIGN_OR_RETURN(TrainingData roles, AssignRoles(algorithm, *candidate.options, spec, *table_));
  // A held-out group is one that the model has never seen, so its name is no input.
  if (spec.features().empty() && !by_.group().empty()) {
    std::erase(roles.features, table_->Find(by_.group()));
    if (roles.features.empty()) {
      return InvalidArgument("the data has no input but the group; add at least one");
    }
    for (const Column* feature : roles.features) {
      candidate.spec.add_features(feature->name);
    }
  }
  ASSIGN_OR_RETURN(const FitPlan plan,
                   FitPlan::Of(algorithm, *candidate.options, candidate.spec, table_));
  memory_ = std::max(memory_, plan.memory());
  candidates_.push_back(std::move(candidate));
  return roles;
}

absl::Status CrossValidation::Deal(const TrainingData& roles, int64_t seed, Context context) {
  for (const auto& [field, name] :
       {std::pair("stratify", by_.stratify()), std::pair("group", by_.group()),
        std::pair("time", by_.time())}) {
    RETURN_IF_ERROR(name.empty() ? absl::OkStatus() : Within(field, table_->Get(name).status()));
  }
  const bool classifies = task_ == Task::kClassification;
  if (classifies && by_.stratify().empty() && by_.time().empty()) {
    by_.set_stratify(roles.target.name());
  }
  rows_ = UsableRows(roles);
  if (const int64_t lost = table_->rows() - std::ssize(rows_); lost > 0) {
    warnings_.push_back(absl::StrFormat(
        "%d of %d rows have no target or a weight of 0, and were left out", lost, table_->rows()));
  }
  ASSIGN_OR_RETURN(const Table columns, SplitColumns(*table_, by_, rows_));
  context.seed = seed;
  const bool by_class = classifies && table_->Find(by_.stratify()) == roles.targets[0];
  ASSIGN_OR_RETURN(Partition dealt, MakeFolds(columns, by_, folds_, by_class, context));
  parts_ = std::move(dealt.parts);
  warnings_.insert(warnings_.end(), dealt.warnings.begin(), dealt.warnings.end());
  return absl::OkStatus();
}

absl::StatusOr<CrossValidation> CrossValidation::Of(const v1::CrossValidateRequest& request,
                                                    std::shared_ptr<const Table> table,
                                                    const Context& context) {
  CrossValidation plan;
  plan.table_ = std::move(table);
  plan.by_ = request.by();
  plan.metric_ = request.metric();
  plan.refit_ = Refits(request);
  ASSIGN_OR_RETURN(plan.folds_, CountOr("folds", request.folds(), 5, 2, kMostFolds));
  const int count = request.candidates_size();
  if (const int most = std::min(kMostCandidates, kMostFits / plan.folds_);
      count == 0 || count > most) {
    return InvalidArgument("candidates: there are %d; give from 1 to %d", count, most);
  }
  v1::FitSpec spec = request.spec();
  if (!spec.start_from().empty()) {
    return InvalidArgument(
        "start_from: a stored model may have seen the held-out rows; leave it out");
  }
  if (spec.task() == kSequenceTask) {
    return InvalidArgument("task: sequences have no score here; use Split, and compare them");
  }
  spec.clear_data();
  TrainingData roles;
  for (int i = 0; i < count; ++i) {
    RETURN_IF_ERROR(context.Check());
    absl::StatusOr<TrainingData> admitted = plan.Admit(request.candidates(i), spec);
    RETURN_IF_ERROR(Within(absl::StrFormat("candidate %d", i + 1), admitted.status()));
    if (plan.candidates_.back().algorithm->capabilities.generates) {
      // Its labels are only conditions, and it is scored on the rows themselves.
      admitted->targets.clear();
    }
    if (i > 0 && TaskFor(*admitted) != plan.task_) {
      return InvalidArgument(
          "task: one of %s and %s would classify and the other not; set it to classification or "
          "regression",
          request.candidates(0).algorithm(), request.candidates(i).algorithm());
    }
    roles = *std::move(admitted);
    plan.task_ = TaskFor(roles);
  }
  if (!plan.metric_.empty()) {
    RETURN_IF_ERROR(FindMetric(plan.task_, plan.metric_).status());
  }
  RETURN_IF_ERROR(plan.Deal(roles, spec.seed(), context));

  // A fit to all the rows bounds that to a fold's. Its two tables are one more copy of the whole.
  const int64_t lane = plan.memory_ + plan.table_->bytes() +
                       ScoringBytes(*plan.table_, roles.classes(), 1) / plan.folds_;
  plan.lanes_ = std::clamp<int64_t>(kSideBySideBytes / lane, 1, AvailableThreads());
  plan.memory_ = plan.lanes_ * lane + SplitBytes(*plan.table_, plan.folds_) +
                 kTrialBytes * count * plan.folds_;
  return plan;
}

void CrossValidation::TakeFold(int index, Fold& fold) const {
  std::vector<int64_t> training;
  std::vector<int64_t> held_out;
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (parts_[i] == index) {
      held_out.push_back(rows_[i]);
    } else if (by_.time().empty() || parts_[i] < index) {
      training.push_back(rows_[i]);
    }
  }
  fold.index = index;
  *fold.training = TakeInto(*table_, training, std::move(*fold.training));
  fold.held_out = TakeInto(*table_, held_out, std::move(fold.held_out));
}

absl::Status CrossValidation::Try(const Candidate& candidate, const Fold& fold,
                                  const Context& context, Trial& trial) const {
  ASSIGN_OR_RETURN(const FitPlan plan, FitPlan::Of(*candidate.algorithm, *candidate.options,
                                                   candidate.spec, fold.training));
  ASSIGN_OR_RETURN(const Fitted fitted, plan.Fit(context));
  const auto& warned = fitted.report.warnings();
  trial.warnings.assign(warned.begin(), warned.end());
  const auto& targets = fitted.model->schema().targets();
  const std::vector<Metric>& metrics = MetricsFor(task_);
  // Of several targets, the mean.
  trial.scores.assign(metrics.size(), {0});
  const int count = std::max(targets.size(), 1);
  for (int target = 0; target < count; ++target) {
    const Subject subject = {*fitted.model, fold.held_out, targets.empty() ? "" : targets[target],
                             candidate.spec.weights()};
    Warnings of_inputs;
    ASSIGN_OR_RETURN(const HeldOut held, HeldOut::Of(subject, trial.warnings));
    ASSIGN_OR_RETURN(const Forecast forecast, held.Predict(*fitted.model, context, of_inputs));
    Scorer scorer(held.truth(), forecast);
    for (size_t i = 0; i < metrics.size(); ++i) {
      const Score score = metrics[i].Of(scorer);
      trial.scores[i].value += score.value / count;
      if (std::isnan(score.value)) {
        trial.scores[i] = score;
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Entrant>> CrossValidation::TryAll(const Context& context) const {
  std::vector<Entrant> entrants;
  entrants.reserve(candidates_.size());
  for (const Candidate& candidate : candidates_) {
    entrants.push_back({candidate.description, std::vector<Trial>(folds_)});
  }
  const int count = candidates_.size();
  const int fits = count * folds_;
  const Context quiet = {.cancelled = context.cancelled};
  std::atomic<int> next = 0;
  std::atomic<int> done = 0;
  ParallelFor(lanes_, [&](int64_t /*lane*/) {
    Fold fold;
    for (int i = next++; i < fits && context.Check().ok(); i = next++) {
      if (fold.index != i / count) {
        TakeFold(i / count, fold);
      }
      Trial& trial = entrants[i % count].folds[fold.index];
      trial.status = Try(candidates_[i % count], fold, quiet, trial);
      context.Step(++done / (fits + (refit_ ? 1.0 : 0.0)), NAN).IgnoreError();
    }
  });
  RETURN_IF_ERROR(context.Check());
  return entrants;
}

absl::StatusOr<CrossValidated> CrossValidation::Run(const Context& context) const {
  ASSIGN_OR_RETURN(const std::vector<Entrant> entrants, TryAll(context));
  CrossValidated result;
  ASSIGN_OR_RETURN(result.comparison, Compare(entrants, task_, metric_, warnings_));
  if (refit_) {
    const Candidate& winner = candidates_[result.comparison.winner()];
    ASSIGN_OR_RETURN(const FitPlan plan,
                     FitPlan::Of(*winner.algorithm, *winner.options, winner.spec, table_));
    ASSIGN_OR_RETURN(result.winner, plan.Run({.cancelled = context.cancelled}));
    (*result.winner->version.mutable_report()->mutable_details())["chosen_by"] =
        absl::StrFormat("%s in %d-fold cross-validation of %d candidates",
                        result.comparison.metric(), folds_, candidates_.size());
  }
  return result;
}

}  // namespace leadline::analysis
