#include <algorithm>
#include <cmath>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/markov/chain_model.h"
#include "core/markov/learners.h"
#include "core/markov/long_run.h"
#include "core/markov/sequence_model.h"
#include "core/model/schema.h"
#include "leadline/v1/markov.pb.h"

namespace leadline::markov {
namespace {

using Options = v1::MarkovChainOptions;

// Hitting times between every pair of states cost states^4.
constexpr Index kMostStatesForAllPairs = 100;

absl::StatusOr<v1::ColumnSchema> DescribeStates(const TrainingData& data, const Options& options) {
  const auto labelled = [](absl::StatusOr<v1::ColumnSchema> states) {
    return states.ok() ? std::move(states) : Within("option labels", states.status());
  };
  if (data.features.empty() == options.transitions().empty()) {
    return InvalidArgument("option transitions: give either this matrix or sequences to count");
  }
  if (data.features.empty()) {
    ASSIGN_OR_RETURN(const Index count, StatesOf(options.transitions(), kMostChainStates));
    return labelled(SymbolsNamed("state", options.labels(), count));
  }
  const std::vector<const Column*> readings = ReadingsIn(data, options.sequence());
  if (readings.size() > 1) {
    std::vector<std::string> names(readings.size());
    std::ranges::transform(readings, names.begin(), &Column::name);
    return InvalidArgument(
        "features: markov_chain takes one column of states, and there are %s; name it in features, "
        "and any that tells the sequences apart in the option sequence",
        QuotedList(names));
  }
  if (options.labels().empty()) {
    return SymbolsIn(*readings[0]);
  }
  return labelled(SymbolsCovering(*readings[0], options.labels(), options.labels_size()));
}

// What the options and the data's columns settle.
struct Plan {
  Layout layout;
  std::vector<std::string> names;
  std::vector<Index> goal;
  // As far as the options give it.
  Chain chain;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const Options& options) {
    state::SequenceLayout layout = StartLayout(*data.table, options.sequence(), options.time());
    ASSIGN_OR_RETURN(*layout.add_readings(), DescribeStates(data, options));
    Plan plan;
    plan.names.assign(layout.readings(0).levels().begin(), layout.readings(0).levels().end());
    ASSIGN_OR_RETURN(plan.layout, Layout::Of(std::move(layout)));
    const Index states = std::ssize(plan.names);
    for (const std::string& name : options.goal()) {
      const Index state = std::ranges::find(plan.names, name) - plan.names.begin();
      if (state == states) {
        return InvalidArgument("option goal: there is no state %s%s", Quoted(name),
                               DidYouMean(name, plan.names));
      }
      if (std::ranges::count(plan.goal, state) == 0) {
        plan.goal.push_back(state);
      }
    }
    plan.chain.initial = Vector::Constant(states, 1.0 / states);
    if (!options.initial().empty()) {
      ASSIGN_OR_RETURN(const Matrix given, GivenChances("initial", options.initial(), 1, states));
      plan.chain.initial = given.transpose();
    }
    if (data.features.empty()) {
      ASSIGN_OR_RETURN(plan.chain.transitions,
                       GivenChances("transitions", options.transitions(), states, states));
    }
    return plan;
  }

  [[nodiscard]] Column StateColumn(const std::string& name) const {
    const Index states = std::ssize(names);
    return ClassesOf(VectorColumn(name, Vector::LinSpaced(states, 0, states - 1)),
                     layout.alphabets()[0]);
  }
};

// The most likely chain, once `smoothing` is added to each count. Returns the counts of the moves.
Matrix CountMoves(const Steps& steps, const Options& options, Plan& plan, v1::Report& report) {
  const Index states = plan.chain.states();
  // The last place is for gaps.
  Matrix moves = Matrix::Zero(states + 1, states + 1);
  Vector firsts = Vector::Zero(states + 1);
  for (Index sequence = 0; sequence < steps.sequences(); ++sequence) {
    ++firsts[steps.symbols(steps.starts[sequence])];
    for (Index t = steps.starts[sequence] + 1; t < steps.starts[sequence + 1]; ++t) {
      ++moves(steps.symbols(t - 1), steps.symbols(t));
    }
  }
  Vector starts = firsts.head(states);
  if (starts.sum() < 2) {
    // One start would make every other impossible, so every step counts as one.
    starts += moves.leftCols(states).colwise().sum().transpose();
  }
  starts.array() += options.smoothing();
  if (options.initial().empty() && starts.sum() > 0) {
    plan.chain.initial = starts / starts.sum();
  }

  Matrix counts = moves.topLeftCorner(states, states);
  Matrix& transitions = plan.chain.transitions;
  transitions = counts.array() + options.smoothing();
  std::vector<std::string> never_left;
  for (Index state = 0; state < states; ++state) {
    if (transitions.row(state).sum() == 0) {
      transitions(state, state) = 1;
      never_left.push_back(plan.names[state]);
    }
    transitions.row(state) /= transitions.row(state).sum();
  }
  if (!never_left.empty()) {
    report.add_warnings(absl::StrFormat(
        "nothing follows %s in the data, so the chain stays there for good; if it should not, set "
        "smoothing",
        QuotedList(never_left)));
  }
  if (counts.sum() > 0) {
    (*report.mutable_metrics())["log_likelihood"] =
        (counts.array() > 0).select(counts.array() * transitions.array().log(), 0).sum() /
        counts.sum();
  }
  (*report.mutable_metrics())["sequences"] = steps.sequences();
  return counts;
}

// Says whether there is one stationary distribution, and whether the chain converges to it.
void Summarise(const LongRun& long_run, Index states, v1::Report& report) {
  Index closed = 0;
  Index transient = states;
  int period = 1;
  for (const StateClass& one : long_run.classes()) {
    if (one.closed) {
      ++closed;
      transient -= std::ssize(one.members);
      period = std::max(period, one.period);
    }
  }
  report.set_summary(
      absl::StrFormat("%s, %s Markov chain; states: %d",
                      long_run.classes().size() > 1 ? "a reducible" : "an irreducible",
                      period > 1 ? "periodic" : "aperiodic", states));
  auto& metrics = *report.mutable_metrics();
  metrics["states"] = states;
  metrics["transient_states"] = transient;
  metrics["closed_classes"] = closed;
  metrics["period"] = period;
  if (closed > 1) {
    report.add_warnings(absl::StrFormat(
        "the chain can end in any of %d closed classes, so no one distribution is the stationary "
        "one; the column stationary has each class's own, and long_run mixes them by the start",
        closed));
  }
  if (period > 1) {
    report.add_warnings(absl::StrFormat(
        "the chain has period %d, so forecasts cycle and never converge; stationary is still the "
        "share of time in each state",
        period));
  }
}

absl::Status DescribeLongRun(const Plan& plan, const Context& context, v1::Report& report) {
  const Index states = plan.chain.states();
  const LongRun long_run(plan.chain.transitions);
  Summarise(long_run, states, report);
  ASSIGN_OR_RETURN(const Vector stationary, long_run.Stationary(context));
  ASSIGN_OR_RETURN(const Arrivals settled, long_run.Settle(context));
  Vector owners(states);
  Vector periods(states);
  Vector closed(states);
  Vector shares = Vector::Zero(states);
  std::vector<Column> endings = {plan.StateColumn("from"), VectorColumn("steps", settled.steps)};
  Index group = 0;
  for (size_t i = 0; i < long_run.classes().size(); ++i) {
    const StateClass& one = long_run.classes()[i];
    owners(one.members).setConstant(i);
    periods(one.members).setConstant(one.period > 0 ? one.period : NAN);
    closed(one.members).setConstant(one.closed ? 1 : 0);
    if (one.closed) {
      const Vector chances = settled.chances.col(group++);
      shares(one.members) = plan.chain.initial.dot(chances) * stationary(one.members);
      endings.push_back(VectorColumn("class" + std::to_string(i), chances));
    }
  }
  std::vector<Column> columns = {plan.StateColumn("state"),
                                 VectorColumn("initial", plan.chain.initial),
                                 VectorColumn("stationary", stationary),
                                 VectorColumn("long_run", shares),
                                 VectorColumn("return_time", stationary.cwiseInverse()),
                                 VectorColumn("class", owners),
                                 VectorColumn("closed", closed),
                                 VectorColumn("period", periods)};
  if (!plan.goal.empty()) {
    ASSIGN_OR_RETURN(const Arrivals reached, long_run.Reach(plan.goal, context));
    columns.push_back(VectorColumn("chance_of_goal", reached.chances.col(0)));
    columns.push_back(VectorColumn("steps_to_goal", reached.steps));
  }
  RETURN_IF_ERROR(Tabulate("states", std::move(columns), report));
  if (long_run.classes().size() > 1) {
    RETURN_IF_ERROR(Tabulate("absorption", std::move(endings), report));
  }
  if (states > kMostStatesForAllPairs) {
    return absl::OkStatus();
  }
  Matrix waits(states, states);
  Matrix chances(states, states);
  for (Index goal = 0; goal < states; ++goal) {
    RETURN_IF_ERROR(context.Check());
    ASSIGN_OR_RETURN(const Arrivals reached, long_run.Reach({goal}, context));
    waits.col(goal) = reached.steps;
    chances.col(goal) = reached.chances.col(0);
  }
  return Tabulate(
      "hitting",
      {plan.StateColumn("from"), MatrixColumn("steps", waits), MatrixColumn("chance", chances)},
      report);
}

class ChainLearner : public TypedLearner<Options, state::Markov> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options));
    // A step has its symbol and its row, and may be a sequence with an entry in a hash table.
    constexpr int64_t kBytesPerStep = 96;
    constexpr int64_t kMatrices = 16;
    const int64_t side = plan.chain.states() + 16;
    return kBytesPerStep * data.table->rows() + kMatrices * side * side * sizeof(double);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(Plan plan, Plan::Of(data, options));
    v1::Report report;
    report.set_converged(true);
    std::vector<Column> moves = {plan.StateColumn("from")};
    if (!data.features.empty()) {
      Warnings warnings;
      ASSIGN_OR_RETURN(const Steps steps, plan.layout.Read(*data.table, warnings));
      WarnOfUnrepeatedSymbols(plan.layout, steps, warnings);
      report.mutable_warnings()->Add(warnings.begin(), warnings.end());
      moves.push_back(MatrixColumn("counts", CountMoves(steps, options, plan, report)));
    }
    moves.push_back(MatrixColumn("to", plan.chain.transitions));
    RETURN_IF_ERROR(Tabulate("transitions", std::move(moves), report));
    RETURN_IF_ERROR(DescribeLongRun(plan, context, report));
    state::Markov state;
    *state.mutable_layout() = plan.layout.state();
    plan.chain.Save(state);
    ASSIGN_OR_RETURN(auto model, LoadChain(std::move(state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Markov& state) const override {
    return ModelBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Markov state, const Context& /*context*/) const override {
    return LoadChain(std::move(state));
  }
};

}  // namespace
}  // namespace leadline::markov

namespace leadline {

std::shared_ptr<const Learner> MakeMarkovChainLearner() {
  return std::make_shared<markov::ChainLearner>();
}

}  // namespace leadline
