#include "core/analysis/metrics.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <limits>
#include <numbers>

#include "core/analysis/findings.h"
#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/encoder.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"

namespace leadline::analysis {
namespace {

using Eigen::ArrayXd;

constexpr Score kNoProbabilities = {NAN, "the model gives no probabilities"};

Eigen::Map<const ArrayXd> View(const std::vector<double>& numbers) {
  return {numbers.data(), std::ssize(numbers)};
}

template <typename Terms>
double Mean(const Scorer& scorer, const Terms& terms) {
  return (View(scorer.truth().weights) * terms).sum() / scorer.truth().total;
}

auto Errors(const Scorer& scorer) {
  return View(scorer.forecast().prediction) - View(scorer.truth().values);
}

Score Rmse(Scorer& scorer) { return {std::sqrt(Mean(scorer, Errors(scorer).square()))}; }
Score Mae(Scorer& scorer) { return {Mean(scorer, Errors(scorer).abs())}; }
Score MaxError(Scorer& scorer) { return {Errors(scorer).abs().maxCoeff()}; }

Score R2(Scorer& scorer) {
  const auto values = View(scorer.truth().values);
  if (Spread::Of(values.matrix()).constant) {
    return {NAN, "the target has the same value in every row"};
  }
  const auto shifted = values - values[0];
  const double variance = Mean(scorer, (shifted - Mean(scorer, shifted)).square());
  return {1 - Mean(scorer, Errors(scorer).square()) / variance};
}

Score Mape(Scorer& scorer) {
  const auto values = View(scorer.truth().values);
  if ((values == 0).any()) {
    return {NAN, "the target is 0 in some rows"};
  }
  return {Mean(scorer, (Errors(scorer) / values).abs())};
}

Score NormalLogLikelihood(Scorer& scorer) {
  const auto deviation = View(scorer.forecast().deviation);
  if (deviation.size() == 0) {
    return {NAN, "the model gives no std"};
  }
  if ((deviation <= 0).any()) {
    return {NAN, "the model's std is 0 in some rows"};
  }
  return {-Mean(scorer, (Errors(scorer) / deviation).square() / 2 + deviation.log()) -
          std::log(2 * std::numbers::pi) / 2};
}

// The probability that each row's own class was given.
ArrayXd ChancesOfTruth(const Scorer& scorer) {
  const Truth& truth = scorer.truth();
  ArrayXd chances(truth.labels.size());
  for (Index row = 0; row < chances.size(); ++row) {
    const int32_t label = truth.labels[row];
    chances[row] =
        label < truth.classes ? scorer.forecast().probabilities[row * truth.classes + label] : 0;
  }
  return chances;
}

Score LogLoss(Scorer& scorer) {
  if (scorer.forecast().probabilities.empty()) {
    return kNoProbabilities;
  }
  // One row that was thought impossible would otherwise hide all the others.
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  return {-Mean(scorer, ChancesOfTruth(scorer).max(kLeast).log())};
}

Score Brier(Scorer& scorer) {
  const Truth& truth = scorer.truth();
  const std::vector<double>& chances = scorer.forecast().probabilities;
  if (chances.empty()) {
    return kNoProbabilities;
  }
  double sum = 0;
  for (size_t row = 0; row < truth.labels.size(); ++row) {
    double squares = truth.labels[row] == truth.classes ? 1 : 0;
    for (int k = 0; k < truth.classes; ++k) {
      const double miss = chances[row * truth.classes + k] - (truth.labels[row] == k ? 1 : 0);
      squares += miss * miss;
    }
    sum += truth.weights[row] * squares;
  }
  return {sum / truth.total / (truth.classes == 2 ? 2 : 1)};
}

Score Accuracy(Scorer& scorer) {
  double right = 0;
  double all = 0;
  for (const Tally& tally : scorer.Tallies()) {
    right += tally.both;
    all += tally.actual;
  }
  return {right / all};
}

// Over the classes for which it is defined.
template <double (Tally::*Rate)() const>
Score MeanOverClasses(Scorer& scorer) {
  std::vector<double> rates;
  for (const Tally& tally : scorer.Tallies()) {
    rates.push_back((tally.*Rate)());
  }
  return {Summary::Of(rates).mean};
}

Score Precision(Scorer& scorer) {
  const auto missed = [](const Tally& tally) { return tally.actual > 0 && tally.predicted == 0; };
  if (std::ranges::any_of(scorer.Tallies(), missed)) {
    return {NAN, "one of the classes is never predicted"};
  }
  return MeanOverClasses<&Tally::precision>(scorer);
}

Score Mcc(Scorer& scorer) {
  const std::vector<Tally>& tallies = scorer.Tallies();
  if (std::ranges::count_if(tallies, [](const Tally& tally) { return tally.actual > 0; }) < 2 ||
      std::ranges::count_if(tallies, [](const Tally& tally) { return tally.predicted > 0; }) < 2) {
    return {NAN, "the rows, or the predictions, are all of one class"};
  }
  const double total = scorer.truth().total;
  double covariance = 0;
  double actual = 0;
  double predicted = 0;
  for (const Tally& tally : tallies) {
    covariance += total * tally.both - tally.actual * tally.predicted;
    actual += tally.actual * (total - tally.actual);
    predicted += tally.predicted * (total - tally.predicted);
  }
  return {covariance / std::sqrt(actual * predicted)};
}

template <double Ranking::* Area>
Score MeanArea(Scorer& scorer) {
  if (scorer.forecast().probabilities.empty()) {
    return kNoProbabilities;
  }
  double sum = 0;
  for (const Ranking& ranking : scorer.Rankings()) {
    sum += ranking.*Area;
  }
  if (std::isnan(sum)) {
    return {NAN, "it needs rows of every class, and at least two classes"};
  }
  return {sum / scorer.Rankings().size()};
}

template <std::vector<double> Forecast::* Output>
Score MeanOutput(Scorer& scorer) {
  if ((scorer.forecast().*Output).empty()) {
    return {NAN, "the model has no such output"};
  }
  return {Mean(scorer, View(scorer.forecast().*Output))};
}

// Lowers a threshold through the probabilities. Rows that tie cross it together.
Ranking RankClass(const Truth& truth, const std::vector<double>& chances, int k) {
  struct Row {
    double chance;
    // Negative for a row of another class.
    double weight;
  };
  std::vector<Row> rows(truth.labels.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {chances[i * truth.classes + k], truth.weights[i] * (truth.labels[i] == k ? 1 : -1)};
  }
  boost::sort::pdqsort_branchless(rows.begin(), rows.end(),
                                  [](const Row& a, const Row& b) { return a.chance > b.chance; });
  double own = 0;
  double others = 0;
  Ranking sums = {0, 0};
  for (size_t i = 0; i < rows.size();) {
    double more_own = 0;
    double more_others = 0;
    for (const double chance = rows[i].chance; i < rows.size() && rows[i].chance == chance; ++i) {
      more_own += std::max(rows[i].weight, 0.0);
      more_others -= std::min(rows[i].weight, 0.0);
    }
    sums.auc += more_others * (own + more_own / 2);
    own += more_own;
    others += more_others;
    sums.average_precision += more_own * own / (own + others);
  }
  if (own == 0 || others == 0) {
    return {};
  }
  return {sums.auc / (own * others), sums.average_precision / own};
}

}  // namespace

v1::Metric ToMessage(const std::string& name, const Score& score) {
  v1::Metric message;
  message.set_name(name);
  if (std::isnan(score.value)) {
    message.set_undefined_because(score.undefined_because);
  } else {
    message.set_value(score.value);
  }
  return message;
}

const std::vector<Tally>& Scorer::Tallies() {
  if (tallies_.empty()) {
    tallies_.resize(truth_.classes + 1);
    for (size_t row = 0; row < truth_.labels.size(); ++row) {
      const auto predicted = static_cast<int32_t>(forecast_.prediction[row]);
      const double weight = truth_.weights[row];
      tallies_[truth_.labels[row]].actual += weight;
      tallies_[predicted].predicted += weight;
      tallies_[predicted].both += weight * static_cast<double>(predicted == truth_.labels[row]);
    }
  }
  return tallies_;
}

const std::vector<Ranking>& Scorer::Rankings() {
  if (rankings_.empty()) {
    const int first = truth_.classes == 2 ? 1 : 0;
    rankings_.resize(truth_.classes - first);
    ParallelFor(rankings_.size(), [&](Index i) {
      rankings_[i] = RankClass(truth_, forecast_.probabilities, first + i);
    });
  }
  return rankings_;
}

Score Metric::Of(Scorer& scorer) const {
  if (outputs[0] == kPrediction && scorer.forecast().prediction.empty()) {
    return {NAN, "the model gives no prediction for each row"};
  }
  const Score score = formula(scorer);
  const bool overflowed = !std::isfinite(score.value) && *score.undefined_because == '\0';
  return overflowed ? Score{NAN, "its terms are too large or too small to compute"} : score;
}

const std::vector<Metric>& MetricsFor(Task task) {
  static const std::vector<Metric> regression = {
      {"rmse", 1, {kPrediction}, Rmse},
      {"mae", 1, {kPrediction}, Mae},
      {"r2", -1, {kPrediction}, R2},
      {"mape", 1, {kPrediction}, Mape},
      {"max_error", 1, {kPrediction}, MaxError},
      {"log_likelihood", -1, {kPrediction, kStd}, NormalLogLikelihood},
  };
  static const std::vector<Metric> classification = {
      {"log_loss", 1, {kProbabilities}, LogLoss},
      {"accuracy", -1, {kPrediction}, Accuracy},
      {"balanced_accuracy", -1, {kPrediction}, MeanOverClasses<&Tally::recall>},
      {"precision", -1, {kPrediction}, Precision},
      {"f1", -1, {kPrediction}, MeanOverClasses<&Tally::f1>},
      {"mcc", -1, {kPrediction}, Mcc},
      {"brier", 1, {kProbabilities}, Brier},
      {"auc", -1, {kProbabilities}, MeanArea<&Ranking::auc>},
      {"average_precision", -1, {kProbabilities}, MeanArea<&Ranking::average_precision>},
  };
  static const std::vector<Metric> no_target = {
      {"log_likelihood", -1, {kLogDensity}, MeanOutput<&Forecast::log_density>},
      {"squared_error", 1, {kSquaredError}, MeanOutput<&Forecast::squared_error>},
  };
  if (task == Task::kNoTarget) {
    return no_target;
  }
  return task == Task::kRegression ? regression : classification;
}

absl::StatusOr<const Metric*> FindMetric(Task task, const std::string& name) {
  std::vector<std::string> names;
  for (const Metric& metric : MetricsFor(task)) {
    if (metric.name == name) {
      return &metric;
    }
    names.push_back(metric.name);
  }
  return InvalidArgument("metric: %s is not one for this kind of model%s", Quoted(name),
                         DidYouMean(name, names));
}

}  // namespace leadline::analysis
