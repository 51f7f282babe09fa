#include "core/tree/loss.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/numeric/softmax.h"
#include "core/tree/errors.h"

namespace leadline::tree {
namespace {

using Eigen::ArrayXd;

// In the order of their kinds.
constexpr std::array kNames = {"squared",  "absolute",    "huber",  "quantile",
                               "logistic", "exponential", "softmax"};
constexpr Index kBlockRows = 2048;
// Odds beyond e to this are as good as certain, and keep every sum finite.
constexpr double kLargestLogOdds = 200;
// In log-odds. Where a leaf is sure and wrong its curvature vanishes, and Newton's step is wild.
constexpr double kLargestStep = 10;

// The rows' targets less their scores, if they have any.
std::vector<Weighted> ErrorsOf(const TrainingSet& set, const double* scores,
                               std::span<const int32_t> rows) {
  std::vector<Weighted> errors;
  errors.reserve(rows.size());
  for (const int32_t row : rows) {
    errors.push_back({set.targets[row] - (scores == nullptr ? 0 : scores[row]), set.weights[row]});
  }
  return errors;
}

double Bend(const TrainingSet& set, const Standing& standing, double quantile) {
  std::vector<Weighted> sizes;
  sizes.reserve(set.rows());
  for (int row = 0; row < set.rows(); ++row) {
    // Errors of 0 are left out: were they most of them, nothing else would count.
    const double size = std::abs(set.targets[row] - standing.scores(row, 0));
    if (standing.training_weights[row] > 0 && size > 0) {
      sizes.push_back({size, set.weights[row]});
    }
  }
  return sizes.empty() ? 0 : QuantileOf(sizes, quantile);
}

}  // namespace

absl::StatusOr<BoostingLoss> BoostingLoss::Of(const v1::GradientBoostingOptions& options,
                                              int classes) {
  Kind kind = classes == 2 ? kLogistic : (classes > 0 ? kSoftmax : kSquared);
  if (options.has_loss()) {
    kind = static_cast<Kind>(std::ranges::find(kNames, options.loss()) - kNames.begin());
  }
  if (classes == 0 && kind >= kLogistic) {
    return InvalidArgument(
        "option loss: %s is for classes; choose squared, absolute, huber or quantile, or set task "
        "to classification",
        options.loss());
  }
  if (classes > 0 && (kind < kLogistic || (classes > 2 && kind != kSoftmax))) {
    return InvalidArgument("option loss: %s is for %s, and the target has %d classes; choose %s",
                           options.loss(), kind < kLogistic ? "numbers" : "two classes", classes,
                           classes > 2 ? "softmax" : "logistic, exponential or softmax");
  }
  if (options.has_quantile() && kind != kHuber && kind != kQuantile) {
    return InvalidArgument(
        "option quantile: the %s loss takes none; set loss to quantile or huber, or leave it out",
        kNames[kind]);
  }
  const double quantile =
      options.has_quantile() ? options.quantile() : (kind == kHuber ? 0.9 : 0.5);
  return BoostingLoss(classes == 1 ? kSoftmax : kind, quantile, classes);
}

std::string BoostingLoss::name() const { return kNames[kind_]; }

double BoostingLoss::Start(const TrainingSet& set, std::span<const int32_t> rows,
                           int output) const {
  if (classes_ == 0 && kind_ != kSquared) {
    std::vector<Weighted> targets = ErrorsOf(set, nullptr, rows);
    return QuantileOf(targets, centre());
  }
  const int label = kind_ == kSoftmax ? output : 1;
  const double origin = classes_ == 0 ? set.targets[rows[0]] : 0;
  double sum = 0;
  double weight = 0;
  for (const int32_t row : rows) {
    const double target = set.targets[row];
    sum += set.weights[row] * (classes_ == 0 ? target - origin : target == label);
    weight += set.weights[row];
  }
  if (classes_ == 0) {
    return origin + sum / weight;
  }
  // A fold may lack a rare class.
  const double least = 0.1 / set.rows();
  const double share = std::clamp(sum / weight, least, 1 - least);
  return std::log(kind_ == kSoftmax ? share : share / (1 - share));
}

ArrayXd BoostingLoss::OfNumbers(const TrainingSet& set, Index first, Index count,
                                Standing& standing) const {
  const ArrayXd errors =
      ArrayXd::Map(&set.targets[first], count) - ArrayXd::Map(&standing.scores(first, 0), count);
  auto slopes = ArrayXd::Map(&standing.slopes(first, 0), count);
  standing.curvatures.middleRows(first, count).setOnes();
  if (kind_ == kSquared) {
    slopes = -errors;
    return errors.square();
  }
  if (kind_ == kHuber) {
    slopes = (-errors).max(-standing.bend).min(standing.bend);
    // The bend moves from round to round, so the loss itself could not compare two of them.
    return errors.abs();
  }
  const double scale = kind_ == kAbsolute ? 2 : 1;
  slopes = scale *
           ((errors < 0).cast<double>() * (1 - centre()) - (errors > 0).cast<double>() * centre());
  return -slopes * errors;
}

ArrayXd BoostingLoss::OfClasses(const TrainingSet& set, Index first, Index count,
                                Standing& standing) const {
  const auto labels = ArrayXd::Map(&set.targets[first], count);
  if (kind_ == kSoftmax) {
    Matrix chances = standing.scores.middleRows(first, count);
    ArrayXd losses = Softmax(chances);
    standing.curvatures.middleRows(first, count) = chances.array() * (1 - chances.array()).max(0);
    for (Index row = 0; row < count; ++row) {
      const auto label = static_cast<Index>(labels[row]);
      chances(row, label) -= 1;
      losses[row] -= standing.scores(first + row, label);
    }
    standing.slopes.middleRows(first, count) = chances;
    return losses;
  }
  auto slopes = ArrayXd::Map(&standing.slopes(first, 0), count);
  auto curvatures = ArrayXd::Map(&standing.curvatures(first, 0), count);
  const auto signs = 1 - 2 * labels;
  const ArrayXd against = (signs * ArrayXd::Map(&standing.scores(first, 0), count))
                              .max(-kLargestLogOdds)
                              .min(kLargestLogOdds);
  if (kind_ == kExponential) {
    ArrayXd losses = (against / 2).exp();
    slopes = signs * losses / 2;
    curvatures = losses / 4;
    return losses;
  }
  const ArrayXd odds = against.exp();
  curvatures = (1 + odds).inverse();
  slopes = signs * odds * curvatures;
  curvatures *= odds * curvatures;
  return (1 + odds).log();
}

void BoostingLoss::Update(const TrainingSet& set, Standing& standing) const {
  if (kind_ == kHuber) {
    standing.bend = Bend(set, standing, quantile_);
  }
  standing.slopes.resizeLike(standing.scores);
  standing.curvatures.resizeLike(standing.scores);
  Eigen::ArrayX2d sums((set.rows() - 1) / kBlockRows + 1, 2);
  ParallelBlocks(set.rows(), kBlockRows, [&](Index first, Index count) {
    const ArrayXd losses = classes_ > 0 ? OfClasses(set, first, count, standing)
                                        : OfNumbers(set, first, count, standing);
    const auto weights = standing.training_weights.segment(first, count);
    standing.slopes.middleRows(first, count).array().colwise() *= weights;
    standing.curvatures.middleRows(first, count).array().colwise() *= weights;
    sums(first / kBlockRows, 0) = (losses * weights).sum();
    sums(first / kBlockRows, 1) = (losses * standing.held_out_weights.segment(first, count)).sum();
  });
  standing.training_loss = sums.col(0).sum();
  standing.held_out_loss = sums.col(1).sum();
}

double BoostingLoss::Step(const TrainingSet& set, const Standing& standing,
                          std::span<const int32_t> rows, double newton) const {
  if (classes_ > 0) {
    return std::clamp(newton, -kLargestStep, kLargestStep);
  }
  if (kind_ == kSquared) {
    return newton;
  }
  std::vector<Weighted> errors = ErrorsOf(set, standing.scores.data(), rows);
  const double middle = QuantileOf(errors, centre());
  if (kind_ != kHuber) {
    return middle;
  }
  double pull = 0;
  double weight = 0;
  for (const Weighted& error : errors) {
    pull += error.weight * std::clamp(error.value - middle, -standing.bend, standing.bend);
    weight += error.weight;
  }
  return middle + pull / weight;
}

}  // namespace leadline::tree
