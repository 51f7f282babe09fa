#include "core/physics/trial.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/status.h"
#include "core/physics/program.h"

namespace leadline::physics {
namespace {

// As shares of the size of a condition's terms: the most that a network may change one that is
// built in, and the most by which A may miss it. The second lets a bell curve count as 0 far out.
constexpr double kRounding = 1e-9;
constexpr double kMostMismatch = 1e-5;

// A condition that sets one field or derivative to a value.
struct Pin {
  Node leaf;
  Expr value;
};

std::optional<Pin> PinOf(const Statement& condition) {
  const std::vector<Expr> leaves = LeavesOf(condition.residual, Op::kField);
  if (leaves.size() != 1) {
    return std::nullopt;
  }
  const Expr slope = Partial(condition.residual, leaves[0]);
  if (slope.Is(0) || slope.Uses(Op::kField) || slope.Uses(Op::kCoordinate)) {
    return std::nullopt;
  }
  const Expr rest = Replace(condition.residual, [&](Expr leaf) {
    return leaf.id == leaves[0].id ? leaf.graph->Constant(0) : leaf;
  });
  return Pin{leaves[0].node(), (0 - rest) / slope};
}

// Whether a pin sets that order of a field's derivative by a variable, all over a slice of the box.
// A kink in its value would put one in A, whose residual would then miss a spike.
bool CanBuildIn(const Pin& pin, const Place& place, int field, int variable, int order) {
  Site slice = kAnywhere;
  slice[variable] = place.site[variable];
  return pin.leaf.index == field && pin.leaf.orders[variable] == order &&
         Total(pin.leaf.orders) == order && slice != kAnywhere && place.site == slice &&
         !place.where && !pin.value.Uses(Op::kLess);
}

// Where conditions are built in: each a variable and its value.
using Slices = std::set<std::pair<int, double>>;

// The time over which a solution leaves its initial values behind.
struct Onset {
  int variable;
  double span;
};

// Builds in all that can be. A derivative can be where all lower ones are too.
Trial Interpolate(const Problem& problem, const std::vector<std::optional<Pin>>& pins, int field,
                  std::optional<Onset> onset, Slices& slices) {
  Graph& graph = *problem.graph;
  Trial trial = {graph.Constant(0), graph.Constant(1)};
  for (int v = 0; v < problem.domain.size(); ++v) {
    const Expr x = graph.Leaf({.op = Op::kCoordinate, .index = v});
    // It has a root for each condition so far, so adding a multiple of it disturbs none.
    Expr basis = graph.Constant(1);
    std::vector<double> roots;
    for (int order = 0; order < kMostOrder; ++order) {
      for (size_t i = 0; i < pins.size(); ++i) {
        const Place& place = problem.conditions[i].place;
        if (!pins[i] || !CanBuildIn(*pins[i], place, field, v, order) ||
            std::ranges::count(roots, place.site[v]) != order) {
          continue;
        }
        const auto there = [&](Expr f) {
          return At(Derivative(f, pins[i]->leaf.orders), place.site);
        };
        trial.a = trial.a + (pins[i]->value - there(trial.a)) * (basis / there(basis));
        const Expr past = x + -place.site[v];
        basis = basis * (onset && onset->variable == v ? Apply(Op::kTanh, 1 / onset->span * past)
                                                       : 1 / graph.width(v) * past);
        roots.push_back(place.site[v]);
        slices.emplace(v, place.site[v]);
      }
    }
    trial.b = trial.b * basis;
  }
  return trial;
}

// A is the average of the values that a field is given, so that the network need only supply its
// variation: 0.1 K about 300 K, say.
absl::StatusOr<Trial> Centred(const Problem& problem, const std::vector<std::optional<Pin>>& pins,
                              std::span<const Measured> measured, int field) {
  const Probe probe(problem, {});
  const Node value = {.op = Op::kField, .index = field};
  std::vector<double> means;
  for (size_t i = 0; i < pins.size(); ++i) {
    if (pins[i] && pins[i]->leaf == value) {
      ASSIGN_OR_RETURN(const Matrix points, probe.PointsOf(problem.conditions[i]));
      means.push_back(Evaluate(pins[i]->value, points, probe.Parameters({})).mean());
    }
  }
  for (const Measured& readings : measured) {
    if (readings.leaf.node() == value) {
      means.push_back(readings.points.col(kReading).mean());
    }
  }
  std::erase_if(means, [](double mean) { return !std::isfinite(mean); });
  const double centre = means.empty() ? 0 : Vector::Map(means.data(), std::ssize(means)).mean();
  return Trial{problem.graph->Constant(centre), problem.graph->Constant(1)};
}

// Nothing unless it is short beside the domain. If it is, a B that grew with time all the way would
// have the network be huge at first and tiny later, so B levels off after the onset instead.
absl::StatusOr<std::optional<Onset>> FindOnset(const Problem& problem,
                                               std::span<const Trial> trials) {
  // B is to be smoother than the solution.
  constexpr double kMargin = 2;
  const int time = problem.Time();
  if (time < 0 || !problem.unknowns.empty()) {
    return std::nullopt;
  }
  const Probe probe(problem, trials);
  ASSIGN_OR_RETURN(Matrix start, probe.PointsOf({}));
  start.col(time).setConstant(problem.domain.low[time]);
  const Vector still = Vector::Zero(std::ssize(trials));
  const auto size_of = [&](Expr e) { return Rms(Evaluate(probe.Composed(e), start, still)); };
  double span = INFINITY;
  for (const Statement& equation : problem.equations) {
    for (const Expr leaf : LeavesOf(equation.residual, Op::kField)) {
      const Node node = leaf.node();
      const int order = node.orders[time];
      if (order > 0 && order == Total(node.orders) && order == problem.OrderIn(node.index, time)) {
        // The derivative that would make up the residual, and how soon that would double the field.
        const double rate = size_of(equation.residual) / size_of(Partial(equation.residual, leaf));
        const double doubling = std::pow(size_of(trials[node.index].a) / rate, 1.0 / order);
        span = doubling > 0 ? std::min(span, kMargin * doubling) : span;
      }
    }
  }
  // One that is shorter still is more likely a field that starts from nearly nothing.
  constexpr double kLeastShare = 0.01;
  const double width = problem.graph->width(time);
  return span < width / 2 ? std::optional(Onset{time, std::max(span, kLeastShare * width)})
                          : std::nullopt;
}

// No point would find the spike that a kink puts in the residual, so it would pass as a solution.
absl::Status CheckSmooth(const Problem& problem, const char* option, Expr formula) {
  const Probe probe(problem, {});
  ASSIGN_OR_RETURN(const Matrix points, probe.PointsOf({}));
  for (const Expr comparison : LeavesOf(formula, Op::kLess)) {
    const Vector holds = Evaluate(comparison, points, probe.Parameters({}));
    if (holds.minCoeff() != holds.maxCoeff()) {
      return InvalidArgument(
          "option %s: it has a kink or a jump within the domain, from abs, min, max or a "
          "comparison, which would stay in the solution; give a smooth formula",
          option);
    }
  }
  return absl::OkStatus();
}

enum class Hold { kSoft, kMet, kBroken };

absl::StatusOr<std::vector<Hold>> HowConditionsHold(const Problem& problem,
                                                    std::span<const Trial> trials,
                                                    std::span<const Slices> slices) {
  const Probe probe(problem, trials);
  const Index fields = std::ssize(trials);
  ASSIGN_OR_RETURN(const Matrix inside, probe.PointsOf({}));
  // The spreads follow the scales. Each scale is tried at what makes the network's part as large
  // as A.
  Vector still = probe.Parameters(Vector::Zero(2 * fields));
  Vector moved = still;
  const Index first_spread = still.size() - fields;
  for (Index f = 0; f < fields; ++f) {
    const double size = Rms(Evaluate(trials[f].a, inside, still));
    still[first_spread + f] = size;
    moved[first_spread + f] = size > 0 ? size : 1;
    moved[first_spread - fields + f] =
        moved[first_spread + f] / Rms(Evaluate(trials[f].b, inside, still));
  }
  std::vector<Hold> holds;
  for (const Statement& condition : problem.conditions) {
    const Expr residual = probe.Composed(condition.residual);
    const Expr size = probe.Composed(SizeOfTerms(condition.residual, first_spread));
    const auto hold_at = [&](const Matrix& points) {
      const Vector missed = Evaluate(residual, points, still);
      if (Rms(Evaluate(residual, points, moved) - missed) >
          kRounding * Rms(Evaluate(size, points, moved))) {
        return Hold::kSoft;
      }
      return missed.allFinite() && Rms(missed) <= kMostMismatch * Rms(Evaluate(size, points, still))
                 ? Hold::kMet
                 : Hold::kBroken;
    };
    ASSIGN_OR_RETURN(const Matrix points, probe.PointsOf(condition));
    Hold& hold = holds.emplace_back(hold_at(points));
    // A soft condition may be out of the network's reach where it meets one that is built in, as a
    // flux is at the start if the field starts flat.
    for (const Expr leaf : LeavesOf(condition.residual, Op::kField)) {
      for (const auto& [v, value] : slices[leaf.node().index]) {
        if (hold == Hold::kSoft && condition.place.site[v] == kFree && !condition.place.where) {
          Matrix corner = points.topRows(std::min(kBlock, points.rows()));
          corner.col(v).setConstant(value);
          hold = hold_at(corner) == Hold::kBroken ? Hold::kBroken : hold;
        }
      }
    }
  }
  return holds;
}

}  // namespace

Expr Compose(Expr expression, std::span<const Expr> forms) {
  return Replace(expression, [&](Expr leaf) {
    const Node node = leaf.node();
    if (node.op != Op::kField) {
      return leaf;
    }
    const Expr derivative = Derivative(forms[node.index], node.orders);
    return node.site == kAnywhere ? derivative : At(derivative, node.site);
  });
}

Expr SizeOfTerms(Expr residual, int first_spread) {
  Graph& graph = *residual.graph;
  Expr size = Abs(residual);
  for (const Expr leaf : LeavesOf(residual, Op::kField)) {
    const Node node = leaf.node();
    Expr usual = graph.Leaf({.op = Op::kParameter, .index = first_spread + node.index});
    for (int v = 0; v < kMostVariables; ++v) {
      usual = node.orders[v] == 0 ? usual : std::pow(graph.width(v), -node.orders[v]) * usual;
    }
    // A field's own size would depend on where its zero is put.
    size =
        size + Abs(Partial(residual, leaf)) * (Total(node.orders) == 0 ? usual : usual + Abs(leaf));
  }
  return size;
}

Probe::Probe(const Problem& problem, std::span<const Trial> trials) : problem_(problem) {
  Graph& graph = *problem.graph;
  for (const Trial& trial : trials) {
    // Any numbers will do that give it no symmetry, and differ between fields.
    const auto field = static_cast<int>(forms_.size());
    Expr phase = graph.Constant(0.4 + 0.9 * field);
    for (int v = 0; v < problem.domain.size(); ++v) {
      const Expr x = graph.Leaf({.op = Op::kCoordinate, .index = v});
      phase = phase + (2.3 + 0.4 * v) / graph.width(v) * (x + -problem.domain.low[v]);
    }
    const int scale = static_cast<int>(problem.unknowns.size()) + field;
    forms_.push_back(trial.a + trial.b * graph.Leaf({.op = Op::kParameter, .index = scale}) *
                                   Apply(Op::kSin, phase));
  }
}

absl::StatusOr<Matrix> Probe::PointsOf(const Statement& statement) const {
  constexpr Index kPoints = 256;
  Random random(0);
  absl::StatusOr<Matrix> points = problem_.domain.Draw(statement.place, kPoints, random);
  RETURN_IF_ERROR(Within(statement.origin, points.status()));
  return points;
}

Vector Probe::Parameters(const Vector& scales) const {
  // Not at the guesses, where one of 0 would hide its term.
  constexpr double kOffGuess = 0.1;
  Vector parameters = Vector::Constant(std::ssize(problem_.unknowns) + scales.size(), kOffGuess);
  parameters.tail(scales.size()) = scales;
  return parameters;
}

absl::StatusOr<Trials> ChooseTrials(const Problem& problem, std::span<const Measured> measured,
                                    bool hard, std::vector<std::string>& warnings) {
  std::vector<std::optional<Pin>> pins(problem.conditions.size());
  std::ranges::transform(problem.conditions, pins.begin(), PinOf);
  Trials trials;
  std::vector<Slices> slices(problem.fields.size());
  for (int field = 0; field < std::ssize(problem.fields); ++field) {
    std::optional<Trial> trial = problem.trials[field];
    if (trial) {
      RETURN_IF_ERROR(CheckSmooth(problem, "trial_a", trial->a));
      RETURN_IF_ERROR(CheckSmooth(problem, "trial_b", trial->b));
    } else if (hard && !problem.domain.level) {
      trial = Interpolate(problem, pins, field, std::nullopt, slices[field]);
    }
    if (!problem.trials[field] && slices[field].empty()) {
      ASSIGN_OR_RETURN(trial, Centred(problem, pins, measured, field));
    }
    trials.of_field.push_back(*trial);
  }
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<Hold> holds,
                     HowConditionsHold(problem, trials.of_field, slices));
    RETURN_IF_ERROR(problem.graph->status());
    const auto broken = std::ranges::find(holds, Hold::kBroken);
    if (broken == holds.end()) {
      std::ranges::transform(holds, std::back_inserter(trials.built_in),
                             [](Hold hold) { return hold == Hold::kMet; });
      break;
    }
    const Statement& condition = problem.conditions[broken - holds.begin()];
    const std::vector<Expr> leaves = LeavesOf(condition.residual, Op::kField);
    const auto softened =
        std::ranges::find_if(leaves, [&](Expr leaf) { return !slices[leaf.node().index].empty(); });
    if (softened == leaves.end()) {
      return InvalidArgument("%s: %s %s", condition.origin, Quoted(condition.text),
                             problem.trials[leaves[0].node().index]
                                 ? "is not met by trial_a, where trial_b is 0; change one of them"
                                 : "cannot be computed; look for a division by 0, or the like");
    }
    const int field = softened->node().index;
    slices[field].clear();
    ASSIGN_OR_RETURN(trials.of_field[field], Centred(problem, pins, measured, field));
    warnings.push_back(absl::StrFormat(
        "the condition %s conflicts with another where they meet, so those on %s are all enforced "
        "softly, and cannot all hold there",
        Quoted(condition.text), Quoted(problem.fields[field])));
  }
  ASSIGN_OR_RETURN(const std::optional<Onset> onset, FindOnset(problem, trials.of_field));
  for (int field = 0; onset && field < std::ssize(problem.fields); ++field) {
    if (!slices[field].empty()) {
      trials.of_field[field] = Interpolate(problem, pins, field, onset, slices[field]);
    }
  }
  return trials;
}

}  // namespace leadline::physics
