#include "core/kernel_machine/smo.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/numeric/cholesky.h"

namespace leadline::kernel_machine {
namespace {

using Eigen::ArrayXd;

constexpr Index kWorkingSet = KernelCache::kMostAtOnce;
constexpr int64_t kMostNewtonRows = 1000;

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

// With a high cost, the objective is nearly flat along some mixtures of the free coefficients, and
// pairs zigzag for millions of steps. This takes Newton's step in all of them at once. One that
// meets its bound stays there, and the rest go on.
void StepFreeRows(const Matrix& kernel, int most_steps, const Context& context, Dual& dual) {
  // A little more than the rounding of the kernel's values.
  constexpr double kRidge = 1e-6;
  const Shifts shifts(dual);
  Vector& b = dual.coefficients;
  std::vector<Index> free;
  for (Index i = 0; i < b.size(); ++i) {
    if (shifts.Free(i) && b[i] != 0) {
      free.push_back(i);
    }
  }
  const Vector ceilings = (b.array() < 0).select(0, dual.upper);
  const Vector floors = (b.array() > 0).select(0, dual.lower);
  for (int steps = 0; steps < most_steps && free.size() > 2 && context.Check().ok(); ++steps) {
    Matrix curvature = kernel(free, free);
    curvature.diagonal() *= 1 + kRidge;
    const absl::StatusOr<Cholesky> factor = Cholesky::Of(curvature);
    if (!factor.ok()) {
      return;
    }
    Vector slopes = dual.residuals(free) + shifts.rising(free).matrix();
    slopes.array() -= slopes.mean();
    // The coefficients' sum must not change.
    const Vector level = factor->Solve(Vector::Ones(slopes.size()));
    Vector way = factor->Solve(slopes);
    way -= way.sum() / level.sum() * level;
    way.array() -= way.mean();
    const Vector change = kernel(Eigen::all, free) * way;
    const double slope = slopes.dot(way);
    if (std::isnan(slope) || slope <= 0) {
      return;
    }
    const Vector ends = (way.array() > 0).select(ceilings(free), floors(free));
    const ArrayXd room = (way.array() == 0).select(INFINITY, (ends - b(free)).cwiseQuotient(way));
    Index first = 0;
    const double longest = room.minCoeff(&first);
    const double bend = way.dot(change(free));
    const double step = bend * longest > slope ? slope / bend : longest;
    b(free) = (b(free) + step * way).cwiseMin(ceilings(free)).cwiseMax(floors(free)).eval();
    dual.residuals -= step * change;
    if (step < longest) {
      return;
    }
    b[free[first]] = ends[first];
    free.erase(free.begin() + first);
  }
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
      RETURN_IF_ERROR(ImproveFreeRows());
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

  Matrix KernelAmong(std::span<const int32_t> chosen) {
    const Index size = std::ssize(chosen);
    Matrix kernel(size, size);
    for (Index first = 0; first < size; first += kWorkingSet) {
      const std::vector<const float*> rows =
          cache_.Fetch(chosen.subspan(first, std::min(kWorkingSet, size - first)));
      for (Index j = first; j < first + std::ssize(rows); ++j) {
        for (Index i = j; i < size; ++i) {
          kernel(i, j) = kernel(j, i) = rows[j - first][chosen[i]];
        }
      }
    }
    return kernel;
  }

  // Where more rows are free than a working set holds, the sets zigzag in their turn. Newton's
  // steps in all those rows are taken once the pairs have had about as much time as they will need.
  absl::Status ImproveFreeRows() {
    constexpr int kMostSteps = 32;
    constexpr int64_t kOperationsPerPair = 2000;
    constexpr int64_t kPairsPerRow = 20;
    const int64_t pairs = steps_ - steps_at_newton_;
    if (pairs < kPairsPerRow * dual_.residuals.size()) {
      return absl::OkStatus();
    }
    std::vector<int32_t> free;
    for (int32_t i = 0; i < dual_.residuals.size(); ++i) {
      if (shifts_.Free(i)) {
        free.push_back(i);
      }
    }
    const int64_t count = std::ssize(free);
    if (count == 0 || count > kMostNewtonRows ||
        pairs * kOperationsPerPair < count * count * count) {
      return absl::OkStatus();
    }
    steps_at_newton_ = steps_;
    Dual part = PartOf(dual_, free);
    StepFreeRows(KernelAmong(free), kMostSteps, context_, part);
    return Adopt(free, part.coefficients);
  }

  absl::Status Improve(double gap) {
    // The rows outside are about to move, so it does not pay to go further.
    constexpr double kShareOfGap = 0.1;
    constexpr int64_t kMostSteps = 8 * kWorkingSet;
    const Matrix kernel = KernelAmong(working_);
    Dual part = PartOf(dual_, working_);
    const int64_t steps = StepPairs(kernel, std::max(options_.tolerance / 2, kShareOfGap * gap),
                                    std::min(kMostSteps, options_.max_steps - steps_), part);
    if (steps == kMostSteps) {
      StepFreeRows(kernel, kWorkingSet, context_, part);
    }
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
  int64_t steps_at_newton_ = 0;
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

int64_t NewtonBytes(int64_t rows) {
  // The kernel, the part of it that is still free, its factor, and the columns that move.
  constexpr int64_t kMatrices = 4;
  const int64_t size = std::min(rows, kMostNewtonRows);
  return kMatrices * size * size * sizeof(double);
}

absl::StatusOr<SmoSummary> SolveDual(KernelCache& cache, const SmoOptions& options,
                                     const Context& context, Dual& dual) {
  return Solver(cache, options, context, dual).Run();
}

}  // namespace leadline::kernel_machine
