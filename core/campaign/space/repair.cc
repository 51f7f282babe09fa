#include "core/campaign/space/repair.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/numeric/cholesky.h"

namespace leadline::campaign {
namespace {

using Op = Expression::Op;

constexpr int kTries = 12;
constexpr int kNewtonSteps = 25;
// How far inside an inequality to aim, on the unit scale, so that it holds however it is summed.
constexpr double kMargin = 1e-9;

// One try at meeting a set of demands.
class Projection {
 public:
  Projection(const Region& region, Demands demands, Point point)
      : region_(region),
        demands_(std::move(demands)),
        point_(std::move(point)),
        movable_(region.dimensions()),
        values_(region.rules().size()) {
    for (Index j = 0; j < point_.size(); ++j) {
      movable_[j] = region.Free(j) && !region.axes()[j].categorical();
    }
    for (const Demands::Pin& pin : demands_.pins) {
      Hold(pin.axis, region.Snap(pin.axis, pin.value));
    }
    for (Demands::Sparsity& sparsity : demands_.sparsities) {
      DropSmallest(sparsity);
    }
  }

  [[nodiscard]] const Point& point() const { return point_; }

  // Whether every comparison could be met.
  bool Project() {
    // Bounds and inequalities stay active once they are reached, and are released if that fails.
    for (int pass = 0; pass < 3; ++pass) {
      std::vector<bool> moving = movable_;
      std::vector<bool> active(demands_.comparisons.size(), false);
      const Point before = point_;
      for (int step = 0; step < kNewtonSteps; ++step) {
        if (Activate(active)) {
          return true;
        }
        if (!NewtonStep(active, moving)) {
          break;
        }
      }
      if (point_ == before) {
        break;
      }
    }
    return false;
  }

  // Whether the stepped numbers could be put on their grids with every comparison still met.
  bool Round(Random& random) {
    std::vector<Index> stepped;
    for (Index j = 0; j < point_.size(); ++j) {
      if (movable_[j] && !region_.axes()[j].continuous()) {
        stepped.push_back(j);
      }
    }
    // Coarse grids go first, so that fine ones are left to make up the difference.
    std::shuffle(stepped.begin(), stepped.end(), random.engine());
    std::stable_sort(stepped.begin(), stepped.end(),
                     [&](Index a, Index b) { return Step(a) > Step(b); });
    return std::all_of(stepped.begin(), stepped.end(), [&](Index j) { return RoundOne(j); });
  }

 private:
  [[nodiscard]] double Step(Index j) const {
    const Axis& axis = region_.axes()[j];
    return static_cast<float>((axis.high() - axis.low()) / (axis.count() - 1));
  }

  void Hold(Index axis, double value) {
    point_[axis] = value;
    movable_[axis] = false;
  }

  void DropSmallest(Demands::Sparsity& sparsity) {
    const auto claim = [&](int j) {
      const bool stays = point_[j] != 0 && (!movable_[j] || region_.Snap(j, 0) != 0);
      const double size = std::abs(point_[j]) / (region_.high()[j] - region_.low()[j]);
      return stays ? HUGE_VAL : movable_[j] ? size : -1;
    };
    std::stable_sort(sparsity.axes.begin(), sparsity.axes.end(),
                     [&](int a, int b) { return claim(a) > claim(b); });
    for (size_t i = sparsity.most_nonzero; i < sparsity.axes.size(); ++i) {
      Hold(sparsity.axes[i], region_.Snap(sparsity.axes[i], 0));
    }
  }

  bool RoundOne(Index j) {
    const Axis& axis = region_.axes()[j];
    const Point before = point_;
    const double nearest = region_.Snap(j, before[j]);
    Hold(j, nearest);
    if (nearest == before[j] || Project()) {
      return true;
    }
    point_ = before;
    Hold(j, region_.Snap(j, axis.At(axis.NearestIndex(nearest) + (before[j] > nearest ? 1 : -1))));
    return Project();
  }

  // Marks equalities and broken inequalities as active. Returns whether nothing is broken.
  bool Activate(std::vector<bool>& active) {
    bool met = true;
    int evaluated = -1;
    for (size_t i = 0; i < active.size(); ++i) {
      const auto& [rule, op, lesser, greater] = demands_.comparisons[i];
      Expression::Values& values = values_[rule];
      if (rule != evaluated) {
        region_.rules().rule(rule).Evaluate(point_, kRuleTolerance, values);
        evaluated = rule;
      }
      const double excess = values.of[lesser] - values.of[greater];
      const double slack =
          kRuleTolerance * std::max(values.magnitudes[lesser], values.magnitudes[greater]);
      const bool holds = op == Op::kEqual  ? std::abs(excess) <= slack / 2
                         : op == Op::kLess ? excess < -2 * slack
                                           : excess <= slack / 2;
      const bool broken = !holds && excess != -HUGE_VAL;
      active[i] = active[i] || op == Op::kEqual || broken;
      met = met && !broken;
    }
    return met;
  }

  // The shortest move on the unit scale that meets the active comparisons to first order. Axes that
  // reach a bound stop moving. Returns whether there was such a move.
  bool NewtonStep(const std::vector<bool>& active, std::vector<bool>& moving) {
    const Axes& axes = region_.axes();
    Matrix normals(point_.size(), std::count(active.begin(), active.end(), true));
    Vector distances(normals.cols());
    Index count = 0;
    for (size_t i = 0; i < active.size(); ++i) {
      if (!active[i]) {
        continue;
      }
      const auto& [rule, op, lesser, greater] = demands_.comparisons[i];
      Vector normal = Vector::Zero(point_.size());
      region_.rules().rule(rule).AddGradient(lesser, values_[rule], 1, normal);
      region_.rules().rule(rule).AddGradient(greater, values_[rule], -1, normal);
      for (Index j = 0; j < normal.size(); ++j) {
        normal[j] = moving[j] ? normal[j] * axes[j].UnitLength(point_[j]) : 0;
      }
      if (const double length = normal.stableNorm(); length > 0 && std::isfinite(length)) {
        const double excess = values_[rule].of[lesser] - values_[rule].of[greater];
        distances[count] = excess / length + (op == Op::kEqual ? 0 : kMargin);
        normals.col(count++) = normal / length;
      }
    }
    const auto used = normals.leftCols(count);
    const absl::StatusOr<Cholesky> factor = Cholesky::Of(used.transpose() * used);
    if (count == 0 || !factor.ok() || !distances.head(count).allFinite()) {
      return false;
    }
    const Vector move = used * factor->Solve(distances.head(count));
    const Point before = point_;
    for (Index j = 0; j < move.size(); ++j) {
      if (move[j] != 0) {
        const double unit = axes[j].ToUnit(point_[j]) - move[j];
        // What is left within rounding of a bound is meant to be on it: an exact zero, often.
        constexpr double kDust = 1e-13;
        point_[j] = region_.FromUnit(j, unit < kDust ? 0 : unit > 1 - kDust ? 1 : unit);
        moving[j] = point_[j] > region_.low()[j] && point_[j] < region_.high()[j];
      }
    }
    return point_ != before || std::count(moving.begin(), moving.end(), true) > 0;
  }

  const Region& region_;
  Demands demands_;
  Point point_;
  std::vector<bool> movable_;
  std::vector<Expression::Values> values_;
};

void Redraw(const Region& region, std::vector<int> axes, Point& point, Random& random) {
  std::erase_if(axes, [&](int axis) { return !region.Free(axis); });
  if (!axes.empty()) {
    const int axis = axes[random.Below(static_cast<int>(axes.size()))];
    point[axis] = region.Across(axis, random.Uniform());
  }
}

Point Snapped(const Region& region, Point point) {
  for (Index j = 0; j < point.size(); ++j) {
    point[j] = region.Snap(j, point[j]);
  }
  return point;
}

}  // namespace

std::optional<Point> Repair(const Region& region, Point point, Random& random) {
  const Rules& rules = region.rules();
  for (int attempt = 0;; ++attempt) {
    Point snapped = Snapped(region, point);
    const int broken = rules.FirstBroken(snapped);
    if (broken < 0) {
      return snapped;
    }
    if (attempt == kTries) {
      return std::nullopt;
    }
    if (attempt > 0) {
      Redraw(region, rules.rule(broken).VariablesOf(rules.rule(broken).root()), point, random);
    }
    Demands demands = rules.DemandsAt(point, random);
    for (std::vector<int>& axes : demands.redraws) {
      Redraw(region, std::move(axes), point, random);
    }
    Projection projection(region, std::move(demands), point);
    if (projection.Project()) {
      projection.Round(random);
    }
    point = projection.point();
  }
}

std::optional<Point> RepairBetweenSteps(const Region& region, Point point, Random& random) {
  if (region.rules().Hold(point)) {
    return point;
  }
  Demands demands = region.rules().DemandsAt(point, random);
  Projection projection(region, std::move(demands), std::move(point));
  if (projection.Project() && region.rules().Hold(projection.point())) {
    return projection.point();
  }
  return std::nullopt;
}

}  // namespace leadline::campaign
