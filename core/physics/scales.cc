#include "core/physics/scales.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/physics/program.h"

namespace leadline::physics {
namespace {

// A residual that calls for some change in a field.
struct Demand {
  Expr residual;
  Matrix points;
};

// The order of a field's highest derivative, or -1 if it is not there.
int HighestOrder(Expr residual, int field) {
  int highest = -1;
  for (const Expr leaf : LeavesOf(residual, Op::kField)) {
    highest = leaf.node().index == field ? std::max(highest, Total(leaf.node().orders)) : highest;
  }
  return highest;
}

// A field answers for the equations that hold its highest derivative. In the others it may be a
// slight influence, which would have to be huge to make up their residuals.
absl::StatusOr<std::vector<Demand>> DemandsOn(int field, const Problem& problem,
                                              const Trials& trials,
                                              std::span<const Measured> measured,
                                              const Probe& probe) {
  int highest = 0;
  for (const Statement& equation : problem.equations) {
    highest = std::max(highest, HighestOrder(equation.residual, field));
  }
  std::vector<const Statement*> statements;
  for (const Statement& equation : problem.equations) {
    if (HighestOrder(equation.residual, field) == highest) {
      statements.push_back(&equation);
    }
  }
  for (size_t i = 0; i < problem.conditions.size(); ++i) {
    if (!trials.built_in[i] && HighestOrder(problem.conditions[i].residual, field) >= 0) {
      statements.push_back(&problem.conditions[i]);
    }
  }
  std::vector<Demand> demands;
  for (const Statement* statement : statements) {
    ASSIGN_OR_RETURN(Matrix points, probe.PointsOf(*statement));
    demands.push_back({probe.Composed(statement->residual), std::move(points)});
  }
  for (const Measured& readings : measured) {
    constexpr Index kMostReadings = 1024;
    const Index step = 1 + readings.points.rows() / kMostReadings;
    if (readings.leaf.node().index == field) {
      const Expr reading = problem.graph->Leaf({.op = Op::kCoordinate, .index = kReading});
      demands.push_back({probe.Composed(readings.leaf - reading),
                         readings.points(Eigen::seq(0, Eigen::last, step), Eigen::all)});
    }
  }
  return demands;
}

// By bisection of its exponent. 0 if nothing is left of the residual, or nothing would change it.
double ScaleToMeet(const Demand& demand, const Probe& probe, Vector scales, int field) {
  constexpr double kMostExponent = 400;
  scales[field] = 0;
  const Vector left = Evaluate(demand.residual, demand.points, probe.Parameters(scales));
  if (!left.allFinite() || left.isZero(0)) {
    return 0;
  }
  double low = -kMostExponent;
  double high = kMostExponent;
  while (high - low > 0.25) {
    const double middle = (low + high) / 2;
    scales[field] = std::exp2(middle);
    const Vector change = Evaluate(demand.residual, demand.points, probe.Parameters(scales)) - left;
    (change.lpNorm<1>() < left.lpNorm<1>() ? low : high) = middle;
  }
  return high == kMostExponent ? 0 : std::exp2(high);
}

}  // namespace

absl::StatusOr<Vector> ChooseScales(const Problem& problem, const Trials& trials,
                                    std::span<const Measured> measured, const Context& context) {
  const Probe probe(problem, trials.of_field);
  const int fields = static_cast<int>(problem.fields.size());
  ASSIGN_OR_RETURN(const Matrix inside, probe.PointsOf({}));
  const auto size_of = [&](Expr part) { return Rms(Evaluate(part, inside, probe.Parameters({}))); };
  Vector scales = Vector::Zero(fields);
  // A field that nothing moves at first may be moved by another, once that has a scale.
  for (int pass = 0; pass < fields; ++pass) {
    const Vector before = scales;
    for (int field = 0; field < fields; ++field) {
      RETURN_IF_ERROR(context.Check());
      const auto [a, b] = trials.of_field[field];
      if (problem.scales[field]) {
        scales[field] = *problem.scales[field] / size_of(b);
      }
      if (scales[field] > 0) {
        continue;
      }
      ASSIGN_OR_RETURN(const auto demands, DemandsOn(field, problem, trials, measured, probe));
      for (const Demand& demand : demands) {
        RETURN_IF_ERROR(context.Check());
        scales[field] = std::max(scales[field], ScaleToMeet(demand, probe, before, field));
      }
      // Guesses that rest on guesses only grow, where the fields drive one another in a cycle.
      if (pass > 0 && size_of(a) > 0) {
        scales[field] = std::min(scales[field], size_of(a) / size_of(b));
      }
    }
    if (scales == before) {
      break;
    }
  }
  return scales;
}

}  // namespace leadline::physics
