#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status.h"
#include "core/data/wild_values.h"
#include "core/markov/expectation.h"
#include "core/markov/hmm_model.h"
#include "core/markov/hmm_search.h"
#include "core/markov/learners.h"
#include "core/markov/long_run.h"
#include "core/markov/sequence_model.h"

namespace leadline::markov {
namespace {

using Options = v1::HmmOptions;

absl::StatusOr<HmmFit> ChooseCount(const HmmSearch& search, Index steps, int most,
                                   const Context& context, v1::Report& report) {
  // The search ends after so many counts in a row that do no better.
  constexpr int kPatience = 2;
  const Context quiet = {.seed = context.seed, .cancelled = context.cancelled};
  std::optional<HmmFit> best;
  Column counts = {.name = "states"};
  Column bics = {.name = "bic"};
  Column likelihoods = {.name = "log_likelihood"};
  for (int count = 1; count <= most && (!best || count <= best->hmm.states() + kPatience);
       ++count) {
    ASSIGN_OR_RETURN(HmmFit fit, search.Fit(count, quiet));
    counts.numbers.push_back(count);
    bics.numbers.push_back(search.HasCollapsed(fit) ? NAN : search.Bic(fit));
    likelihoods.numbers.push_back(fit.log_likelihood / steps);
    RETURN_IF_ERROR(context.Step(1.0 * count / most, -likelihoods.numbers.back()));
    if (!best || bics.numbers.back() < search.Bic(*best)) {
      best = std::move(fit);
    }
  }
  RETURN_IF_ERROR(Tabulate("bic", {counts, bics, likelihoods}, report));
  if (most > 1 && best->hmm.states() == most) {
    report.add_warnings("the largest count that was tried did best; raise max_states");
  }
  return *std::move(best);
}

// By the mean of the first Gaussian reading, or else by the mean place of the symbols.
void SortStates(HmmFit& fit) {
  const Hmm& hmm = fit.hmm;
  const Index symbols = hmm.symbols.cols();
  const Vector keys = hmm.means.cols() > 0
                          ? Vector(hmm.means.col(0))
                          : Vector(hmm.symbols * Vector::LinSpaced(symbols, 1, symbols));
  std::vector<Index> order(hmm.states());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index state) { return keys[state]; });
  fit.visits = fit.visits(order).eval();
  fit.hmm = hmm.Reordered(order);
}

// A counter or a clock is easily left among the readings.
void WarnOfClocks(const Layout& layout, const Steps& steps, Warnings& warnings) {
  constexpr Index kLeastMoves = 20;
  if (layout.width() != layout.gaussians().size() ||
      steps.count() - steps.sequences() < kLeastMoves) {
    return;
  }
  for (int j = 0; j < layout.width(); ++j) {
    bool rises = true;
    for (Index s = 0; s < steps.sequences() && rises; ++s) {
      for (Index t = steps.starts[s] + 1; t < steps.starts[s + 1] && rises; ++t) {
        rises = steps.numbers(t, j) > steps.numbers(t - 1, j);
      }
    }
    if (rises) {
      warnings.push_back(absl::StrFormat(
          "column %s rises at every step, but counts as a reading; if it is a time, name it in the "
          "option time",
          Quoted(layout.gaussians()[j].name())));
    }
  }
}

// Far readings may be a rare state of their own. They do harm only if they widen a common one.
void WarnOfWildValues(const Layout& layout, const Steps& steps, const Hmm& hmm,
                      Warnings& warnings) {
  constexpr double kMostWidening = 3;
  if (layout.width() != layout.gaussians().size()) {
    return;
  }
  const Matrix deviations = hmm.Variances().cwiseSqrt();
  for (int j = 0; j < layout.width(); ++j) {
    const std::optional<WildValues> wild = WildValues::In(steps.numbers.col(j));
    if (wild && deviations.col(j).maxCoeff() > kMostWidening * wild->usual_deviation) {
      warnings.push_back(wild->Warning(layout.gaussians()[j].name()));
      return;
    }
  }
}

absl::StatusOr<HmmFit> Learn(const Table& table, const HmmPlan& plan, const Options& options,
                             const Context& context, v1::Report& report) {
  Warnings warnings;
  ASSIGN_OR_RETURN(const Steps steps, plan.layout.Read(table, warnings));
  WarnOfClocks(plan.layout, steps, warnings);
  WarnOfUnrepeatedSymbols(plan.layout, steps, warnings);
  const HmmSearch search(steps, plan, options);
  ASSIGN_OR_RETURN(HmmFit fit,
                   plan.states > 0
                       ? search.Fit(plan.states, context)
                       : ChooseCount(search, steps.count(), options.max_states(), context, report));
  if (!plan.names_states()) {
    SortStates(fit);
  }
  WarnOfWildValues(plan.layout, steps, fit.hmm, warnings);
  if (search.HasCollapsed(fit)) {
    warnings.emplace_back("a state has too few steps for its variances; ask for fewer states");
  } else if (fit.visits.minCoeff() < 0.5) {
    warnings.emplace_back("a state is never visited; ask for fewer states");
  }
  if (!fit.converged) {
    warnings.emplace_back("the likelihood was still rising; raise max_iterations");
  }
  report.mutable_warnings()->Add(warnings.begin(), warnings.end());
  report.mutable_loss_curve()->Add(fit.losses.begin(), fit.losses.end());
  auto& metrics = *report.mutable_metrics();
  metrics["sequences"] = steps.sequences();
  metrics["log_likelihood"] = fit.log_likelihood / steps.count();
  metrics["bic"] = search.Bic(fit);
  return fit;
}

absl::Status DescribeReadings(const Hmm& hmm, const Layout& layout, v1::Report& report) {
  if (!layout.alphabets().empty()) {
    TextColumnBuilder inputs;
    TextColumnBuilder symbols;
    for (const v1::ModelSchema& alphabet : layout.alphabets()) {
      for (const std::string& symbol : alphabet.classes()) {
        inputs.Add(alphabet.targets(0));
        symbols.Add(symbol);
      }
    }
    RETURN_IF_ERROR(Tabulate("emissions",
                             {std::move(inputs).Build("input"), std::move(symbols).Build("symbol"),
                              MatrixColumn("chances", hmm.symbols.transpose())},
                             report));
  }
  if (layout.width() == 0) {
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Tabulate("means", layout.GaussianColumns(hmm.means), report));
  RETURN_IF_ERROR(
      Tabulate("deviations", layout.GaussianColumns(hmm.Variances().cwiseSqrt()), report));
  if (!hmm.full) {
    return absl::OkStatus();
  }
  Column covariances = MatrixColumn("covariance", hmm.spreads);
  covariances.shape.assign(2, layout.width());
  return Tabulate("covariances", {std::move(covariances)}, report);
}

absl::Status Describe(const HmmFit& fit, const Layout& layout, const Context& context,
                      v1::Report& report) {
  const Chain& chain = fit.hmm.chain;
  const Index states = chain.states();
  report.set_converged(fit.converged);
  report.set_summary(absl::StrFormat(
      "a hidden Markov model; states: %d, Gaussian readings: %d, categorical readings: %d", states,
      layout.width(), layout.alphabets().size()));
  (*report.mutable_metrics())["states"] = states;
  const Vector numbers = Vector::LinSpaced(states, 0, states - 1);
  const Vector dwell = (1 - chain.transitions.diagonal().array()).inverse();
  ASSIGN_OR_RETURN(const Vector stationary, LongRun(chain.transitions).Stationary(context));
  std::vector<Column> columns = {
      VectorColumn("state", numbers), VectorColumn("initial", chain.initial),
      VectorColumn("stationary", stationary), VectorColumn("dwell", dwell)};
  if (fit.visits.size() > 0) {
    columns.push_back(VectorColumn("share", fit.visits / fit.visits.sum()));
  }
  RETURN_IF_ERROR(Tabulate("states", std::move(columns), report));
  RETURN_IF_ERROR(Tabulate("transitions",
                           {VectorColumn("from", numbers), MatrixColumn("to", chain.transitions)},
                           report));
  return DescribeReadings(fit.hmm, layout, report);
}

class HmmLearner : public TypedLearner<Options, state::Markov> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    // A step has its row, and may be a sequence with an entry in a hash table.
    constexpr int64_t kNumbersPerStep = 10;
    // The copies that a climb, a report and a model make.
    constexpr int64_t kCopies = 16;
    ASSIGN_OR_RETURN(const HmmPlan plan, HmmPlan::Of(data, options));
    const Index rows = data.table->rows();
    const Index states = plan.states > 0 ? plan.states : options.max_states();
    const Index width = plan.layout.width();
    const Index readings = width + std::ssize(plan.layout.alphabets());
    const Index parameters = Padded(states) * (Padded(states) + plan.layout.offsets().back() +
                                               width * (plan.given.full ? width + 2 : 3) + 4);
    const auto climb = [&](Index steps) {
      return Expectation::MostNumbers(steps, states, parameters) + kCopies * parameters;
    };
    const Index sampled = std::min(rows, HmmSearch::kMostContestSteps);
    const int64_t contest = std::min<Index>(options.restarts() + 1, HmmSearch::kStartsAtOnce) *
                            (climb(sampled) + sampled * readings);
    return (rows * (readings + kNumbersPerStep) + std::max(contest, climb(rows))) * sizeof(double);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const HmmPlan plan, HmmPlan::Of(data, options));
    v1::Report report;
    HmmFit fit;
    if (data.features.empty()) {
      fit.hmm = plan.given;
      fit.converged = true;
    } else {
      ASSIGN_OR_RETURN(fit, Learn(*data.table, plan, options, context, report));
    }
    ASSIGN_OR_RETURN(auto model, LoadHmm(fit.hmm.Save(plan.layout)));
    RETURN_IF_ERROR(Describe(fit, plan.layout, context, report));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Markov& state) const override {
    return ModelBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Markov state, const Context& /*context*/) const override {
    return LoadHmm(std::move(state));
  }
};

}  // namespace
}  // namespace leadline::markov

namespace leadline {

std::shared_ptr<const Learner> MakeHmmLearner() { return std::make_shared<markov::HmmLearner>(); }

}  // namespace leadline
