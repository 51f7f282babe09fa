#include "core/physics/openness.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/physics/program.h"
#include "core/physics/trial.h"

namespace leadline::physics {
namespace {

// The user's own trial function may stand for conditions that were never stated.
bool HasOwnConditions(const Problem& problem, int field) {
  const std::optional<Trial>& trial = problem.trials[field];
  return trial && trial->b.Uses(Op::kCoordinate);
}

// Whether adding a constant to the field would change none of the statements.
bool IgnoreShift(std::span<const Statement> statements, int field) {
  return std::ranges::all_of(statements, [&](const Statement& statement) {
    Expr change = statement.residual.graph->Constant(0);
    for (const Expr leaf : LeavesOf(statement.residual, Op::kField)) {
      if (leaf.node().index == field && Total(leaf.node().orders) == 0) {
        change = change + Partial(statement.residual, leaf);
      }
    }
    return change.Is(0);
  });
}

std::string LackOfLevel(const Problem& problem, std::span<const Measured> measured) {
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    const auto reads_value = [&](const Measured& readings) {
      return readings.leaf.node() == Node{.op = Op::kField, .index = field};
    };
    if (!HasOwnConditions(problem, field) && std::ranges::none_of(measured, reads_value) &&
        IgnoreShift(problem.equations, field) && IgnoreShift(problem.conditions, field)) {
      return absl::StrFormat("any constant can be added to %s, so give its value somewhere",
                             Quoted(problem.fields[field]));
    }
  }
  return "";
}

std::string LackOfEquations(const Problem& problem) {
  // The problem has been read, so its domain has points.
  const Matrix points = Probe(problem, {}).PointsOf({}).value_or(Matrix());
  Eigen::ArrayXi holding = Eigen::ArrayXi::Zero(points.rows());
  for (const Statement& equation : problem.equations) {
    const Expr level = equation.place.where.value_or(problem.graph->Constant(0));
    holding += (Evaluate(level, points).array() <= 0).cast<int>();
  }
  return (holding < static_cast<int>(problem.fields.size())).any()
             ? absl::StrFormat("%s there are fewer equations than the fields, which are %s",
                               problem.equations.size() < problem.fields.size()
                                   ? "all over the domain"
                                   : "in a part of the domain",
                               QuotedList(problem.fields))
             : "";
}

int FirstField(const Statement& statement) {
  const std::vector<Expr> leaves = LeavesOf(statement.residual, Op::kField);
  return leaves.empty() ? 0 : leaves[0].node().index;
}

// A label for each field, shared by those that equations or conditions tie together.
std::vector<int> GroupsOf(const Problem& problem) {
  std::vector<int> groups(problem.fields.size());
  std::iota(groups.begin(), groups.end(), 0);
  for (const auto* statements : {&problem.equations, &problem.conditions}) {
    for (const Statement& statement : *statements) {
      const int into = groups[FirstField(statement)];
      for (const Expr leaf : LeavesOf(statement.residual, Op::kField)) {
        const int from = groups[leaf.node().index];
        std::ranges::replace(groups, from, into);
      }
    }
  }
  return groups;
}

// How many different conditions hold all along a slice at some value of the variable. One that is
// given in parts counts once for each.
int ConditionsAcross(const Problem& problem, int variable, const std::vector<int>& groups,
                     int group) {
  std::set<std::tuple<int, double, int>> different;
  for (const Statement& condition : problem.conditions) {
    const Place& place = condition.place;
    if (place.site[variable] != kFree && groups[FirstField(condition)] == group &&
        problem.domain.Dimensions(place) == problem.domain.size() - 1) {
      different.emplace(condition.residual.id, place.site[variable],
                        place.where ? place.where->id : -1);
    }
  }
  return static_cast<int>(different.size());
}

std::string LackOfConditions(const Problem& problem, Index readings) {
  const Domain& domain = problem.domain;
  const std::vector<int> groups = GroupsOf(problem);
  Index spare = readings + std::ssize(problem.conditions);
  for (const int group : std::set(groups.begin(), groups.end())) {
    for (int v = 0; v < domain.size(); ++v) {
      int needed = 0;
      for (int field = 0; field < std::ssize(groups); ++field) {
        needed += groups[field] == group ? problem.OrderIn(field, v) : 0;
      }
      // Orders do not say what a system of PDEs needs, nor can sides be counted on a region.
      if (domain.level || (domain.size() > 1 && std::ranges::count(groups, group) > 1)) {
        needed = std::min(needed, problem.conditions.empty() && readings == 0 ? 1 : 0);
      }
      spare -= needed;
      const int given = ConditionsAcross(problem, v, groups, group);
      if (given + readings < needed) {
        return absl::StrFormat(
            "such equations for %s usually need %d conditions at given values of %s, and these "
            "have %d",
            Quoted(problem.fields[group]), needed, Quoted(domain.names[v]), given);
      }
    }
  }
  return spare < std::ssize(problem.unknowns)
             ? "each unknown needs a measurement or a condition of its own"
             : "";
}

}  // namespace

std::string WhatIsLacking(const Problem& problem, std::span<const Measured> measured) {
  Index readings = 0;
  for (const Measured& column : measured) {
    readings += column.points.rows();
  }
  std::string lack = readings == 0 ? LackOfEquations(problem) : "";
  bool countable = true;
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    countable = countable && !HasOwnConditions(problem, field);
  }
  if (lack.empty() && countable) {
    lack = LackOfConditions(problem, readings);
  }
  return lack.empty() ? LackOfLevel(problem, measured) : lack;
}

}  // namespace leadline::physics
