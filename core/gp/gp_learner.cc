#include "core/gp/gp_learner.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "core/base/stage.h"
#include "core/base/status.h"
#include "core/gp/gp_model.h"
#include "core/gp/inducing_fit.h"
#include "core/gp/search.h"
#include "leadline/v1/gaussian_process.pb.h"

namespace leadline {
namespace {

using Warnings = std::vector<std::string>;

absl::StatusOr<Kernel> KernelOf(const v1::GpOptions& options, const Encoder& encoder,
                                double variance) {
  absl::StatusOr<Kernel> kernel = Kernel::Parse(options.kernel(), encoder.inputs(), variance);
  RETURN_IF_ERROR(Within("option kernel", kernel.status()));
  RETURN_IF_ERROR(Within("option kernel", kernel->RequireSemidefinite("gp")));
  return kernel;
}

// The most that the fit may use, or 0 if it is exact.
int64_t InducingPoints(const v1::GpOptions& options, int64_t rows) {
  constexpr int64_t kMostExactRows = 4000;
  constexpr int64_t kUsualPoints = 1000;
  const bool exact = options.has_exact() ? options.exact()
                                         : rows <= kMostExactRows && !options.has_inducing_points();
  const int64_t points = options.has_inducing_points() ? options.inducing_points() : kUsualPoints;
  return exact ? 0 : std::min(points, rows);
}

// The hyperparameters were fitted to exact blocks of a few of the rows. With `rescale`,
// the deviations are scaled so that 95% of all the rows, each left out, are covered.
absl::Status Approximate(const Kernel& kernel, const Vector& values, const Observations& data,
                         int64_t points, bool rescale, const Context& context,
                         state::GpTarget& target) {
  constexpr size_t kFewestMisses = 1000;
  constexpr double kHalfWidth = 1.959964;
  // Exact readings can all be predicted to within rounding, which is no ground for certainty.
  constexpr double kLeastFactor = 0.25;
  absl::StatusOr<InducingFit> fit = FitInducing(kernel, values, data, points, context);
  RETURN_IF_ERROR(context.Check());
  RETURN_IF_ERROR(Within("option kernel does not suit the scale of the data", fit.status()));
  if (std::vector<double>& misses = fit->misses; rescale && misses.size() >= kFewestMisses) {
    const auto edge = misses.begin() + misses.size() * 95 / 100;
    std::ranges::nth_element(misses, edge, {}, [](double miss) { return std::abs(miss); });
    fit->state.set_std_factor(std::max(std::abs(*edge) / kHalfWidth, kLeastFactor));
  }
  *target.mutable_inducing() = std::move(fit->state);
  return absl::OkStatus();
}

// A variance for each row. A gap takes the average of the others.
absl::StatusOr<Vector> KnownNoise(const Table& table, const v1::GpOptions& options) {
  if (!options.has_noise_column()) {
    return Vector(Vector::Zero(table.rows()));
  }
  ASSIGN_OR_RETURN(const Column* column, table.Get(options.noise_column()));
  if (column->is_text() || column->width() != 1) {
    return InvalidArgument("option noise_column: column %s must hold one number in each row",
                           Quoted(column->name));
  }
  RETURN_IF_ERROR(CheckMagnitudes(*column));
  double total = 0;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const double deviation = column->numbers[row];
    if (deviation < 0) {
      return InvalidArgument("column %s, row %d: %s is negative; give a standard deviation",
                             Quoted(column->name), row + 1, NumberText(deviation));
    }
    total += std::isnan(deviation) ? 0 : deviation * deviation;
  }
  const double average = total / std::max<int64_t>(table.rows() - column->gaps(), 1);
  const auto deviations = Eigen::ArrayXd::Map(column->numbers.data(), table.rows());
  return Vector(deviations.isNaN().select(average, deviations.square()));
}

Hyperparameter SharedNoise(const v1::GpOptions& options, double variance) {
  if (options.has_noise_std()) {
    const double given = options.noise_std() * options.noise_std();
    return {.typical = given, .low = given, .high = given};
  }
  return {.typical = 0.03 * variance, .low = kNoiseFloor * variance, .high = 10 * variance};
}

// Rows that agree exactly, in inputs and reading, are the surest sign of no noise that a likelihood
// can see, but are far more often copies. Where all the readings at some inputs agree, this makes
// gaps of all but one, and returns how many. Readings that differ show true replicates, which stay.
int64_t DropCopies(const state::Gp& state, state::GpTarget& target) {
  const Index rows = state.known_noise_size();
  const auto inputs = Matrix::Map(state.inputs().data(), rows, state.inputs_size() / rows);
  absl::flat_hash_map<std::vector<double>, std::vector<int>> groups;
  for (int row = 0; row < rows; ++row) {
    if (!std::isnan(target.readings(row))) {
      groups[{inputs.row(row).begin(), inputs.row(row).end()}].push_back(row);
    }
  }
  int64_t dropped = 0;
  for (const auto& entry : groups) {
    const std::vector<int>& group = entry.second;
    const auto agrees = [&](int row) {
      return target.readings(row) == target.readings(group[0]) &&
             state.known_noise(row) == state.known_noise(group[0]);
    };
    if (std::ranges::all_of(group, agrees)) {
      for (size_t i = 1; i < group.size(); ++i, ++dropped) {
        target.set_readings(group[i], NAN);
      }
    }
  }
  return dropped;
}

// Adds the target to `state`, with its fitted hyperparameters.
absl::StatusOr<SearchResult> FitTarget(const Column& column, const Encoder& encoder,
                                       const v1::GpOptions& options, const Context& context,
                                       state::Gp& state, Warnings& warnings) {
  state::GpTarget& target = *state.add_targets();
  target.set_name(column.name);
  target.mutable_readings()->Add(column.numbers.begin(), column.numbers.end());
  if (const int64_t copies = options.has_noise_std() ? 0 : DropCopies(state, target); copies > 0) {
    warnings.push_back(absl::StrFormat(
        "%d of %d rows repeat another's inputs and %s exactly, and were left out as copies; if "
        "they are separate readings, give noise_std",
        copies, column.rows(), Quoted(column.name)));
  }
  const Spread spread = Spread::Of(Vector::Map(target.readings().data(), column.rows()));
  const bool centred = options.mean() == "average";
  target.set_mean(centred ? spread.centre : 0);
  const double scale = centred ? spread.scale : std::hypot(spread.scale, spread.centre);

  ASSIGN_OR_RETURN(const Kernel kernel, KernelOf(options, encoder, scale * scale));
  std::vector<Hyperparameter> parameters = kernel.parameters();
  parameters.push_back(SharedNoise(options, scale * scale));
  if (const int64_t gaps = column.gaps(); gaps > 0) {
    warnings.push_back(absl::StrFormat("target %s has gaps in %d of %d rows, which were left out",
                                       Quoted(column.name), gaps, column.rows()));
  }
  // Equal readings would drive every variance to zero, and claim certainty everywhere.
  if (spread.constant && centred) {
    warnings.push_back(
        absl::StrFormat("target %s has only one value, so no hyperparameters were fitted to it",
                        Quoted(column.name)));
    for (Hyperparameter& parameter : parameters) {
      parameter.low = parameter.high = parameter.typical;
    }
  }
  const Observations data = ObservationsOf(state, target);
  const int64_t points = InducingPoints(options, column.rows());
  const bool rescale = !parameters.back().fixed();
  ASSIGN_OR_RETURN(SearchResult result,
                   SearchHyperparameters(kernel, std::move(parameters), data, scale, points == 0,
                                         options, StageOf(context, 0, points == 0 ? 1 : 2)));
  if (points > 0) {
    RETURN_IF_ERROR(
        Approximate(kernel, result.values, data, points, rescale, StageOf(context, 1, 2), target));
  }
  target.mutable_hyperparameters()->Add(result.values.begin(), result.values.end());
  if (!result.converged) {
    warnings.push_back(
        absl::StrFormat("the fit of %s had not converged after %d iterations; raise max_iterations",
                        Quoted(column.name), options.max_iterations()));
  }
  return result;
}

// With several targets, each entry's name ends in its target's.
void Describe(const GpModel& model, v1::Report& report, Warnings& warnings) {
  const auto& targets = model.schema().targets();
  for (int i = 0; i < targets.size(); ++i) {
    const Belief& posterior = model.posterior(i);
    const std::string suffix = targets.size() > 1 ? ":" + targets[i] : "";
    (*report.mutable_details())["kernel" + suffix] = model.kernel().Spelled(posterior.values());
    auto& metrics = *report.mutable_metrics();
    metrics["log_marginal_likelihood" + suffix] = posterior.LogMarginalLikelihood();
    metrics["noise_std" + suffix] = std::sqrt(posterior.shared_noise());
    metrics["jitter" + suffix] = posterior.jitter();
    if (const state::GpInducing& inducing = model.state().targets(i).inducing();
        !inducing.rows().empty()) {
      metrics["inducing_points" + suffix] = inducing.rows_size();
      metrics["blocks" + suffix] = inducing.partition().splits_size() + 1;
      metrics["std_factor" + suffix] = inducing.std_factor();
    }
    if (posterior.jitter() > 0) {
      warnings.push_back(
          absl::StrFormat("some rows are too alike for so little noise, so the fit of %s added "
                          "jitter of variance %.2g",
                          Quoted(targets[i]), posterior.jitter()));
    }
  }
}

// A factor for each target and one matrix more, and some copies of the inputs. With inducing
// points, each target has two factors and a saved triangle, and weights for every block.
int64_t PeakBytes(int64_t rows, int64_t inputs, int64_t targets, int64_t points) {
  if (points > 0) {
    return ((3 * targets + 2) * points * (points + inputs) + (targets + 4) * rows * (inputs + 8) +
            targets * rows * points / 50) *
           sizeof(double);
  }
  return ((targets + 1) * rows * rows + (targets + 4) * rows * (inputs + 100)) * sizeof(double);
}

class GpLearner : public TypedLearner<v1::GpOptions, state::Gp> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::GpOptions& options) const override {
    const int64_t rows = data.table->rows();
    const int64_t targets = data.targets.size();
    int64_t inputs = 0;
    for (const Column* feature : data.features) {
      inputs += feature->width();
    }
    const int64_t points = InducingPoints(options, rows);
    if (points == 0 && options.has_inducing_points()) {
      return InvalidArgument(
          "option inducing_points: an exact fit has none; leave out one of them");
    }
    RETURN_IF_ERROR(CheckGpSize(rows, inputs, targets, points));
    Warnings unused;
    ASSIGN_OR_RETURN(const Encoder encoder, Encoder::Fit(data.features, unused));
    RETURN_IF_ERROR(KernelOf(options, encoder, 1).status());
    RETURN_IF_ERROR(KnownNoise(*data.table, options).status());
    // The restarts have small matrices of their own.
    constexpr int64_t kSmallWork = 16 << 20;
    if (points == 0) {
      return kSmallWork + PeakBytes(rows, inputs, targets, 0);
    }
    // The search's largest block, and the table in which copies are found.
    const int64_t search =
        PeakBytes(std::min<int64_t>(rows, kSpreadRows), inputs, 1, 0) + 160 * rows;
    return kSmallWork + search + PeakBytes(rows, inputs, targets, points) +
           InducingWorkNumbers(rows, inputs, points) * sizeof(double);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data, const v1::GpOptions& options,
                                             const Context& context) const override {
    Warnings warnings;
    ASSIGN_OR_RETURN(const Encoder encoder, Encoder::Fit(data.features, warnings));
    ASSIGN_OR_RETURN(const Matrix inputs, encoder.Encode(*data.table, warnings));
    ASSIGN_OR_RETURN(const Vector known_noise, KnownNoise(*data.table, options));
    state::Gp state;
    *state.mutable_encoder() = encoder.state();
    state.set_kernel(options.kernel());
    state.mutable_inputs()->Add(inputs.data(), inputs.data() + inputs.size());
    state.mutable_known_noise()->Add(known_noise.begin(), known_noise.end());

    v1::Report report;
    report.set_converged(true);
    for (size_t i = 0; i < data.targets.size(); ++i) {
      const Context part = StageOf(context, i, data.targets.size());
      ASSIGN_OR_RETURN(const SearchResult result,
                       FitTarget(*data.targets[i], encoder, options, part, state, warnings));
      report.set_converged(report.converged() && result.converged);
      report.mutable_loss_curve()->Add(result.losses.begin(), result.losses.end());
    }
    const auto model = GpModel::Of(std::move(state), context);
    RETURN_IF_ERROR(context.Check());
    RETURN_IF_ERROR(Within("option kernel does not suit the scale of the data", model.status()));
    Describe(**model, report, warnings);
    const int64_t points = InducingPointsOf((*model)->state());
    const std::string kind =
        points == 0 ? "an exact Gaussian process"
                    : absl::StrFormat(
                          "a Gaussian process, approximated with %d inducing points and "
                          "exact blocks of neighbours",
                          points);
    report.set_summary(
        absl::StrFormat("%s; rows: %d, inputs: %d", kind, inputs.rows(), inputs.cols()));
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    return Fitted{*model, std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Gp& state) const override {
    const int64_t rows = state.known_noise_size();
    const int64_t inputs = state.encoder().centres_size();
    const int64_t points = InducingPointsOf(state);
    RETURN_IF_ERROR(CheckGpSize(rows, inputs, state.targets_size(), points));
    return PeakBytes(rows, inputs, state.targets_size(), points);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Gp state, const Context& context) const override {
    return GpModel::Of(std::move(state), context);
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeGpLearner() { return std::make_shared<GpLearner>(); }

}  // namespace leadline
