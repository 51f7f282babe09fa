#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/random.h"
#include "core/campaign/space/axis.h"
#include "core/formula/expression.h"

namespace leadline::campaign {

// A rule is obeyed to this share of the size of its terms.
inline constexpr double kRuleTolerance = 1e-12;

// What a point must do to obey the rules, once one branch of each `or` has been chosen.
struct Demands {
  // lesser <= greater, lesser < greater or lesser == greater, between two nodes of one rule.
  struct Comparison {
    int rule;
    Expression::Op op;
    int lesser;
    int greater;
  };
  struct Pin {
    int axis;
    double value;
  };
  struct Sparsity {
    std::vector<int> axes;
    int most_nonzero;
  };

  std::vector<Comparison> comparisons;
  std::vector<Pin> pins;
  std::vector<Sparsity> sparsities;
  // For each broken condition that has no slope to follow, the axes that it depends on.
  std::vector<std::vector<int>> redraws;
};

// The conditions that every suggestion obeys.
class Rules {
 public:
  static absl::StatusOr<Rules> Compile(const std::vector<std::string>& sources, const Axes& axes);

  [[nodiscard]] bool empty() const { return rules_.empty(); }
  [[nodiscard]] int size() const { return static_cast<int>(rules_.size()); }
  [[nodiscard]] const Expression& rule(int index) const { return rules_[index]; }

  // The index of the first rule that the point breaks, or -1.
  [[nodiscard]] int FirstBroken(const Point& point, double tolerance = kRuleTolerance) const;
  [[nodiscard]] bool Hold(const Point& point) const { return FirstBroken(point) < 0; }

  // Of an `or`, it takes a branch that `point` already obeys, and otherwise one at random.
  [[nodiscard]] Demands DemandsAt(const Point& point, Random& random) const;

 private:
  std::vector<Expression> rules_;
};

}  // namespace leadline::campaign
