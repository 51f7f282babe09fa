#include "core/optimize/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace leadline {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The weak Wolfe conditions, with the usual constants for a quasi-Newton method.
constexpr double kSufficientDecrease = 1e-4;
constexpr double kCurvature = 0.9;
constexpr int kMostTrials = 20;
// A variable this close to a bound is on it.
constexpr double kTouching = 1e-12;

struct Point {
  Vector x;
  Vector gradient;
  double value = kInfinity;
};

// The latest steps and the changes of gradient over them, which stand in for the inverse Hessian.
class History {
 public:
  History(Index variables, int memory, const Matrix& guess)
      : guess_(guess),
        steps_(variables, memory),
        changes_(variables, memory),
        rho_(memory),
        alpha_(memory) {}

  [[nodiscard]] bool empty() const { return count_ == 0; }
  void Clear() { count_ = 0; }

  void Add(const Point& from, const Point& to) {
    steps_.col(Slot(count_)) = to.x - from.x;
    changes_.col(Slot(count_)) = to.gradient - from.gradient;
    ++count_;
  }

  // The two-loop recursion on the variables where `free` is 1; `v` is 0 on the others. Pairs that
  // show no upward curvature there are skipped. Returns false if all are.
  bool ApplyInverseHessian(const Vector& free, Vector& v) {
    const Index oldest = std::max<Index>(0, count_ - steps_.cols());
    const bool guessed = guess_.size() > 0;
    double scale = 0;
    for (Index pair = count_ - 1; pair >= oldest; --pair) {
      const Index k = Slot(pair);
      const auto change = changes_.col(k).cwiseProduct(free);
      const double curvature = change.dot(steps_.col(k));
      const double squared_change = change.squaredNorm();
      const bool usable = curvature > 1e-10 * std::sqrt(squared_change) * steps_.col(k).norm();
      rho_[k] = usable ? 1 / curvature : 0;
      alpha_[k] = rho_[k] * steps_.col(k).dot(v);
      v -= alpha_[k] * change;
      if (usable && scale == 0) {
        scale = curvature / (guessed ? change.dot(Guess(change)) : squared_change);
      }
    }
    if (guessed) {
      v = Guess(v).cwiseProduct(free);
    }
    if (scale == 0) {
      return false;
    }
    v *= scale;
    for (Index pair = oldest; pair < count_; ++pair) {
      const Index k = Slot(pair);
      v += (alpha_[k] - rho_[k] * changes_.col(k).dot(v)) * steps_.col(k).cwiseProduct(free);
    }
    return true;
  }

 private:
  [[nodiscard]] Index Slot(Index pair) const { return pair % steps_.cols(); }
  [[nodiscard]] Vector Guess(const Vector& v) const { return guess_ * v; }

  const Matrix& guess_;
  Matrix steps_;
  Matrix changes_;
  Vector rho_;
  Vector alpha_;
  Index count_ = 0;
};

// The share of a failed step to try next: the least of the cubic through the values and slopes at
// its ends (Nocedal & Wright, equation 3.59), kept away from both.
double Backtrack(double rise, double slope_before, double slope_after) {
  const double d1 = slope_before + slope_after - 3 * rise;
  const double d2 = std::sqrt(d1 * d1 - slope_before * slope_after);
  const double share = 1 - (slope_after + d2 - d1) / (slope_after - slope_before + 2 * d2);
  return std::isfinite(share) ? std::clamp(share, 0.1, 0.6) : 0.25;
}

class Search {
 public:
  Search(Objective objective, const Vector& lower, const Vector& upper, const LbfgsOptions& options)
      : objective_(objective),
        lower_(lower),
        upper_(upper),
        options_(options),
        history_(lower.size(), std::max(options.memory, 1), options.inverse_hessian),
        free_(lower.size()) {}

  LbfgsSummary Run(Vector start) {
    here_.x = std::move(start);
    Evaluate(here_);
    const LbfgsEnd end = here_.value < kInfinity ? Descend() : LbfgsEnd::kStalled;
    return {std::move(here_.x), here_.value, end, iterations_, evaluations_};
  }

 private:
  LbfgsEnd Descend() {
    double gain = kInfinity;
    while (true) {
      for (Index i = 0; i < free_.size(); ++i) {
        free_[i] = Blocked(i, -here_.gradient[i]) ? 0 : 1;
      }
      direction_ = -here_.gradient.cwiseProduct(free_);
      if ((direction_.array().abs() <= options_.gradient_tolerance).all()) {
        return LbfgsEnd::kConverged;
      }
      if (!history_.ApplyInverseHessian(free_, direction_) &&
          options_.inverse_hessian.size() == 0) {
        direction_ *= options_.first_step / direction_.stableNorm();
      }
      const double promise = -0.5 * here_.gradient.dot(direction_);
      const double negligible = options_.value_tolerance * std::max(1.0, std::abs(here_.value));
      if (gain <= negligible && promise <= negligible) {
        return LbfgsEnd::kConverged;
      }
      if (iterations_ >= options_.max_iterations || evaluations_ >= options_.max_evaluations) {
        return LbfgsEnd::kOutOfBudget;
      }
      if (!SearchLine(negligible)) {
        if (promise <= negligible) {
          return LbfgsEnd::kConverged;
        }
        if (history_.empty() && evaluations_ < options_.max_evaluations) {
          return LbfgsEnd::kStalled;
        }
        history_.Clear();
        continue;
      }
      gain = here_.value - next_.value;
      history_.Add(here_, next_);
      std::swap(here_, next_);
      ++iterations_;
      if (options_.keep_going && !options_.keep_going(iterations_, here_.value)) {
        return LbfgsEnd::kStopped;
      }
    }
  }

  [[nodiscard]] double Room(Index i, double heading) const {
    return heading > 0 ? upper_[i] - here_.x[i] : here_.x[i] - lower_[i];
  }

  [[nodiscard]] bool Blocked(Index i, double heading) const {
    return Room(i, heading) <= kTouching * (1 + std::abs(here_.x[i]));
  }

  void Evaluate(Point& point) {
    point.x = point.x.cwiseMax(lower_).cwiseMin(upper_);
    point.gradient.setZero(point.x.size());
    point.value = objective_(point.x, point.gradient);
    ++evaluations_;
    if (!std::isfinite(point.value) || !point.gradient.allFinite()) {
      point.value = kInfinity;
    }
  }

  // Looks along the projection of `direction_` for a lower point, and leaves it in `next_`.
  bool SearchLine(double negligible) {
    // The steps at which the path first bends at a bound, and at which it stops moving.
    double first_bend = kInfinity;
    double last_bend = 0;
    for (Index i = 0; i < direction_.size(); ++i) {
      if (direction_[i] != 0 && !Blocked(i, direction_[i])) {
        const double bend = Room(i, direction_[i]) / std::abs(direction_[i]) * (1 + kTouching);
        first_bend = std::min(first_bend, bend);
        last_bend = std::max(last_bend, bend);
      }
    }
    next_.value = kInfinity;
    bool overshot = false;
    double step = std::min(1.0, last_bend);
    for (int tried = 0; tried < kMostTrials && evaluations_ < options_.max_evaluations; ++tried) {
      trial_.x = here_.x + step * direction_;
      Evaluate(trial_);
      const double slope_before = here_.gradient.dot(trial_.x - here_.x);
      const double slope_after = trial_.gradient.dot(trial_.x - here_.x);
      const double rise = trial_.value - here_.value;
      if (rise < 0 && rise <= kSufficientDecrease * slope_before && trial_.value < next_.value) {
        std::swap(next_, trial_);
        if (overshot || slope_after >= kCurvature * slope_before || step >= last_bend) {
          break;
        }
        step = std::min(4 * step, last_bend);
      } else if (next_.value < kInfinity || (step <= first_bend && -slope_before <= negligible)) {
        // Either a lower point is in hand, or no shorter step could gain enough to matter.
        break;
      } else {
        overshot = true;
        // Stopping at the bend puts a variable on its bound, instead of creeping up to it.
        const double shorter = step * Backtrack(rise, slope_before, slope_after);
        step = first_bend < step ? std::max(shorter, first_bend) : shorter;
      }
    }
    return next_.value < kInfinity;
  }

  Objective objective_;
  const Vector& lower_;
  const Vector& upper_;
  const LbfgsOptions& options_;
  History history_;
  Vector free_;
  Vector direction_;
  Point here_;
  Point next_;
  Point trial_;
  int iterations_ = 0;
  int evaluations_ = 0;
};

}  // namespace

LbfgsSummary MinimizeLbfgs(Objective objective, Vector start, const Vector& lower,
                           const Vector& upper, const LbfgsOptions& options) {
  return Search(objective, lower, upper, options).Run(std::move(start));
}

}  // namespace leadline
