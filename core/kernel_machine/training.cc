#include "core/kernel_machine/training.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/data/cell.h"
#include "core/data/wild_values.h"

namespace leadline::kernel_machine {
namespace {

// The points that a model keeps must fit in one message.
constexpr int64_t kMostKeptNumbers = 200'000'000;

// Each class's weight, as given. A numeric class may be spelled in any way.
absl::StatusOr<Vector> GivenClassWeights(const TrainingData& data, const TrainingOptions& options) {
  constexpr double kMostWeight = 1e12;
  if (data.classes() == 0 && (options.balanced || !options.class_weights.empty())) {
    return InvalidArgument("option %s: a regression has no classes; set task to classification",
                           options.balanced ? "balanced" : "class_weights");
  }
  const std::vector<std::string> classes(data.target.levels().begin(), data.target.levels().end());
  Vector weights = Vector::Ones(data.classes());
  for (const v1::ClassWeight& given : options.class_weights) {
    const std::optional<double> number = PlainNumber(given.name(), '.');
    const bool numeric = number && data.target.type() != v1::COLUMN_TYPE_TEXT;
    const auto found = std::ranges::find(classes, numeric ? NumberText(*number) : given.name());
    if (found == classes.end()) {
      return InvalidArgument("option class_weights: there is no class %s%s", Quoted(given.name()),
                             DidYouMean(given.name(), classes));
    }
    if (const bool fair = given.weight() >= 1 / kMostWeight && given.weight() <= kMostWeight;
        !fair) {
      return InvalidArgument("option class_weights: %s has weight %s; give one from %g to %g",
                             Quoted(given.name()), NumberText(given.weight()), 1 / kMostWeight,
                             kMostWeight);
    }
    weights[found - classes.begin()] = given.weight();
  }
  return weights;
}

absl::StatusOr<Vector> RowWeights(const TrainingData& data, const TrainingOptions& options) {
  const Index rows = data.table->rows();
  Vector weights = Vector::Ones(rows);
  std::ranges::copy(data.weights, weights.begin());
  ASSIGN_OR_RETURN(Vector of_class, GivenClassWeights(data, options));
  if (options.balanced) {
    Vector totals = Vector::Zero(data.classes());
    for (Index row = 0; row < rows; ++row) {
      totals[data.labels[row]] += weights[row];
    }
    of_class.array() *= totals.mean() / totals.array();
  }
  for (size_t row = 0; row < data.labels.size(); ++row) {
    weights[row] *= of_class[data.labels[row]];
  }
  return weights;
}

absl::Status CheckKernelSize(double largest, std::vector<std::string>& warnings) {
  // The kernel's values are floats, which overflow soon after the first, and past the second have
  // no digits left for a margin of 1.
  constexpr double kLargest = 1e30;
  constexpr double kLargestPrecise = 1e8;
  if (std::isnan(largest) || largest > kLargest) {
    return InvalidArgument(
        "option kernel: its values reach %.2g on this data, and the limit is %g; leave out its "
        "lengthscale, center and variance, or lower its degree",
        largest, kLargest);
  }
  if (largest > kLargestPrecise) {
    warnings.push_back(absl::StrFormat(
        "the kernel's values reach %.2g, so rounding may hide the differences between rows; leave "
        "out its lengthscale, center and variance, or lower its degree",
        largest));
  }
  return absl::OkStatus();
}

// Deviations set the scales of the inputs, and a regression's cost and epsilon.
void WarnOfWildValues(const TrainingData& data, std::vector<std::string>& warnings) {
  constexpr size_t kMostWarnings = 3;
  std::vector<const Column*> columns = data.features;
  if (data.classes() == 0) {
    columns.insert(columns.begin(), data.targets[0]);
  }
  std::erase_if(columns, [](const Column* one) { return one->is_text() || one->width() != 1; });
  std::vector<std::optional<WildValues>> found(columns.size());
  ParallelBlocks(columns.size(), ColumnsPerTask(data.table->rows()), [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      found[i] = WildValues::In(Vector::Map(columns[i]->numbers.data(), data.table->rows()));
    }
  });
  for (size_t i = 0, given = 0; i < columns.size() && given < kMostWarnings; ++i) {
    if (const std::optional<WildValues>& wild = found[i]) {
      warnings.push_back(wild->Warning(columns[i]->name));
      ++given;
    }
  }
}

Matrix MarginsAt(const Scorer& scorer, const Training& training, std::span<const int32_t> rows,
                 const Context& context) {
  Matrix margins = Matrix::Zero(rows.size(), std::max(training.data.classes(), 1));
  ParallelBlocks(rows.size(), Scorer::kBlock, [&](Index begin, Index count) {
    if (context.Check().ok()) {
      const Matrix at =
          training.points(rows.subspan(begin, count), Eigen::seqN(0, training.points.cols()));
      margins.middleRows(begin, count) = scorer.Margins(at, context);
    }
  });
  return margins;
}

// `margins` has a row for each of the held-out `rows`.
absl::Status Calibrate(const Training& training, const std::vector<int32_t>& rows,
                       const Matrix& margins, bool unit_margins, const Context& context,
                       state::KernelMachine& state, v1::Report& report) {
  const TrainingData& data = training.data;
  const Vector weights = training.weights(rows);
  auto& metrics = *report.mutable_metrics();
  if (data.classes() == 0) {
    if (!rows.empty()) {
      const Vector errors =
          Vector::Map(data.targets[0]->numbers.data(), data.table->rows())(rows) - margins.col(0);
      state.set_deviation(std::sqrt(weights.dot(errors.cwiseAbs2()) / weights.sum()));
      metrics["held_out_rmse"] = state.deviation();
    }
    return absl::OkStatus();
  }
  std::vector<int32_t> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), [&](int32_t row) { return data.labels[row]; });
  const double size = rows.empty() ? 0 : margins.cwiseAbs().mean();
  RETURN_IF_ERROR(FitProbabilities(margins, labels, weights, unit_margins || size == 0 ? 1 : size,
                                   context, state));
  const Matrix chances = Probabilities(margins, state);
  for (Index i = 0, likeliest = 0; i < chances.rows(); ++i) {
    chances.row(i).maxCoeff(&likeliest);
    metrics["held_out_accuracy"] += likeliest == labels[i] ? weights[i] : 0;
  }
  if (!rows.empty()) {
    metrics["held_out_accuracy"] /= weights.sum();
  }
  return absl::OkStatus();
}

// Copies the points that the decisions use into `state`, and renumbers them. Returns how many.
absl::StatusOr<Index> KeepPoints(const Matrix& points, state::KernelMachine& state) {
  std::vector<int32_t> places(points.rows(), -1);
  for (const state::Decision& decision : state.decisions()) {
    for (const int32_t row : decision.points()) {
      places[row] = 0;
    }
  }
  std::vector<int32_t> kept;
  for (int32_t row = 0; row < points.rows(); ++row) {
    if (places[row] == 0) {
      places[row] = kept.size();
      kept.push_back(row);
    }
  }
  if (kept.size() * points.cols() > kMostKeptNumbers) {
    return InvalidArgument(
        "the model would keep %d rows of %d inputs, and the limit is %d numbers; use fewer rows or "
        "inputs",
        kept.size(), points.cols(), kMostKeptNumbers);
  }
  for (state::Decision& decision : *state.mutable_decisions()) {
    for (int32_t& point : *decision.mutable_points()) {
      point = places[point];
    }
  }
  state.mutable_points()->Resize(kept.size() * points.cols(), 0);
  Matrix::Map(state.mutable_points()->mutable_data(), kept.size(), points.cols()) =
      points(kept, Eigen::seqN(0, points.cols()));
  return kept.size();
}

}  // namespace

absl::StatusOr<Space> AdmitTraining(const TrainingData& data, const TrainingOptions& options) {
  RETURN_IF_ERROR(GivenClassWeights(data, options).status());
  std::vector<std::string> unused;
  return Space::Fit(data, options.space, unused);
}

int64_t TrainingBytes(const TrainingData& data, const Space& space, int64_t decisions_per_row) {
  const int64_t rows = data.table->rows();
  // The points and their packing, and at worst both again in the model and once as it is saved.
  const int64_t points = 5 * sizeof(double) * space.width();
  const int64_t decisions = decisions_per_row * (12 * (Folds::kMost + 2) + 16);
  const int64_t margins = 4 * sizeof(double) * std::max(data.classes(), 1);
  constexpr int64_t kSmallWork = 8 << 20;
  return kSmallWork + rows * (points + decisions + margins + 64);
}

absl::StatusOr<Training> Training::Of(const TrainingData& data, const TrainingOptions& options,
                                      const Context& context) {
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(Space space, Space::Fit(data, options.space, warnings));
  ASSIGN_OR_RETURN(Matrix points, space.Points(*data.table, warnings));
  ASSIGN_OR_RETURN(Vector weights, RowWeights(data, options));
  RETURN_IF_ERROR(context.Check());
  PackedPoints packed(space.kernel(), space.values(), points);
  RETURN_IF_ERROR(CheckKernelSize(packed.LargestValue(), warnings));
  WarnOfWildValues(data, warnings);
  if (data.classes() == 1) {
    warnings.emplace_back("the target has only one class, which is always predicted");
  }
  return Training{data,
                  std::move(space),
                  std::move(points),
                  std::move(packed),
                  std::move(weights),
                  Folds::Of(data, context.Stream("folds")),
                  std::move(warnings)};
}

absl::StatusOr<Fitted> Training::Finish(std::vector<Decisions> fits, Layout layout,
                                        const std::optional<PrimalFeatures>& primal,
                                        bool unit_margins, const Context& context) const {
  std::vector<int32_t> held_out;
  Matrix margins(std::ssize(folds.of_row) - std::ranges::count(folds.of_row, -1),
                 std::max(data.classes(), 1));
  for (int fold = 0; fold < folds.count; ++fold) {
    const size_t first = held_out.size();
    for (int32_t row = 0; row < points.rows(); ++row) {
      if (folds.of_row[row] == fold) {
        held_out.push_back(row);
      }
    }
    const Scorer scorer(fits[fold], layout, data.classes(), packed, primal);
    margins.middleRows(first, held_out.size() - first) =
        MarginsAt(scorer, *this, std::span(held_out).subspan(first), context);
  }
  RETURN_IF_ERROR(context.Check());

  state::KernelMachine state;
  v1::Report report;
  RETURN_IF_ERROR(Calibrate(*this, held_out, margins, unit_margins, context, state, report));
  *state.mutable_space() = space.state();
  *state.mutable_target() = data.target;
  *state.mutable_decisions() = std::move(fits.back());
  state.set_layout(layout);
  state.set_primal(primal.has_value());
  ASSIGN_OR_RETURN(const Index kept, KeepPoints(points, state));
  (*report.mutable_metrics())["support_vectors"] = kept;
  (*report.mutable_details())["kernel"] = space.kernel().Spelled(space.values());
  for (const state::Vocabulary& vocabulary : space.state().vocabularies()) {
    (*report.mutable_metrics())["words:" + vocabulary.column()] = vocabulary.words_size();
  }
  report.mutable_warnings()->Add(warnings.begin(), warnings.end());
  ASSIGN_OR_RETURN(auto model, MakeMachineModel(std::move(state)));
  return Fitted{std::move(model), std::move(report)};
}

state::Decision SparseDecision(const Vector& coefficients, std::span<const int32_t> rows,
                               double bias) {
  state::Decision decision;
  for (int32_t i = 0; i < coefficients.size(); ++i) {
    if (coefficients[i] != 0) {
      decision.add_points(rows.empty() ? i : rows[i]);
      decision.add_coefficients(coefficients[i]);
    }
  }
  decision.set_bias(bias);
  return decision;
}

}  // namespace leadline::kernel_machine
