#include "core/analysis/correction.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/data/inputs.h"
#include "core/numeric/softmax.h"
#include "core/optimize/lbfgs.h"

namespace leadline::analysis {
namespace {

using Eigen::ArrayXd;

// A block of rows, with a few classes, stays in the cache.
constexpr Index kBlockRows = 4096;
// Rows that are all classed rightly would drive a temperature to 0.
constexpr double kMostTemperature = 1000;
constexpr double kTiniest = 1e-300;

// A forest gives probabilities of exactly 0. They count as just below the least that it does give.
double LeastProbability(const std::vector<double>& probabilities) {
  constexpr double kMost = 1e-4;
  double least = kMost;
  bool zeros = false;
  for (const double probability : probabilities) {
    zeros |= probability <= 0;
    least = probability > 0 ? std::min(least, probability / 2) : least;
  }
  return zeros ? std::max(least, kTiniest) : kTiniest;
}

// A column for each class, from probabilities in which a row's classes lie together.
Matrix ByClass(std::span<const double> probabilities, Index classes, double least) {
  return Matrix::Map(probabilities.data(), classes, probabilities.size() / classes)
      .transpose()
      .cwiseMax(least);
}

// The other classes are summed, since 1 - p has no digits left when p is near 1.
ArrayXd LogOdds(const Matrix& chances, const ArrayXd& totals, Index k) {
  if (chances.cols() == 2) {
    return (chances.col(k).array() / chances.col(1 - k).array()).log();
  }
  ArrayXd others = totals - chances.col(k).array();
  for (Index row = 0; row < others.size(); ++row) {
    if (chances(row, k) > 0.5) {
      others[row] =
          chances.row(row).head(k).sum() + chances.row(row).tail(chances.cols() - k - 1).sum();
    }
  }
  return (chances.col(k).array() / others).log();
}

// Minimises the sum over blocks of rows of what `term` returns and adds to its gradient.
absl::StatusOr<Vector> MinimizeOverRows(
    Index rows, const Vector& start, double bound, const Context& context,
    absl::FunctionRef<double(Index begin, Index count, const Vector& x, double* gradient)> term) {
  Matrix parts(start.size() + 1, (rows + kBlockRows - 1) / kBlockRows);
  const auto objective = [&](const Vector& x, Vector& gradient) {
    ParallelBlocks(rows, kBlockRows, [&](Index begin, Index count) {
      double* part = parts.col(begin / kBlockRows).data();
      part[0] = term(begin, count, x, part + 1);
    });
    gradient = parts.bottomRows(x.size()).rowwise().sum();
    return parts.row(0).sum();
  };
  const Vector upper = Vector::Constant(start.size(), bound);
  const LbfgsSummary summary = MinimizeLbfgs(
      objective, start, -upper, upper,
      {.gradient_tolerance = 1e-8, .value_tolerance = 1e-13, .keep_going = [&](int, double) {
         return context.Check().ok();
       }});
  RETURN_IF_ERROR(context.Check());
  return summary.x;
}

// Rows of a class that the model does not know say nothing of its temperature.
absl::StatusOr<double> FitTemperature(const Truth& truth, Matrix chances, const Context& context) {
  Matrix& logits = chances;
  logits = chances.array().log();
  ArrayXd own = ArrayXd::Zero(logits.rows());
  ArrayXd weights = ArrayXd::Zero(logits.rows());
  for (Index row = 0; row < logits.rows(); ++row) {
    if (truth.labels[row] < truth.classes) {
      own[row] = logits(row, truth.labels[row]);
      weights[row] = truth.weights[row];
    }
  }
  const auto log_loss = [&](Index begin, Index count, const Vector& x, double* gradient) {
    const double coldness = std::exp(-x[0]);
    Matrix scaled = coldness * logits.middleRows(begin, count);
    const ArrayXd normalisers = Softmax(scaled);
    const ArrayXd expected = scaled.cwiseProduct(logits.middleRows(begin, count)).rowwise().sum();
    const auto weight = weights.segment(begin, count);
    gradient[0] = coldness * (weight * (own.segment(begin, count) - expected)).sum();
    return (weight * (normalisers - coldness * own.segment(begin, count))).sum();
  };
  ASSIGN_OR_RETURN(const Vector x, MinimizeOverRows(logits.rows(), Vector::Zero(1),
                                                    std::log(kMostTemperature), context, log_loss));
  return std::exp(x[0]);
}

absl::StatusOr<state::CalibrationCurve> FitSigmoid(const Truth& truth, int k, const ArrayXd& odds,
                                                   const Context& context) {
  // Platt's targets stop short of 0 and 1, so the slope is finite even if the classes separate.
  const double own = std::ranges::count(truth.labels, k);
  const double others = odds.size() - own;
  const ArrayXd targets =
      (Eigen::ArrayXi::Map(truth.labels.data(), odds.size()) == k)
          .select(ArrayXd::Constant(odds.size(), (own + 1) / (own + 2)), 1 / (others + 2));
  const double centre = odds.mean();
  const double scale = std::max(std::sqrt((odds - centre).square().mean()), 1e-6);
  const auto log_loss = [&](Index begin, Index count, const Vector& x, double* gradient) {
    const auto weight = ArrayXd::Map(&truth.weights[begin], count);
    const auto target = targets.segment(begin, count);
    const ArrayXd standard = (odds.segment(begin, count) - centre) / scale;
    const ArrayXd z = x[0] * standard + x[1];
    const ArrayXd sum = 1 + (-z.abs()).exp();
    const ArrayXd miss = weight * (z.min(0).exp() / sum - target);
    gradient[0] = (miss * standard).sum();
    gradient[1] = miss.sum();
    return (weight * (z.max(0) + sum.log() - target * z)).sum();
  };
  ASSIGN_OR_RETURN(const Vector x,
                   MinimizeOverRows(odds.size(), Vector{{0, std::log((own + 1) / (others + 1))}},
                                    INFINITY, context, log_loss));
  state::CalibrationCurve curve;
  curve.set_slope(x[0] / scale);
  curve.set_intercept(x[1] - curve.slope() * centre);
  return curve;
}

// Pools adjacent violators.
state::CalibrationCurve FitIsotonic(const Truth& truth, int k, const ArrayXd& odds) {
  struct Pool {
    double lowest;
    double highest;
    double weight;
    double own;
  };
  std::vector<std::pair<double, double>> rows(odds.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {odds[i], truth.weights[i] * (truth.labels[i] == k ? 1 : -1)};
  }
  boost::sort::pdqsort_branchless(rows.begin(), rows.end(),
                                  [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Pool> pools;
  for (size_t i = 0; i < rows.size();) {
    Pool pool = {rows[i].first, rows[i].first, 0, 0};
    for (; i < rows.size() && rows[i].first == pool.highest; ++i) {
      pool.weight += std::abs(rows[i].second);
      pool.own += std::max(rows[i].second, 0.0);
    }
    for (; !pools.empty() && pools.back().own * pool.weight >= pool.own * pools.back().weight;
         pools.pop_back()) {
      const Pool& below = pools.back();
      pool = {below.lowest, pool.highest, below.weight + pool.weight, below.own + pool.own};
    }
    pools.push_back(pool);
  }
  // No number of rows shows a class to be impossible.
  const double least = 0.5 / (rows.size() + 1);
  state::CalibrationCurve curve;
  for (const Pool& pool : pools) {
    for (const double knot : {pool.lowest, pool.highest}) {
      curve.add_log_odds(knot);
      curve.add_probabilities(std::clamp(pool.own / pool.weight, least, 1 - least));
    }
  }
  return curve;
}

ArrayXd Follow(const state::CalibrationCurve& curve, const ArrayXd& odds) {
  const auto& knots = curve.log_odds();
  if (knots.empty()) {
    return (1 + (-curve.slope() * odds - curve.intercept()).exp()).inverse().max(kTiniest);
  }
  return odds.unaryExpr([&](double at) {
    const int next = std::upper_bound(knots.begin(), knots.end(), at) - knots.begin();
    if (next == 0 || next == knots.size()) {
      return curve.probabilities(std::max(next - 1, 0));
    }
    return std::lerp(curve.probabilities(next - 1), curve.probabilities(next),
                     (at - knots[next - 1]) / (knots[next] - knots[next - 1]));
  });
}

int FirstCurve(int classes) { return classes == 2 ? 1 : 0; }

bool IsValid(const state::CalibrationCurve& curve) {
  const auto is_finite = [](double number) { return std::abs(number) < kLargestToSquare; };
  return is_finite(curve.slope()) && is_finite(curve.intercept()) &&
         curve.log_odds_size() == curve.probabilities_size() &&
         std::ranges::all_of(curve.log_odds(), is_finite) &&
         std::is_sorted(curve.log_odds().begin(), curve.log_odds().end()) &&
         std::ranges::all_of(curve.probabilities(), [](double p) { return p > 0 && p < 1; });
}

}  // namespace

absl::StatusOr<state::Correction> FitClassCorrection(const std::string& method, const Truth& truth,
                                                     const Forecast& forecast,
                                                     const Context& context) {
  state::Correction correction;
  correction.set_least_probability(LeastProbability(forecast.probabilities));
  Matrix chances = ByClass(forecast.probabilities, truth.classes, correction.least_probability());
  if (method == "temperature") {
    ASSIGN_OR_RETURN(const double temperature, FitTemperature(truth, std::move(chances), context));
    correction.add_temperatures(temperature);
    return correction;
  }
  const ArrayXd totals = chances.rowwise().sum();
  for (int k = FirstCurve(truth.classes); k < truth.classes; ++k) {
    RETURN_IF_ERROR(context.Check());
    const ArrayXd odds = LogOdds(chances, totals, k);
    ASSIGN_OR_RETURN(*correction.add_curves(), method == "platt"
                                                   ? FitSigmoid(truth, k, odds, context)
                                                   : FitIsotonic(truth, k, odds));
  }
  return correction;
}

absl::StatusOr<double> FitDeviationFactor(const Truth& truth, const Forecast& forecast) {
  double squares = 0;
  double weight = 0;
  for (size_t row = 0; row < truth.values.size(); ++row) {
    if (forecast.deviation[row] > 0) {
      const double z = (forecast.prediction[row] - truth.values[row]) / forecast.deviation[row];
      squares += truth.weights[row] * z * z;
      weight += truth.weights[row];
    }
  }
  if (squares == 0 || squares / weight >= kLargestToSquare) {
    return InvalidArgument(
        "data: the model's errors or its std are 0 in these rows, so no factor suits them; give "
        "rows that it was not fitted on");
  }
  return std::sqrt(squares / weight);
}

absl::Status CheckCorrection(const state::Correction& correction, const v1::ModelSchema& schema) {
  const int classes = schema.classes_size();
  const bool sized = correction.curves().empty()
                         ? correction.temperatures_size() == schema.targets_size()
                         : correction.temperatures().empty() &&
                               correction.curves_size() == classes - FirstCurve(classes);
  const auto in_range = [](double number) { return number > 0 && number < kLargestToSquare; };
  if (!sized || !std::ranges::all_of(correction.temperatures(), in_range) ||
      !std::ranges::all_of(correction.curves(), IsValid) ||
      (classes > 0 && !in_range(correction.least_probability()))) {
    return absl::DataLossError("the saved model is damaged: its recalibration does not fit it");
  }
  return absl::OkStatus();
}

void CorrectClasses(const state::Correction& correction, int classes,
                    std::span<double> probabilities, std::span<double> predictions) {
  ParallelBlocks(probabilities.size() / classes, kBlockRows, [&](Index begin, Index count) {
    const std::span<double> block = probabilities.subspan(begin * classes, count * classes);
    const Matrix chances = ByClass(block, classes, correction.least_probability());
    Matrix corrected(count, classes);
    if (correction.curves().empty()) {
      corrected = chances.array().log() / correction.temperatures(0);
      Softmax(corrected);
    } else {
      const ArrayXd totals = chances.rowwise().sum();
      for (int k = FirstCurve(classes); k < classes; ++k) {
        corrected.col(k) =
            Follow(correction.curves(k - FirstCurve(classes)), LogOdds(chances, totals, k));
      }
      if (classes == 2) {
        corrected.col(0) = 1 - corrected.col(1).array();
      }
      corrected.array().colwise() /= ArrayXd(corrected.rowwise().sum());
      for (Index row = 0, likeliest = 0; row < count && !predictions.empty(); ++row) {
        corrected.row(row).maxCoeff(&likeliest);
        predictions[begin + row] = likeliest;
      }
    }
    Matrix::Map(block.data(), classes, count) = corrected.transpose();
  });
}

}  // namespace leadline::analysis
