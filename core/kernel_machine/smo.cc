#include "core/kernel_machine/smo.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace leadline::kernel_machine {
namespace {

using Eigen::ArrayXd;

constexpr Index kWorkingSet = KernelCache::kMostAtOnce;

// A coefficient's residual plus these is how fast the objective falls as it rises, and how fast it
// rises as it falls. They are infinite where a bound is in the way. A step moves one coefficient up
// and another down, so the optimum is where no `rising` is above any `falling`.
struct Shifts {
  ArrayXd rising;
  ArrayXd falling;

  explicit Shifts(const Dual& dual) : rising(dual.lower.size()), falling(dual.lower.size()) {
    for (Index i = 0; i < rising.size(); ++i) {
      Update(dual, i);
    }
  }

  void Update(const Dual& dual, Index i) {
    const double b = dual.coefficients[i];
    rising[i] = b >= dual.upper[i] ? -INFINITY : b >= 0 ? -dual.epsilon : dual.epsilon;
    falling[i] = b <= dual.lower[i] ? INFINITY : b > 0 ? -dual.epsilon : dual.epsilon;
  }

  [[nodiscard]] bool Free(Index i) const { return rising[i] == falling[i]; }
};

struct Extremes {
  double highest_rising;
  double lowest_falling;

  static Extremes Of(const Dual& dual, const Shifts& shifts) {
    return {(dual.residuals.array() + shifts.rising).maxCoeff(),
            (dual.residuals.array() + shifts.falling).minCoeff()};
  }
  [[nodiscard]] double gap() const { return highest_rising - lowest_falling; }
};

Dual PartOf(const Dual& dual, const std::vector<int32_t>& rows) {
  return {dual.lower(rows), dual.upper(rows), dual.epsilon, dual.coefficients(rows),
          dual.residuals(rows)};
}

// Finding the value first is quicker, since only that is vectorised.
Index Largest(const ArrayXd& values) {
  const Index found = std::find(values.begin(), values.end(), values.maxCoeff()) - values.begin();
  return std::min(found, values.size() - 1);
}

// SMO on a problem whose whole matrix is at hand. Returns how many steps it took.
int64_t StepPairs(const Matrix& kernel, double tolerance, int64_t max_steps, Dual& dual) {
  // Copies of a row have no curvature between them.
  constexpr double kLeastCurvature = 1e-12;
  Shifts shifts(dual);
  const ArrayXd diagonal = kernel.diagonal();
  ArrayXd slopes(diagonal.size());
  ArrayXd gains(diagonal.size());
  Vector& b = dual.coefficients;
  for (int64_t steps = 0; steps < max_steps; ++steps) {
    slopes = dual.residuals.array() + shifts.rising;
    const Index i = Largest(slopes);
    const double highest = slopes[i];
    slopes = (highest - dual.residuals.array() - shifts.falling).max(0);
    if (slopes.maxCoeff() <= tolerance) {
      return steps;
    }
    const auto curvatures =
        (diagonal + diagonal[i] - 2 * kernel.col(i).array()).max(kLeastCurvature);
    gains = slopes.square() / curvatures;
    const Index j = Largest(gains);
    // The objective has a corner at 0, so a step stops there too.
    const double ceiling = b[i] < 0 ? 0 : dual.upper[i];
    const double floor = b[j] > 0 ? 0 : dual.lower[j];
    const double step = std::min({slopes[j] / curvatures[j], ceiling - b[i], b[j] - floor});
    b[i] = step == ceiling - b[i] ? ceiling : b[i] + step;
    b[j] = step == b[j] - floor ? floor : b[j] - step;
    dual.residuals -= step * (kernel.col(i) - kernel.col(j));
    shifts.Update(dual, i);
    shifts.Update(dual, j);
  }
  return max_steps;
}

class Solver {
 public:
  Solver(KernelCache& cache, const SmoOptions& options, const Context& context, Dual& dual)
      : cache_(cache),
        options_(options),
        context_(context),
        dual_(dual),
        shifts_(dual),
        taken_(dual.lower.size()) {}

  absl::StatusOr<SmoSummary> Run() {
    constexpr int kRoundsPerShrink = 8;
    for (int64_t round = 1;; ++round) {
      const Extremes extremes = Extremes::Of(dual_, shifts_);
      const double gap = extremes.gap();
      if (gap <= options_.tolerance || steps_ >= options_.max_steps) {
        return SmoSummary{steps_, gap <= options_.tolerance};
      }
      // The gap starts near 2, and falls about geometrically.
      progress_ = std::max(progress_, std::log(2 / gap) / std::log(2 / options_.tolerance));
      RETURN_IF_ERROR(context_.Step(progress_, gap));
      ChooseWorkingSet(extremes);
      RETURN_IF_ERROR(Improve(gap));
      if (options_.shrinking && round % kRoundsPerShrink == 0) {
        RETURN_IF_ERROR(Shrink());
      }
    }
  }

 private:
  // Adds the `count` rows whose sign * (residual + shift) is highest, and above `least`.
  void TakeHighest(double sign, const ArrayXd& shift, double least, size_t count) {
    std::vector<std::pair<double, int32_t>> best;
    const auto trim = [&] {
      std::nth_element(best.begin(), best.begin() + count - 1, best.end(), std::greater());
      best.resize(count);
      least = best.back().first;
    };
    for (int32_t i = 0; i < shift.size(); ++i) {
      if (const double value = sign * (dual_.residuals[i] + shift[i]);
          value > least && taken_[i] == 0) {
        best.emplace_back(value, i);
        if (best.size() == 2 * count) {
          trim();
        }
      }
    }
    if (best.size() > count) {
      trim();
    }
    for (const auto& entry : best) {
      working_.push_back(entry.second);
      taken_[entry.second] = 1;
    }
  }

  // The newest free rows of the last round stay, which stops the rounds from undoing each other.
  void ChooseWorkingSet(const Extremes& extremes) {
    std::erase_if(working_, [&](int32_t i) { return !shifts_.Free(i); });
    working_.erase(working_.begin(),
                   working_.end() - std::min<Index>(working_.size(), kWorkingSet / 2));
    for (const int32_t i : working_) {
      taken_[i] = 1;
    }
    TakeHighest(1, shifts_.rising, extremes.lowest_falling, (kWorkingSet - working_.size()) / 2);
    TakeHighest(-1, shifts_.falling, -extremes.highest_rising, kWorkingSet - working_.size());
    for (const int32_t i : working_) {
      taken_[i] = 0;
    }
  }

  absl::Status Improve(double gap) {
    // The rows outside are about to move, so it does not pay to go further.
    constexpr double kShareOfGap = 0.1;
    constexpr int64_t kMostSteps = 8 * kWorkingSet;
    const std::vector<const float*> rows = cache_.Fetch(working_);
    Matrix kernel(rows.size(), rows.size());
    for (Index j = 0; j < kernel.cols(); ++j) {
      for (Index i = j; i < kernel.rows(); ++i) {
        kernel(i, j) = kernel(j, i) = rows[j][working_[i]];
      }
    }
    Dual part = PartOf(dual_, working_);
    const int64_t steps = StepPairs(kernel, std::max(options_.tolerance / 2, kShareOfGap * gap),
                                    std::min(kMostSteps, options_.max_steps - steps_), part);
    steps_ += std::max<int64_t>(steps, 1);
    return Adopt(working_, part.coefficients);
  }

  // Gives those rows new coefficients, and brings every residual up to date.
  absl::Status Adopt(const std::vector<int32_t>& rows, const Vector& coefficients) {
    std::vector<int32_t> moved;
    std::vector<double> falls;
    for (size_t k = 0; k < rows.size(); ++k) {
      if (double& own = dual_.coefficients[rows[k]]; own != coefficients[k]) {
        moved.push_back(rows[k]);
        falls.push_back(own - coefficients[k]);
        own = coefficients[k];
        shifts_.Update(dual_, rows[k]);
      }
      if (moved.size() == kWorkingSet || k + 1 == rows.size()) {
        RETURN_IF_ERROR(context_.Check());
        cache_.AddRows(moved, falls, dual_.residuals);
        moved.clear();
        falls.clear();
      }
    }
    return absl::OkStatus();
  }

  // Once most rows are in no pair that could improve, the rest are solved as a smaller problem.
  absl::Status Shrink() {
    constexpr Index kFewestRows = 2000;
    constexpr double kMostActive = 0.4;
    // Rows that were set aside are looked at again once the gap has fallen this far.
    constexpr double kShareOfGap = 0.03;
    const Index rows = dual_.residuals.size();
    const Extremes extremes = Extremes::Of(dual_, shifts_);
    if (rows < kFewestRows || extremes.gap() <= options_.tolerance) {
      return absl::OkStatus();
    }
    std::vector<int32_t> active;
    for (int32_t i = 0; i < rows; ++i) {
      if (dual_.residuals[i] + shifts_.rising[i] >= extremes.lowest_falling ||
          dual_.residuals[i] + shifts_.falling[i] <= extremes.highest_rising) {
        active.push_back(i);
      }
    }
    if (active.size() > kMostActive * rows) {
      return absl::OkStatus();
    }
    const PackedPoints points = cache_.points().Subset(active);
    KernelCache cache(points, cache_.budget() / 3, cache_, active);
    Dual part = PartOf(dual_, active);
    const SmoOptions options{
        .tolerance = std::max(options_.tolerance, kShareOfGap * extremes.gap()),
        .max_steps = options_.max_steps - steps_};
    ASSIGN_OR_RETURN(const SmoSummary summary,
                     SolveDual(cache, options, {.cancelled = context_.cancelled}, part));
    steps_ += summary.steps;
    return Adopt(active, part.coefficients);
  }

  KernelCache& cache_;
  const SmoOptions options_;
  const Context& context_;
  Dual& dual_;
  Shifts shifts_;
  std::vector<int32_t> working_;
  std::vector<char> taken_;
  int64_t steps_ = 0;
  double progress_ = 0;
};

}  // namespace

double Dual::Bias() const {
  const Shifts shifts(*this);
  const auto free = shifts.rising == shifts.falling;
  if (free.any()) {
    return free.select(residuals.array() + shifts.rising, 0).sum() / free.count();
  }
  // Any value between them is optimal. With rows of only one class, one of them is infinite.
  const auto [low, high] = Extremes::Of(*this, shifts);
  if (std::isfinite(low) && std::isfinite(high)) {
    return (low + high) / 2;
  }
  return std::isfinite(low) ? low : std::isfinite(high) ? high : 0;
}

absl::StatusOr<SmoSummary> SolveDual(KernelCache& cache, const SmoOptions& options,
                                     const Context& context, Dual& dual) {
  return Solver(cache, options, context, dual).Run();
}

}  // namespace leadline::kernel_machine
