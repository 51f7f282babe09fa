#include "core/markov/baum_welch.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/markov/expectation.h"

namespace leadline::markov {
namespace {

// Well-separated states converge within so many plain steps.
constexpr int kPlainSteps = 10;
// A count below this says nothing, and dividing by it is not safe.
constexpr double kLeastCount = 1e-100;

void NormaliseRows(MatrixView rows) {
  const Vector sums = rows.rowwise().sum();
  rows.array().colwise() /= sums.array();
}

void UpdateChances(const ConstMatrixView& counts, double smoothing, MatrixView chances) {
  Matrix smoothed = (chances.array() > 0).select(counts.array() + smoothing, 0);
  for (Index k = 0; k < chances.rows(); ++k) {
    if (const double sum = smoothed.row(k).sum(); sum > kLeastCount) {
      chances.row(k) = smoothed.row(k) / sum;
    }
  }
}

void UpdateGaussians(const Tally& tally, const Training& training, Index k, Hmm& hmm) {
  const Index width = hmm.means.cols();
  const Vector shifts = tally.sums.row(k).cwiseQuotient(tally.weights.row(k));
  for (Index j = 0; j < width; ++j) {
    const double weight = tally.weights(k, j);
    if (weight < kLeastCount) {
      continue;
    }
    hmm.means(k, j) += shifts[j];
    for (Index i = 0; hmm.full && i < j; ++i) {
      const double covariance = tally.squares(k, i * width + j) / weight - shifts[i] * shifts[j];
      hmm.spreads(k, i * width + j) = covariance;
      hmm.spreads(k, j * width + i) = covariance;
    }
    const Index at = hmm.VarianceAt(j);
    hmm.spreads(k, at) = std::max(tally.squares(k, at) / weight - shifts[j] * shifts[j], 0.0) +
                         training.ridge * training.variances[j];
  }
}

Hmm Maximise(Hmm hmm, const Tally& tally, const Training& training) {
  const Index states = hmm.states();
  UpdateChances(Matrix::Map(tally.firsts.data(), 1, states), training.smoothing,
                Matrix::Map(hmm.chain.initial.data(), 1, states));
  UpdateChances(tally.moves.topLeftCorner(states, states), training.smoothing,
                hmm.chain.transitions);
  for (size_t i = 1; i < training.offsets.size(); ++i) {
    const Index first = training.offsets[i - 1];
    const Index count = training.offsets[i] - first;
    UpdateChances(tally.symbols.block(0, first, states, count), training.smoothing,
                  hmm.symbols.middleCols(first, count));
  }
  for (Index k = 0; k < states; ++k) {
    UpdateGaussians(tally, training, k, hmm);
  }
  return hmm;
}

// A model, with what the data say of it.
struct Point {
  Hmm hmm;
  Tally tally;
  // What the steps raise: the log-likelihood, plus the log of the prior that smoothing stands for.
  double objective = 0;
};

double SumOfLogs(const ConstMatrixView& chances) {
  return (chances.array() > 0).select(chances.array(), 1).log().sum();
}

// The parameters that are extrapolated, in units that make them comparable. Full covariances are
// left out, as they might not stay positive definite.
Vector Flatten(const Hmm& hmm, const Training& training) {
  const Matrix means = (hmm.means.rowwise() - training.centres.transpose()) *
                       training.variances.cwiseSqrt().cwiseInverse().asDiagonal();
  const Matrix spreads =
      hmm.full ? Matrix() : Matrix(hmm.spreads * training.variances.cwiseInverse().asDiagonal());
  Vector flat(hmm.chain.transitions.size() + hmm.symbols.size() + means.size() + spreads.size());
  Index at = 0;
  for (const Matrix* part : {&hmm.chain.transitions, &hmm.symbols, &means, &spreads}) {
    flat.segment(at, part->size()) = Vector::Map(part->data(), part->size());
    at += part->size();
  }
  return flat;
}

// Follows the parabola through three successive models. A `stride` of 1 gives the last.
Hmm Extrapolate(const Hmm& first, const Hmm& second, Hmm third, double stride,
                const Training& training) {
  // No chance or variance falls below this share of its last value.
  constexpr double kLeastShare = 0.2;
  const auto ahead = [&](const Matrix& a, const Matrix& b, const Matrix& c) -> Matrix {
    return a + 2 * stride * (b - a) + stride * stride * ((c - b) - (b - a));
  };
  const auto positive = [&](const Matrix& a, const Matrix& b, Matrix& c) {
    c = (c.array() > 0).select(ahead(a, b, c).cwiseMax(kLeastShare * c), 0).eval();
  };
  positive(first.chain.transitions, second.chain.transitions, third.chain.transitions);
  positive(first.symbols, second.symbols, third.symbols);
  third.means = ahead(first.means, second.means, third.means);
  if (!third.full) {
    positive(first.spreads, second.spreads, third.spreads);
    for (Index j = 0; j < third.spreads.cols(); ++j) {
      third.spreads.col(j) = third.spreads.col(j).cwiseMax(training.ridge * training.variances[j]);
    }
  }
  Normalise(third, training.offsets);
  return third;
}

class Climb {
 public:
  Climb(const Steps& steps, const Training& training, const Context& context)
      : expectation_(steps), steps_(steps.count()), training_(training), context_(context) {}

  absl::StatusOr<HmmFit> From(Hmm start) {
    ASSIGN_OR_RETURN(here_, Score(std::move(start)));
    bool converged = training_.iterations == 0;
    while (!converged && StepsLeft() > 0) {
      const double before = here_.objective;
      const bool leaps = losses_.size() >= kPlainSteps && StepsLeft() >= 3;
      RETURN_IF_ERROR(leaps ? Leap() : Step());
      converged = std::abs(here_.objective - before) < training_.tolerance * steps_;
    }
    const Vector visits = here_.tally.visits.head(here_.hmm.states());
    return HmmFit{std::move(here_.hmm), here_.tally.log_likelihood, visits, converged,
                  std::move(losses_)};
  }

 private:
  [[nodiscard]] Index StepsLeft() const { return training_.iterations - std::ssize(losses_); }

  absl::StatusOr<Point> Score(Hmm hmm) {
    ASSIGN_OR_RETURN(Tally tally, expectation_.Under(hmm, context_));
    const double prior =
        SumOfLogs(hmm.chain.initial) + SumOfLogs(hmm.chain.transitions) + SumOfLogs(hmm.symbols);
    const double objective = tally.log_likelihood + training_.smoothing * prior;
    return Point{std::move(hmm), std::move(tally), objective};
  }

  absl::Status Record() {
    losses_.push_back(-here_.tally.log_likelihood / steps_);
    return context_.Step(1.0 * losses_.size() / training_.iterations, losses_.back());
  }

  absl::Status Step() {
    ASSIGN_OR_RETURN(here_, Score(Maximise(here_.hmm, here_.tally, training_)));
    return Record();
  }

  // A plain step, one along the parabola that it starts, and a plain one to settle.
  absl::Status Leap() {
    constexpr double kStrideFactor = 4;
    const Hmm first = here_.hmm;
    RETURN_IF_ERROR(Step());
    Hmm third = Maximise(here_.hmm, here_.tally, training_);
    const Vector middle = Flatten(here_.hmm, training_);
    const Vector slope = middle - Flatten(first, training_);
    const Vector bend = Flatten(third, training_) - middle - slope;
    const double stride =
        bend.norm() > 0 ? std::clamp(slope.norm() / bend.norm(), 1.0, longest_stride_) : 1;
    absl::StatusOr<Point> far =
        Score(Extrapolate(first, here_.hmm, std::move(third), stride, training_));
    if (far.ok() && far->objective >= here_.objective) {
      here_ = *std::move(far);
      longest_stride_ *= stride == longest_stride_ ? kStrideFactor : 1;
    } else {
      longest_stride_ = std::max(2.0, stride / kStrideFactor);
    }
    RETURN_IF_ERROR(Record());
    return Step();
  }

  Expectation expectation_;
  const double steps_;
  const Training& training_;
  const Context& context_;
  Point here_;
  std::vector<double> losses_;
  double longest_stride_ = 4;
};

}  // namespace

void Normalise(Hmm& hmm, const std::vector<Index>& offsets) {
  hmm.chain.initial /= hmm.chain.initial.sum();
  NormaliseRows(hmm.chain.transitions);
  for (size_t i = 1; i < offsets.size(); ++i) {
    NormaliseRows(hmm.symbols.middleCols(offsets[i - 1], offsets[i] - offsets[i - 1]));
  }
}

absl::StatusOr<HmmFit> RunBaumWelch(const Steps& steps, Hmm start, const Training& training,
                                    const Context& context) {
  return Climb(steps, training, context).From(std::move(start));
}

}  // namespace leadline::markov
