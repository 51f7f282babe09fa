#include "core/physics/pinn_learner.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/numeric/gram.h"
#include "core/physics/openness.h"
#include "core/physics/pinn_model.h"
#include "core/physics/residuals.h"
#include "core/physics/scales.h"
#include "core/physics/verdict.h"

namespace leadline::physics {
namespace {

constexpr const char* kMarquardt = "levenberg_marquardt";

absl::Status CheckActivation(const std::string& name) {
  if (name == "relu" || name == "leaky_relu") {
    return InvalidArgument(
        "%s is not smooth: its second derivative is 0 wherever it has one, so a network made of it "
        "cannot meet a differential equation; choose tanh or sin",
        Quoted(name));
  }
  if (name != "tanh" && name != "sin") {
    return InvalidArgument("%s is not allowed%s", Quoted(name), DidYouMean(name, {"tanh", "sin"}));
  }
  return absl::OkStatus();
}

absl::Status CheckNames(const Problem& problem, const v1::PinnOptions& options) {
  for (const std::string& field : problem.fields) {
    if (IsReservedOutput(field)) {
      return InvalidArgument("option equations: %s is the name of an output; rename that field",
                             Quoted(field));
    }
  }
  std::vector<Expr> all;
  for (const auto* statements : {&problem.equations, &problem.conditions}) {
    std::ranges::transform(*statements, std::back_inserter(all), &Statement::residual);
  }
  const std::vector<Expr> parts = PartsOf(all);
  for (const auto& [name, value] : problem.unknowns) {
    const Expr parameter = LeavesOf(value, Op::kParameter)[0];
    if (std::ranges::count(parts, parameter.id, &Expr::id) == 0) {
      return InvalidArgument("option unknowns: %s is in no equation or condition; leave it out",
                             Quoted(name));
    }
    if (name == "residual" || name == "relative_residual" || name == "iterations" ||
        name == "weights") {
      return InvalidArgument("option unknowns: %s is the name of a metric; rename it",
                             Quoted(name));
    }
  }
  if (options.hidden_size() > Network::kMostLayers) {
    return InvalidArgument("option hidden: it has %d layers; give at most %d",
                           options.hidden_size(), Network::kMostLayers);
  }
  return absl::OkStatus();
}

// All that can be settled quickly, before any training.
struct Setup {
  Problem problem;
  // With none left to a default.
  v1::PinnOptions options;
  std::vector<std::string> warnings{};
  std::vector<Measured> measured{};
  Trials trials{};
  // What the problem lacks to have just one solution.
  std::string lack{};

  [[nodiscard]] Network MakeNetwork() const {
    const std::vector<int32_t> widths(options.hidden().begin(), options.hidden().end());
    // Steep units learn fine detail sooner, where there are enough of them to cover the domain. But
    // their high derivatives are huge, and would swamp the residual.
    bool steep = problem.domain.size() == 1;
    for (int field = 0; field < std::ssize(problem.fields); ++field) {
      steep = steep && problem.OrderIn(field, 0) <= 2;
    }
    return {problem.domain.size(), widths, static_cast<int>(problem.fields.size()),
            options.activation() == "sin", steep ? 4 : 1.5};
  }
};

absl::Status FillDefaults(Setup& setup) {
  constexpr std::array<int, kMostVariables> kPoints = {800, 2400, 4000, 6000};
  constexpr int kWidth = 16;
  // A product of two matrices this large takes too long to be cancelled promptly.
  constexpr Index kMostForMarquardt = 12'000;
  v1::PinnOptions& options = setup.options;
  const int variables = setup.problem.domain.size();
  if (options.hidden().empty()) {
    options.mutable_hidden()->Resize(variables == 1 ? 3 : 4, kWidth);
  }
  if (!options.has_points()) {
    options.set_points(kPoints[variables - 1]);
  }
  const Index weights = setup.MakeNetwork().size();
  if (!options.has_finish()) {
    options.set_finish(weights <= kMostForDense ? kMarquardt : "lbfgs");
  }
  if (options.finish() == kMarquardt && weights > kMostForMarquardt) {
    return InvalidArgument("option finish: %s takes at most %d weights, not %d; choose lbfgs",
                           kMarquardt, kMostForMarquardt, weights);
  }
  if (!options.has_max_iterations()) {
    options.set_max_iterations(options.finish() == kMarquardt ? 1000 : 20'000);
  }
  return absl::OkStatus();
}

absl::StatusOr<Setup> SetUp(const TrainingData& data, const v1::PinnOptions& options) {
  RETURN_IF_ERROR(Within("option activation", CheckActivation(options.activation())));
  ASSIGN_OR_RETURN(Problem problem, Problem::Of(options, ReadingColumns(data)));
  RETURN_IF_ERROR(CheckNames(problem, options));
  Setup setup = {std::move(problem), options};
  RETURN_IF_ERROR(FillDefaults(setup));
  ASSIGN_OR_RETURN(setup.measured, ReadMeasurements(setup.problem, data, setup.warnings));
  ASSIGN_OR_RETURN(setup.trials, ChooseTrials(setup.problem, setup.measured,
                                              options.enforce() == "hard", setup.warnings));
  setup.lack = WhatIsLacking(setup.problem, setup.measured);
  return setup;
}

int64_t TrainingBytes(const Setup& setup, const Formulation& formulation) {
  // For each point that is judged: two reviews' coordinates and residuals, and the draw among them.
  constexpr int64_t kNumbersPerJudged = 3 * (kMostVariables + 3);
  // The history of L-BFGS, the lanes' gradients, and Adam's averages.
  constexpr int64_t kCopiesOfWeights = 130;
  constexpr int64_t kPerNode = 512;
  const Network network = setup.MakeNetwork();
  const int64_t n = network.size() + std::ssize(setup.problem.unknowns) + 1;
  int64_t numbers = (kCopiesOfWeights + 3 * setup.options.members()) * n;
  int64_t bytes = kPerNode * setup.problem.graph->size();
  int64_t rows = 0;
  int64_t workspace = 0;
  for (const Part& part : formulation.parts) {
    const Index points = TrainedPoints(part, setup.problem.domain,
                                       std::max<Index>(setup.options.points(), kLeastJudged));
    rows += points;
    numbers += points * (kJudgedPerTrained * kNumbersPerJudged + part.trained.program().kept());
    workspace = std::max(
        {workspace, part.trained.WorkspaceBytes(network), part.judged.WorkspaceBytes(network)});
    bytes += static_cast<int64_t>(part.trained.program().nodes().size() +
                                  part.judged.program().nodes().size()) *
             static_cast<int64_t>(sizeof(Node) + 2 * sizeof(int));
  }
  if (setup.options.finish() == kMarquardt || n <= kMostForDense + 1) {
    bytes += StreamedGramBytes(rows, n);
    numbers += 2 * n * n;
  }
  return bytes + numbers * static_cast<int64_t>(sizeof(double)) +
         2 * workspace * (WeightedResiduals::kMostLanes + AvailableThreads());
}

state::Pinn StateOf(const Setup& setup, const Formulation& formulation,
                    const std::vector<Solution>& solutions, const Vector& noise) {
  const Problem& problem = setup.problem;
  state::Pinn state;
  for (const v1::PinnOptions::Interval& interval : setup.options.domain()) {
    state::Pinn::Variable& variable = *state.add_variables();
    variable.set_name(interval.name());
    variable.set_low(interval.low());
    variable.set_high(interval.high());
  }
  std::vector<Expr> roots = formulation.forms;
  for (size_t i = 0; i < problem.equations.size(); ++i) {
    roots.push_back(formulation.parts[i].residual);
  }
  if (problem.domain.level) {
    roots.push_back(*problem.domain.level);
  }
  const std::vector<int> places = SaveExpressions(roots, state);
  for (int f = 0; f < std::ssize(problem.fields); ++f) {
    state::Pinn::Field& field = *state.add_fields();
    field.set_name(problem.fields[f]);
    field.set_node(places[f]);
    field.set_noise(noise[f]);
  }
  const auto residuals = places.begin() + state.fields_size();
  state.mutable_residuals()->Add(residuals, residuals + std::ssize(problem.equations));
  if (problem.domain.level) {
    state.set_level(places.back());
  }
  state.set_unknowns(static_cast<int>(problem.unknowns.size()));
  *state.mutable_hidden() = setup.options.hidden();
  state.set_sine(setup.options.activation() == "sin");
  for (const Solution& solution : solutions) {
    state.add_members()->mutable_values()->Add(solution.x.begin(), solution.x.end());
  }
  return state;
}

class PinnLearner final : public TypedLearner<v1::PinnOptions, state::Pinn> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::PinnOptions& options) const override {
    ASSIGN_OR_RETURN(const Setup setup, SetUp(data, options));
    // Any scales but 0 and 1 take as much room as the true ones.
    const Formulation formulation(setup.problem, setup.trials,
                                  Vector::Constant(std::ssize(setup.problem.fields), 2),
                                  setup.measured);
    RETURN_IF_ERROR(setup.problem.graph->status());
    return TrainingBytes(setup, formulation);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::PinnOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const Setup setup, SetUp(data, options));
    const Problem& problem = setup.problem;
    ASSIGN_OR_RETURN(const Vector scales,
                     ChooseScales(problem, setup.trials, setup.measured, context));
    const Formulation formulation(problem, setup.trials, scales, setup.measured);
    RETURN_IF_ERROR(problem.graph->status());
    const ScaledNetwork scaled = {setup.MakeNetwork(), problem.domain.low, problem.domain.high};
    std::vector<Solution> solutions(options.members());
    for (int member = 0; member < options.members(); ++member) {
      ASSIGN_OR_RETURN(solutions[member],
                       Solve(formulation, scaled, setup.options, member, context));
    }
    Fitted fitted;
    fitted.report.mutable_warnings()->Add(setup.warnings.begin(), setup.warnings.end());
    (*fitted.report.mutable_details())["finish"] = setup.options.finish();
    for (int f = 0; f < std::ssize(problem.fields); ++f) {
      (*fitted.report.mutable_metrics())["scale:" + problem.fields[f]] = formulation.spreads[f];
    }
    ASSIGN_OR_RETURN(const Vector noise,
                     WriteVerdict(formulation, scaled, setup.options, setup.lack, solutions,
                                  context, fitted.report));
    ASSIGN_OR_RETURN(fitted.model, MakePinnModel(StateOf(setup, formulation, solutions, noise)));
    return fitted;
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Pinn& state) const override {
    return PinnBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Pinn state, const Context& /*context*/) const override {
    return MakePinnModel(std::move(state));
  }
};

}  // namespace
}  // namespace leadline::physics

namespace leadline {

std::shared_ptr<const Learner> MakePinnLearner() {
  return std::make_shared<physics::PinnLearner>();
}

}  // namespace leadline
