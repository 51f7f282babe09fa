#include "core/physics/solver.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/cholesky.h"
#include "core/optimize/lbfgs.h"
#include "core/optimize/stepper.h"
#include "core/physics/collocation.h"

namespace leadline::physics {
namespace {

using Kind = Part::Kind;

// The lengths of a round. A review costs about as much as ten steps of Adam, and L-BFGS forgets its
// curvature at each.
constexpr int kAdamRound = 250;
constexpr int kLbfgsRound = 1000;
constexpr int kMarquardtRound = 15;
constexpr int kStepsBetweenLosses = 25;
// Once training has begun, a field is taken to vary by at least this share of what was expected.
constexpr double kLeastSpread = 1e-3;
// Measurements first count as much as an equation, which draws the network away from solutions such
// as 0. They then count this much less each round, so that it does not bend to their noise.
constexpr double kDataDecay = 0.25;
// A solved problem is left once this many rounds have not cut its residual by this factor.
constexpr int kPatience = 4;
constexpr double kProgress = 0.7;
// Most problems are solved by then, and marching takes several times as long.
constexpr int kRoundsBeforeMarching = 8;
// A residual above this share of the size of its terms is far from solved.
constexpr double kFar = 10 * kSolved;

class Solver {
 public:
  Solver(const Formulation& formulation, const ScaledNetwork& scaled,
         const v1::PinnOptions& options, int member, const Context& context)
      : formulation_(formulation),
        scaled_(scaled),
        options_(options),
        context_(context),
        member_(member),
        random_(context.Stream("training", member)),
        collocation_(formulation, options, member, context),
        window_(formulation.problem.domain),
        data_weight_(std::max(options.data_weight(), 1.0)) {}

  absl::StatusOr<Solution> Run() && {
    RETURN_IF_ERROR(Start());
    RETURN_IF_ERROR(CheckStart());
    RETURN_IF_ERROR(RunAdam());
    if (options_.finish() != "none") {
      RETURN_IF_ERROR(Finish());
    }
    if (best_score_ > std::max(kFar, options_.tolerance()) && !measured() &&
        best_overall_.size() > 0) {
      solution_.x = best_overall_;
    }
    x_ = solution_.x;
    if (measured() && x_.size() > scaled_.network.size() && x_.size() <= kMostForDense) {
      RETURN_IF_ERROR(FindErrors());
    }
    return std::move(solution_);
  }

 private:
  [[nodiscard]] bool measured() const { return formulation_.parts.back().measured != nullptr; }

  absl::Status Start() {
    const std::vector<double> weights = scaled_.network.parameters.Draw<double>(random_);
    x_.setZero(std::ssize(weights) + std::ssize(formulation_.problem.unknowns));
    std::ranges::copy(weights, x_.begin());
    marquardt_ = {};
    return Judge(1);
  }

  [[nodiscard]] absl::Status CheckStart() const {
    for (size_t i = 0; i < findings_.size(); ++i) {
      if (!std::isfinite(findings_[i].relative())) {
        const Statement& statement = formulation_.parts[i].statement;
        return InvalidArgument(
            "%s: %s cannot be computed all over the domain at the start; look for a division by "
            "0, or a root or logarithm of what may be negative",
            statement.origin, Quoted(statement.text));
      }
    }
    return absl::OkStatus();
  }

  // Reviews and scores the weights, and keeps the best so far.
  absl::Status Judge(double least_spread) {
    ASSIGN_OR_RETURN(findings_, Review(formulation_, window_, scaled_, x_, options_.points(),
                                       least_spread, random_, context_));
    double squares = 0;
    double overall = 0;
    worst_ = 0;
    for (size_t i = 0; i < findings_.size(); ++i) {
      const Kind kind = formulation_.parts[i].kind;
      const double relative = kind == Kind::kBuiltInCondition ? 0 : findings_[i].relative();
      const double weight = WeightOf(formulation_.parts[i], options_, options_.data_weight());
      squares += weight * relative * relative;
      if (relative > 0) {
        overall += std::sqrt(weight) * findings_[i].residuals.cwiseAbs().mean() / findings_[i].size;
      }
      worst_ = kind == Kind::kMeasurements ? worst_ : std::max(worst_, relative);
    }
    score_ = std::sqrt(squares);
    // Noise sets the score of a fit to measurements, so there the latest of the near-best is kept.
    constexpr double kNearBest = 1.2;
    if (score_ < (measured() ? kNearBest : 1) * best_score_ && window_.high == scaled_.high) {
      best_score_ = std::min(best_score_, score_);
      solution_.x = x_;
    }
    if (overall < least_overall_ && window_.high == scaled_.high) {
      least_overall_ = overall;
      best_overall_ = x_;
    }
    return absl::OkStatus();
  }

  [[nodiscard]] bool Done() const { return score_ <= options_.tolerance(); }

  absl::Status EndRound() {
    RETURN_IF_ERROR(Judge(kLeastSpread));
    if (!std::isfinite(score_)) {
      x_ = solution_.x;
    }
    return absl::OkStatus();
  }

  WeightedResiduals NextLoss() {
    return {scaled_, context_, collocation_.Next(findings_, data_weight_, random_)};
  }

  absl::Status Record(double share_of_member, double loss) {
    if (std::isfinite(loss)) {
      solution_.losses.push_back(loss);
    }
    return context_.Step((member_ + share_of_member) / options_.members(),
                         solution_.losses.empty() ? 0 : solution_.losses.back());
  }

  [[nodiscard]] double AdamShare() const { return options_.finish() == "none" ? 1 : 0.1; }

  absl::Status RunAdam() {
    // The rate falls over the last steps, so that they end near the floor of the valley.
    constexpr double kFallingShare = 0.3;
    const int steps = options_.adam_steps();
    Stepper<double> adam({}, x_.size());
    Vector gradient;
    for (int step = 0; step < steps && !Done();) {
      WeightedResiduals loss = NextLoss();
      for (const int end = std::min(step + kAdamRound, steps); step < end; ++step) {
        const double value = options_.precision() == "double" ? loss.Gradient<double>(x_, gradient)
                                                              : loss.Gradient<float>(x_, gradient);
        const double share = static_cast<double>(step) / steps;
        RETURN_IF_ERROR(step % kStepsBetweenLosses == 0 ? Record(AdamShare() * share, value)
                                                        : context_.Check());
        if (!gradient.allFinite()) {
          // It has left where the equations can be computed. The finish searches more carefully.
          x_ = solution_.x;
          return EndRound();
        }
        adam.Step(x_, gradient,
                  options_.learning_rate() * std::min(1.0, (1 - share) / kFallingShare));
      }
      RETURN_IF_ERROR(EndRound());
    }
    return absl::OkStatus();
  }

  absl::Status RecordIteration(double loss) {
    const double share = static_cast<double>(solution_.iterations) / options_.max_iterations();
    return Record(AdamShare() + (1 - AdamShare()) * share, loss);
  }

  absl::Status LbfgsRound(WeightedResiduals& loss, int iterations) {
    // Its tests of progress suit values of about 1.
    const double unit = loss.Residuals(x_).squaredNorm();
    const auto objective = [&](const Vector& x, Vector& gradient) {
      const double value = loss.Gradient<double>(x, gradient);
      gradient *= 2 / unit;
      return value / unit;
    };
    const int before = solution_.iterations;
    absl::Status status;
    const auto keep_going = [&](int iteration, double value) {
      solution_.iterations = before + iteration;
      status =
          iteration % kStepsBetweenLosses == 0 ? RecordIteration(value * unit) : context_.Check();
      return status.ok();
    };
    const Vector unbounded = Vector::Constant(x_.size(), INFINITY);
    x_ = MinimizeLbfgs(objective, x_, -unbounded, unbounded,
                       {.max_iterations = iterations,
                        .max_evaluations = 2 * iterations + 50,
                        .memory = 50,
                        .gradient_tolerance = 0,
                        .value_tolerance = 0,
                        .first_step = 1e-3,
                        .keep_going = keep_going})
             .x;
    return status;
  }

  // A field may outgrow its scale, and its output weights then move in proportion to their size.
  [[nodiscard]] Vector Units() const {
    const auto& [matrix, bias] = scaled_.network.output;
    Vector units = Vector::Ones(x_.size());
    for (Index field = 0; field < matrix.rows; ++field) {
      const Index first = matrix.offset + field * matrix.columns;
      const double size = std::max(1.0, x_.segment(first, matrix.columns).norm());
      units.segment(first, matrix.columns).setConstant(size);
      units[bias.offset + field] = size;
    }
    return units;
  }

  absl::Status MarquardtRound(WeightedResiduals& loss, int iterations) {
    for (int i = 0; i < iterations; ++i) {
      ASSIGN_OR_RETURN(const std::optional<double> value,
                       marquardt_.Step(loss, x_, Units(), context_));
      if (!value) {
        break;
      }
      ++solution_.iterations;
      RETURN_IF_ERROR(RecordIteration(*value));
    }
    return absl::OkStatus();
  }

  [[nodiscard]] bool lbfgs() const { return options_.finish() == "lbfgs"; }

  // That share of a usual round of the finishing optimiser.
  absl::Status Round(double share) {
    const int length = std::min(static_cast<int>(share * (lbfgs() ? kLbfgsRound : kMarquardtRound)),
                                options_.max_iterations() - solution_.iterations);
    WeightedResiduals loss = NextLoss();
    RETURN_IF_ERROR(lbfgs() ? LbfgsRound(loss, length) : MarquardtRound(loss, length));
    return EndRound();
  }

  // Goes on to `most` iterations in all.
  absl::Status Converge(int most) {
    double mark = INFINITY;
    for (int idle = 0; solution_.iterations < most && !Done();) {
      const int before = solution_.iterations;
      const bool settled = !measured() || data_weight_ == options_.data_weight();
      data_weight_ = std::max(data_weight_ * kDataDecay, options_.data_weight());
      RETURN_IF_ERROR(Round(1));
      const bool progressed = score_ < kProgress * mark;
      mark = progressed ? score_ : mark;
      idle = progressed || !settled ? 0 : idle + 1;
      if (idle >= kPatience && (worst_ <= kSolved || solution_.iterations == before)) {
        break;
      }
    }
    return absl::OkStatus();
  }

  // Starts again on a short span of time, which grows as it is solved (Krishnapriyan et al., 2021).
  // Trained on all of a long span at once, a network tends to settle on some other solution late
  // in it, such as a state of rest, and to break the equations briefly to get there.
  absl::Status March(int time) {
    constexpr double kFirstShare = 1.0 / 32;
    // The span grows by this share of itself, but by no more than the next of the whole.
    constexpr double kGrowth = 0.25;
    constexpr double kMostGrowth = 0.04;
    constexpr int kMostRoundsInSpan = 6;
    const double width = scaled_.high[time] - scaled_.low[time];
    const Vector before = x_;
    window_.high[time] = scaled_.low[time] + kFirstShare * width;
    RETURN_IF_ERROR(Start());
    for (double share = kFirstShare; share < 1;) {
      for (int round = 0; round < kMostRoundsInSpan && (round == 0 || worst_ > kSolved); ++round) {
        RETURN_IF_ERROR(Round(1.0 / 3));
      }
      if (share == kFirstShare && worst_ > kFar) {
        // The trouble is at the start, so it is not the span's length.
        x_ = before;
        marquardt_ = {};
        window_.high[time] = scaled_.high[time];
        return EndRound();
      }
      share += std::min(kGrowth * share, kMostGrowth);
      window_.high[time] = share < 1 ? scaled_.low[time] + share * width : scaled_.high[time];
      RETURN_IF_ERROR(EndRound());
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    const int time = formulation_.problem.Time();
    const int first_try = kRoundsBeforeMarching * (lbfgs() ? kLbfgsRound / 4 : kMarquardtRound);
    if (time >= 0 && !measured() && options_.resample() &&
        options_.max_iterations() >= 4 * first_try) {
      RETURN_IF_ERROR(Converge(first_try));
      if (best_score_ > std::max(kSolved, options_.tolerance())) {
        RETURN_IF_ERROR(March(time));
      }
    }
    return Converge(options_.max_iterations());
  }

  // From the curvature of the loss, with the equations as constraints and the weights profiled out.
  absl::Status FindErrors() {
    constexpr double kRidge = 1e-13;
    RETURN_IF_ERROR(EndRound());
    WeightedResiduals loss = NextLoss();
    ASSIGN_OR_RETURN(Matrix gram, loss.Gram(x_));
    const Index n = x_.size();
    const Index unknowns = n - scaled_.network.size();
    Index readings = 0;
    for (const Part& part : formulation_.parts) {
      readings += part.measured == nullptr ? 0 : part.measured->points.rows();
    }
    if (readings <= unknowns || !gram.diagonal().allFinite()) {
      return absl::OkStatus();
    }
    const double variance = gram(n, n) / static_cast<double>(readings - unknowns);
    gram.conservativeResize(n, n);
    gram.diagonal().array() += kRidge * gram.diagonal().mean();
    ASSIGN_OR_RETURN(const Cholesky factor, Cholesky::Of(gram, context_));
    const double least_variance = data_weight_ * kSolved * kSolved / static_cast<double>(readings);
    solution_.errors.resize(unknowns);
    solution_.doubts.resize(unknowns);
    for (Index k = 0; k < unknowns; ++k) {
      const Index at = n - unknowns + k;
      const double looseness = factor.Solve(Vector::Unit(n, at))[at];
      solution_.errors[k] = std::sqrt(variance * looseness);
      solution_.doubts[k] = std::sqrt(std::max(variance, least_variance) * looseness);
    }
    return absl::OkStatus();
  }

  const Formulation& formulation_;
  const ScaledNetwork& scaled_;
  const v1::PinnOptions& options_;
  const Context& context_;
  int member_;
  Random random_;
  Collocation collocation_;
  // The part of the domain that is being trained on.
  Domain window_;
  double data_weight_;
  LevenbergMarquardt marquardt_;
  Vector x_;
  std::vector<Finding> findings_;
  // The root of the loss on fresh points, and the largest relative residual but for measurements.
  double score_ = INFINITY;
  double worst_ = INFINITY;
  double best_score_ = INFINITY;
  // The best by mean absolute residuals. Where there is a singularity, as at a corner between two
  // values, the score only says how near to it a point fell, and favours a barely trained network.
  double least_overall_ = INFINITY;
  Vector best_overall_;
  Solution solution_;
};

}  // namespace

absl::StatusOr<Solution> Solve(const Formulation& formulation, const ScaledNetwork& scaled,
                               const v1::PinnOptions& options, int member, const Context& context) {
  return Solver(formulation, scaled, options, member, context).Run();
}

absl::StatusOr<std::vector<Finding>> FinalReview(const Formulation& formulation,
                                                 const ScaledNetwork& scaled, const Vector& x,
                                                 Index points, const Context& context) {
  Random random = context.Stream("verdict");
  return Review(formulation, formulation.problem.domain, scaled, x, std::max(points, kLeastJudged),
                kLeastSpread, random, context);
}

}  // namespace leadline::physics
