#include "core/campaign/history.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/campaign/words.h"

namespace leadline::campaign {
namespace {

// What one trial's replicates say of one output.
struct Replicates {
  int count = 0;
  double mean = 0;
  // The root of the sum of squared deviations from the mean.
  double scatter = 0;
  // Of the mean, if every reading has an error bar, and otherwise 0.
  double error = 0;
};

Replicates Summarise(const v1::Trial& trial, const Output& output) {
  Replicates summary;
  bool all_have_errors = true;
  for (const v1::Reading& reading : trial.result().readings()) {
    if (absl::EqualsIgnoreCase(reading.name(), output.name)) {
      const double surprise = output.sign * reading.value() - summary.mean;
      const double count = ++summary.count;
      summary.mean += surprise / count;
      summary.scatter = std::hypot(summary.scatter, surprise * std::sqrt((count - 1) / count));
      summary.error = std::hypot(summary.error, reading.error());
      all_have_errors = all_have_errors && reading.error() > 0;
    }
  }
  summary.error = all_have_errors && summary.count > 0 ? summary.error / summary.count : 0;
  return summary;
}

double Deviation(const Replicates& trial) {
  return trial.count > 1 && trial.error == 0 ? trial.scatter / std::sqrt(trial.count - 1) : 0;
}

// Replicates that deviate by more than this hold a wild reading: it is far beyond what is usual
// among replicates, or even between the trials.
double WildDeviation(const std::vector<Replicates>& trials) {
  constexpr double kTimesUsual = 10;
  constexpr double kTimesSpread = 3;
  constexpr size_t kFewestReplicated = 3;
  constexpr size_t kFewestTrials = 5;
  std::vector<double> deviations;
  std::vector<double> means;
  for (const Replicates& trial : trials) {
    means.push_back(trial.mean);
    if (const double deviation = Deviation(trial); deviation > 0) {
      deviations.push_back(deviation);
    }
  }
  double wild = HUGE_VAL;
  if (deviations.size() >= kFewestReplicated) {
    std::ranges::sort(deviations);
    wild = kTimesUsual * deviations[deviations.size() / 2];
  }
  if (!deviations.empty() && means.size() >= kFewestTrials) {
    std::ranges::sort(means);
    const size_t trimmed = 1 + means.size() / 20;
    const double spread = means[means.size() - 1 - trimmed] - means[trimmed];
    wild = spread > 0 ? std::min(wild, kTimesSpread * spread) : wild;
  }
  return wild;
}

// The deviation of one reading, pooled over the trials that have replicates and no wild one.
double TypicalNoise(const std::vector<Replicates>& trials) {
  const double wild = WildDeviation(trials);
  double scatter = 0;
  int freedom = 0;
  for (const Replicates& trial : trials) {
    if (trial.error == 0 && Deviation(trial) <= wild) {
      scatter = std::hypot(scatter, trial.scatter);
      freedom += trial.count - 1;
    }
  }
  return freedom > 0 ? scatter / std::sqrt(freedom) : 0;
}

double StandardError(const Replicates& trial, double typical_noise) {
  // A few replicates say little of their own spread, so the typical one counts as this many more.
  constexpr double kPriorReplicates = 3;
  const double deviation = std::hypot(trial.scatter, typical_noise * std::sqrt(kPriorReplicates)) /
                           std::sqrt(trial.count - 1 + kPriorReplicates);
  return trial.error > 0 ? trial.error : deviation / std::sqrt(trial.count);
}

}  // namespace

std::optional<Vector> ObservedLosses(const Problem& problem, const v1::Trial& trial) {
  Vector losses(problem.outputs.size());
  for (Index o = 0; o < losses.size(); ++o) {
    const Output& output = problem.outputs[o];
    const Replicates summary = Summarise(trial, output);
    if (summary.count == 0 || summary.mean < output.low || summary.mean > output.high) {
      return std::nullopt;
    }
    losses[o] = output.Loss(summary.mean);
  }
  return losses.head(problem.objectives());
}

History::History(const Snapshot& snapshot)
    : problem_(snapshot.problem.get()), retired_levels_(problem_->axes.size()) {
  for (const auto& trial : snapshot.trials) {
    Add(*trial, false);
  }
  for (const auto& trial : snapshot.related) {
    Add(*trial, true);
  }
  auto inputs = std::make_shared<Inputs>(problem_->inputs);
  for (size_t j = 0; j < inputs->size(); ++j) {
    const Axis& axis = problem_->axes[j];
    double least = axis.low();
    double most = axis.high();
    for (const Experiment& experiment : measured_) {
      least = std::min(least, experiment.point[j]);
      most = std::max(most, experiment.point[j]);
    }
    // Between the scale of the bounds and that of the data, or the latter if it is frozen.
    if (const double span = axis.ToUnit(most) - axis.ToUnit(least);
        span > 0 && !axis.categorical()) {
      (*inputs)[j].reach *= axis.count() > 1 ? std::sqrt(span) : span;
    }
  }
  if (!snapshot.related.empty()) {
    // A campaign that the user calls related is far more alike than two levels of a category are.
    constexpr double kKinship = 4;
    inputs->push_back({.categorical = true, .reach = kKinship});
  }
  inputs_ = std::move(inputs);
}

Point History::Read(const Values& values, Point point) {
  for (int i = 0; i < values.size(); ++i) {
    const std::optional<int> j = FindAxis(problem_->axes, values[i].name(), i);
    if (!j) {
      continue;
    }
    const Axis& axis = problem_->axes[*j];
    if (!axis.categorical()) {
      point[*j] = values[i].text().empty() ? values[i].number() : point[*j];
      continue;
    }
    const std::string text =
        values[i].text().empty() ? NumberText(values[i].number()) : values[i].text();
    if (const std::optional<int> level = axis.Level(text)) {
      point[*j] = *level;
      continue;
    }
    std::vector<std::string>& retired = retired_levels_[*j];
    const auto place = std::find(retired.begin(), retired.end(), text) - retired.begin();
    if (place == std::ssize(retired)) {
      retired.push_back(text);
    }
    point[*j] = axis.count() + static_cast<double>(place);
  }
  return point;
}

void History::Add(const v1::Trial& trial, bool related) {
  std::vector<Experiment>* list = trial.state() == kMeasured     ? &measured_
                                  : trial.state() == kInfeasible ? &infeasible_
                                  : trial.state() == kPending    ? &pending_
                                  : trial.state() == kAbandoned  ? nullptr
                                                                 : &uninformative_;
  if (list == nullptr) {
    return;
  }
  Point point = Read(trial.parameters(), problem_->past_values);
  for (Index j = 0; j < point.size(); ++j) {
    // Only a related campaign can lack a parameter: it is taken as mid-range, or as its own level.
    if (const Axis& axis = problem_->axes[j]; std::isnan(point[j])) {
      point[j] = axis.categorical() ? axis.count() : axis.FromUnit(0.5);
    }
  }
  if (!trial.result().actual().empty()) {
    intended_[&trial] = point;
    point = Read(trial.result().actual(), point);
  }
  list->push_back({&trial, std::move(point), related});
}

PointSet History::Tried() const {
  PointSet tried(problem_->axes, /*in_any_context=*/!problem_->candidates.empty());
  for (const auto* list : {&measured_, &infeasible_, &pending_}) {
    for (const Experiment& experiment : *list) {
      if (experiment.related) {
        continue;
      }
      tried.Insert(experiment.point);
      if (const auto intended = intended_.find(experiment.trial); intended != intended_.end()) {
        tried.Insert(intended->second);
      }
    }
  }
  return tried;
}

std::optional<Point> History::LastSetting(const std::string& client_id) const {
  const auto rank = [&](const Experiment& experiment) {
    // An added result may be years old, and says nothing of where a rig stands now.
    return std::tuple(!client_id.empty() && experiment.trial->client_id() == client_id,
                      experiment.trial->strategy() != kAdded, experiment.trial->id());
  };
  const Experiment* last = nullptr;
  for (const auto* list : {&measured_, &infeasible_, &pending_, &uninformative_}) {
    for (const Experiment& experiment : *list) {
      if (!experiment.related && (last == nullptr || rank(experiment) > rank(*last))) {
        last = &experiment;
      }
    }
  }
  return last == nullptr ? std::nullopt : std::optional(last->point);
}

Matrix History::Units(const std::vector<Point>& points) const {
  Matrix units = ToUnit(problem_->axes, points);
  units.conservativeResizeLike(Matrix::Zero(units.rows(), std::ssize(*inputs_)));
  return units;
}

Vector History::Units(const Experiment& experiment) const {
  Vector units = Vector::Constant(std::ssize(*inputs_), experiment.related ? 1 : 0);
  units.head(experiment.point.size()) = ToUnit(problem_->axes, experiment.point);
  return units;
}

Observations History::Readings(const Output& output) const {
  std::vector<Replicates> summaries;
  std::vector<const Experiment*> experiments;
  for (const Experiment& experiment : measured_) {
    if (const Replicates summary = Summarise(*experiment.trial, output); summary.count > 0) {
      summaries.push_back(summary);
      experiments.push_back(&experiment);
    }
  }
  const double typical_noise = TypicalNoise(summaries);
  const Index count = std::ssize(summaries);
  Observations observations{Matrix(count, inputs_->size()), Vector(count), Vector(count), {}};
  for (Index i = 0; i < count; ++i) {
    observations.points.row(i) = Units(*experiments[i]);
    observations.values[i] = summaries[i].mean;
    observations.errors[i] = StandardError(summaries[i], typical_noise);
    observations.trial_ids.push_back(experiments[i]->related ? 0 : experiments[i]->trial->id());
  }
  return observations;
}

Index History::DistinctValues(Index axis) const {
  absl::flat_hash_set<double> values;
  for (const Experiment& experiment : measured_) {
    values.insert(experiment.point[axis]);
  }
  return std::ssize(values);
}

bool History::Eligible(const Experiment& experiment) const {
  // A trial is judged as it was asked for. Added ones were written down to a few digits.
  constexpr double kRoundedByHand = 0.002;
  const auto intended = intended_.find(experiment.trial);
  const Point& point = intended == intended_.end() ? experiment.point : intended->second;
  for (Index j = 0; j < point.size(); ++j) {
    const Axis& axis = problem_->axes[j];
    if (!axis.parameter().context() && (point[j] < axis.low() || point[j] > axis.high())) {
      return false;
    }
  }
  return !experiment.related &&
         (problem_->rules.Hold(point) || problem_->rules.FirstBroken(point, kRoundedByHand) < 0);
}

}  // namespace leadline::campaign
