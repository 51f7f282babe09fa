#include "core/physics/formulation.h"

#include "core/base/status.h"

namespace leadline::physics {
namespace {

std::vector<Expr> FormsOf(Graph& graph, const Trials& trials, const Vector& scales) {
  std::vector<Expr> forms(scales.size());
  for (int field = 0; field < scales.size(); ++field) {
    const auto [a, b] = trials.of_field[field];
    forms[field] = a + scales[field] * b * graph.Leaf({.op = Op::kNetwork, .index = field});
  }
  return forms;
}

}  // namespace

Formulation::Formulation(const Problem& problem, const Trials& trials, const Vector& scales,
                         std::span<const Measured> measured)
    : problem(problem),
      forms(FormsOf(*problem.graph, trials, scales)),
      fields(forms),
      spreads(scales) {
  const Probe probe(problem, {});
  // The problem has been read, so its domain has points.
  const Matrix inside = probe.PointsOf({}).value_or(Matrix());
  for (int field = 0; field < scales.size(); ++field) {
    spreads[field] *= Rms(Evaluate(trials.of_field[field].b, inside, probe.Parameters({})));
  }
  const auto unknowns = static_cast<int>(problem.unknowns.size());
  const auto add = [&](Part::Kind kind, const Statement& statement) {
    const Expr residual = Compose(statement.residual, forms);
    const Expr size = Compose(SizeOfTerms(statement.residual, unknowns), forms);
    parts.push_back({kind, statement, residual, Readout::WithGradient(residual, unknowns),
                     Readout(std::array{residual, size})});
  };
  for (const Statement& equation : problem.equations) {
    add(Part::Kind::kEquation, equation);
  }
  for (size_t i = 0; i < problem.conditions.size(); ++i) {
    add(trials.built_in[i] ? Part::Kind::kBuiltInCondition : Part::Kind::kSoftCondition,
        problem.conditions[i]);
  }
  for (const Measured& readings : measured) {
    const Expr reading = problem.graph->Leaf({.op = Op::kCoordinate, .index = kReading});
    add(Part::Kind::kMeasurements,
        {readings.name, "column " + Quoted(readings.name), readings.leaf - reading});
    parts.back().measured = &readings;
  }
}

}  // namespace leadline::physics
