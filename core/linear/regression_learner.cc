#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/linear/coefficients.h"
#include "core/linear/learners.h"
#include "core/linear/regression_model.h"
#include "core/linear/solvers.h"

namespace leadline {
namespace {

// The side of the square matrix that is decomposed.
constexpr Index kMostRank = 2000;

template <typename Options>
constexpr bool kPenalised = !std::is_same_v<Options, v1::OlsOptions>;

template <typename Options>
BasisOptions BasisOf(const Options& options) {
  BasisOptions basis = BasisOptions::Of(options);
  if constexpr (kPenalised<Options>) {
    basis.standardize = options.standardize();
  }
  basis.references = !kPenalised<Options>;
  return basis;
}

struct Noise {
  double deviation = 0;
  // The rows that the coefficients have not used up. With none, `deviation` is only a stand-in.
  double freedom = 0;
};

Noise NoiseOf(const Squares& squares, const Solution& solution) {
  // A ridge that all but interpolates leaves a sliver, and errors that are as small.
  constexpr double kLeastFreedom = 1e-8;
  const double rows = squares.rows().count();
  const double freedom = rows - solution.parameters - (squares.rows().basis().intercept() ? 1 : 0);
  if (freedom < kLeastFreedom) {
    return {std::sqrt(solution.total / rows), 0};
  }
  return {std::sqrt(solution.errors / freedom), freedom};
}

double LevelDeviation(const Rows& rows) {
  return rows.basis().intercept() ? 1 / std::sqrt(rows.count()) : 0;
}

state::Regression StateOf(const Squares& squares, const Solution& solution, const Noise& noise) {
  const Index p = squares.rows().width();
  const Vector coefficients = solution.coefficients.cast<double>();
  const Vector deviations = noise.deviation * solution.deviations;
  const Matrix& directions = solution.directions;
  state::Regression state;
  *state.mutable_basis() = squares.rows().basis().state();
  state.mutable_centres()->Add(squares.centres().begin(), squares.centres().end());
  state.mutable_slopes()->Add(coefficients.data(), coefficients.data() + p);
  state.set_level(coefficients[p]);
  state.set_level_std(noise.deviation * LevelDeviation(squares.rows()));
  state.mutable_directions()->Add(directions.data(), directions.data() + directions.size());
  state.mutable_deviations()->Add(deviations.begin(), deviations.end());
  state.set_other_deviation(noise.deviation * solution.other_deviation);
  state.set_noise_std(noise.deviation);
  state.set_freedom(std::max(noise.freedom, 1.0));
  return state;
}

absl::Status Describe(const Squares& squares, const Solution& solution, const Noise& noise,
                      bool p_values, v1::Report& report) {
  const Rows& rows = squares.rows();
  const UnitChange change(rows.basis(), squares.centres());
  Vector variances = change.Variances(solution.directions * solution.deviations.asDiagonal());
  if (const double other = solution.other_deviation; other > 0) {
    variances += other * other *
                 (change.VariancesOfSlopes() - change.Variances(solution.directions)).cwiseMax(0);
  }
  variances[rows.width()] += std::pow(LevelDeviation(rows), 2);
  // A coefficient with no variance was not estimated: it was set to 0.
  const double deviation = noise.freedom > 0 ? noise.deviation : NAN;
  CoefficientTable table(rows.basis());
  table.Add("", change.Apply(solution.coefficients),
            (variances.array() > 0).select(deviation * variances.cwiseSqrt(), NAN));

  auto& metrics = *report.mutable_metrics();
  metrics["rmse"] = std::sqrt(solution.errors / rows.count());
  metrics[std::string("degrees_of_freedom")] = noise.freedom;
  if (solution.total > 0) {
    metrics["r_squared"] = 1 - solution.errors / solution.total;
  }
  if (noise.freedom > 0) {
    metrics["noise_std"] = noise.deviation;
  } else {
    report.add_warnings(
        "there are no more rows than coefficients, so the noise is unknown and the target's own "
        "spread stands in for it; add rows, or use a larger penalty");
  }
  report.set_summary(
      absl::StrFormat("a linear regression; rows: %d, columns: %d", rows.count(), rows.width()));
  return std::move(table).WriteTo(report, p_values ? noise.freedom : 0);
}

template <typename Options>
class RegressionLearner : public TypedLearner<Options, state::Regression> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const Options& options) const override {
    ASSIGN_OR_RETURN(const Index width, Basis::Width(data, BasisOf(options)));
    const Index rows = data.table->rows();
    if (std::min(rows, width) > kMostRank) {
      // It names the column with the most categories.
      if (std::ranges::any_of(data.features, &Column::is_text)) {
        RETURN_IF_ERROR(Design::Width(data.features, kMostRank).status());
      }
      return InvalidArgument(
          "the inputs make %d columns, and the limit is %d unless there are no more rows than "
          "that; "
          "name fewer in features, or lower degree",
          width, kMostRank);
    }
    // The products or the rows, their decomposition with its work space, and the model.
    int64_t copies = 10;
    if constexpr (std::is_same_v<Options, v1::LassoOptions>) {
      copies += options.has_penalty() ? 0 : 4 * options.folds();
    }
    return Rows::Bytes(rows, width) +
           rows * (sizeof(double) + sizeof(int32_t) * data.features.size()) +
           copies * std::min(rows, width + 2) * (width + 2) * sizeof(double);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const Options& options,
                                             const Context& context) const override {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(const Basis basis, Basis::Fit(data, BasisOf(options), context, warnings));
    ASSIGN_OR_RETURN(const Rows rows, Rows::Of(basis, *data.table, warnings));
    ASSIGN_OR_RETURN(Squares squares, Squares::Of(rows, data, context));
    v1::Report report;
    report.set_converged(true);
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    ASSIGN_OR_RETURN(const Solution solution, Solve(squares, options, context, report));
    const Noise noise = NoiseOf(squares, solution);
    RETURN_IF_ERROR(Describe(squares, solution, noise, !kPenalised<Options>, report));
    state::Regression state = StateOf(squares, solution, noise);
    *state.mutable_target() = data.target;
    ASSIGN_OR_RETURN(auto model, MakeRegressionModel(std::move(state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Regression& state) const override {
    return RegressionBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Regression state, const Context& /*context*/) const override {
    return MakeRegressionModel(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeOlsLearner() {
  return std::make_shared<RegressionLearner<v1::OlsOptions>>();
}

std::shared_ptr<const Learner> MakeRidgeLearner() {
  return std::make_shared<RegressionLearner<v1::RidgeOptions>>();
}

std::shared_ptr<const Learner> MakeLassoLearner() {
  return std::make_shared<RegressionLearner<v1::LassoOptions>>();
}

}  // namespace leadline
