#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/linear/coefficients.h"
#include "core/linear/cross_entropy.h"
#include "core/linear/learners.h"
#include "core/linear/logistic_model.h"
#include "core/numeric/cholesky.h"
#include "core/numeric/decompositions.h"
#include "leadline/v1/linear.pb.h"

namespace leadline {
namespace {

// Up to this many coefficients, a Hessian costs no more than some ten gradients.
constexpr Index kFewCoefficients = 256;
constexpr Index kMostWithHessian = 2000;
constexpr Index kMostCoefficients = 1'000'000;
// The most numbers in a copy of the rows that is made only for speed.
constexpr Index kMostKept = Index{1} << 25;

BasisOptions BasisOf(const v1::LogisticOptions& options) {
  BasisOptions basis = BasisOptions::Of(options);
  basis.standardize = options.standardize();
  basis.references = options.penalty() == 0;
  return basis;
}

bool GivesErrors(const v1::LogisticOptions& options, Index coefficients) {
  return options.has_standard_errors() ? options.standard_errors()
                                       : coefficients <= kFewCoefficients;
}

// Newton's method on a sample of the rows comes close, and its Hessian then lets L-BFGS finish in a
// few passes over them all. If the sample misleads, as rare categories can, Newton's takes over.
absl::StatusOr<Minimum> SearchFromSample(CrossEntropy& whole, CrossEntropy sample, Descent descent,
                                         const Context& context) {
  constexpr int kMostPasses = 8;
  const Descent rough{.optimizer = "newton", .max_iterations = 10, .tolerance = 1e-3};
  ASSIGN_OR_RETURN(const Minimum near,
                   Minimize(sample, whole.Start(), rough, {.cancelled = context.cancelled}));
  Descent guided = descent;
  guided.optimizer = "lbfgs";
  guided.max_iterations = std::min(kMostPasses, descent.max_iterations);
  if (const auto factor = Cholesky::Of(sample.Hessian(near.at.x)); factor.ok()) {
    guided.inverse_hessian = factor->Inverse();
  }
  ASSIGN_OR_RETURN(Minimum nearer, Minimize(whole, near.at.x, guided, context));
  descent.max_iterations -= nearer.iterations;
  if (nearer.converged() || descent.max_iterations == 0) {
    return nearer;
  }
  ASSIGN_OR_RETURN(Minimum found, Minimize(whole, nearer.at.x, descent, context));
  found.iterations += nearer.iterations;
  return found;
}

absl::StatusOr<Minimum> Search(Rows& rows, CrossEntropy& loss, const TrainingData& data,
                               const v1::LogisticOptions& options, const Context& context,
                               v1::Report& report) {
  // A sample needs this many rows for each coefficient, and saves little below this share.
  constexpr Index kRowsPerCoefficient = 40;
  constexpr Index kLongestStride = 12;
  const Vector start = loss.Start();
  const bool few = start.size() <= kFewCoefficients;
  Descent descent = Descent::Of(options);
  if (!options.has_optimizer()) {
    descent.optimizer = few ? "newton" : "lbfgs";
  }
  if (!options.has_tolerance()) {
    descent.tolerance = few && !descent.first_order() ? 1e-7 : 1e-4;
  }
  descent.observe = [&](const Iterate& point) { report.add_loss_curve(point.value); };
  // Rows that are only scaled are as quick to make again as to copy and read, for a few passes.
  const bool costly = descent.optimizer != "newton" || rows.basis().centers().rows() > 0;
  if (costly && rows.count() * rows.width() <= kMostKept) {
    RETURN_IF_ERROR(rows.Keep(context));
  }
  const Index least_sample = std::max(kRowsPerCoefficient * start.size(), 4 * rows.block_rows());
  const Index stride = std::min(rows.count() / least_sample, kLongestStride);
  if (!options.has_optimizer() && few && stride > 1) {
    return SearchFromSample(loss, CrossEntropy(rows, data, options.penalty(), context, stride),
                            descent, context);
  }
  return Minimize(loss, start, descent, context);
}

// Columns whose products sum to the coefficients' covariance, the pseudo-inverse of the Hessian.
absl::StatusOr<Matrix> CovarianceRoot(CrossEntropy& loss, const Vector& x, const Context& context) {
  constexpr double kLeastEigenvalue = 1e-12;
  const Matrix hessian = loss.Hessian(x);
  RETURN_IF_ERROR(context.Check());
  const Vector scales =
      (hessian.diagonal().array() > 0).select(hessian.diagonal().array().rsqrt(), 0);
  ASSIGN_OR_RETURN(const SymmetricEigen eigen,
                   SymmetricEigen::Of(scales.asDiagonal() * hessian * scales.asDiagonal()));
  const Index rank = (eigen.values.array() > kLeastEigenvalue).count();
  const Vector deviations = (loss.weight() * eigen.values.head(rank)).array().rsqrt();
  Matrix root = scales.asDiagonal() * eigen.vectors.leftCols(rank) * deviations.asDiagonal();
  for (Index k = 0; k < rank; ++k) {
    auto error = Matrix::Map(root.col(k).data(), loss.used().size(), x.size() / loss.used().size());
    error = loss.used().asDiagonal() * error;
    // The classes' coefficients are held to a sum of 0, so their errors are too.
    if (error.cols() > 1) {
      error.colwise() -= error.rowwise().mean().eval();
    }
  }
  return root;
}

absl::Status Describe(const Rows& rows, CrossEntropy& loss, const TrainingData& data,
                      const v1::LogisticOptions& options, const Minimum& found,
                      const Context& context, v1::Report& report) {
  const Vector& x = found.at.x;
  Matrix root(x.size(), 0);
  if (GivesErrors(options, x.size())) {
    ASSIGN_OR_RETURN(root, CovarianceRoot(loss, x, context));
  }
  const Index size = rows.width() + 1;
  const Index scored = ScoredClasses(data.classes());
  const UnitChange change(rows.basis(), Vector::Zero(rows.width()));
  CoefficientTable table(rows.basis());
  for (Index k = 0; k < scored; ++k) {
    const Eigen::ArrayXd variances = change.Variances(root.middleRows(k * size, size));
    table.Add(data.target.levels(data.classes() - scored + k),
              change.Apply(x.segment(k * size, size).cast<long double>()),
              (variances > 0).select(variances.sqrt(), NAN));
  }
  Vector unused = x;
  const double log_loss = found.at.value - loss.Penalty(x, unused);
  (*report.mutable_metrics())["log_loss"] = log_loss;
  (*report.mutable_metrics())["iterations"] = found.iterations;
  report.set_converged(found.converged());
  if (!found.converged()) {
    report.add_warnings("the fit " + found.Summary());
  }
  constexpr double kSeparated = 1e-4;
  if (scored == 0) {
    report.add_warnings("the target has only one class, which is always predicted");
  } else if (options.penalty() == 0 && log_loss < kSeparated) {
    report.add_warnings(
        "the classes can be separated exactly, so the coefficients grow without limit; give a "
        "penalty above 0");
  }
  report.set_summary(absl::StrFormat("a logistic regression; rows: %d, columns: %d, classes: %d",
                                     rows.count(), rows.width(), data.classes()));
  // Wald's test, which is Student's with endless degrees of freedom.
  return std::move(table).WriteTo(report, options.penalty() == 0 ? HUGE_VAL : 0);
}

class LogisticLearner : public TypedLearner<v1::LogisticOptions, state::Logistic> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::LogisticOptions& options) const override {
    ASSIGN_OR_RETURN(const Index width, Basis::Width(data, BasisOf(options)));
    const Index rows = data.table->rows();
    const Index coefficients = (width + 1) * ScoredClasses(data.classes());
    const bool square = options.optimizer() == "newton" || options.optimizer() == "bfgs" ||
                        GivesErrors(options, coefficients);
    if (const Index most = square ? kMostWithHessian : kMostCoefficients; coefficients > most) {
      return InvalidArgument(
          "the model would have %d coefficients, and the limit is %d; name fewer inputs in "
          "features%s",
          coefficients, most, square ? ", or use optimizer lbfgs without standard_errors" : "");
    }
    const Index copies = std::min(rows * (width + 2), kMostKept) +
                         (Descent::Of(options).first_order() ? rows * (width + 2) : 0);
    // L-BFGS's history, each part's sums, and the report.
    const Index vectors =
        100 + (square || coefficients <= kMostWithHessian ? 10 * coefficients : 0);
    return Rows::Bytes(rows, std::max(width, square ? coefficients : 0)) +
           rows * sizeof(int32_t) * (data.features.size() + 1) +
           (copies + vectors * coefficients) * sizeof(double);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::LogisticOptions& options,
                                             const Context& context) const override {
    std::vector<std::string> warnings;
    ASSIGN_OR_RETURN(const Basis basis, Basis::Fit(data, BasisOf(options), context, warnings));
    ASSIGN_OR_RETURN(Rows rows, Rows::Of(basis, *data.table, warnings));
    v1::Report report;
    report.mutable_warnings()->Add(warnings.begin(), warnings.end());
    CrossEntropy loss(rows, data, options.penalty(), context);
    ASSIGN_OR_RETURN(const Minimum found, Search(rows, loss, data, options, context, report));
    if (found.end == DescentEnd::kDiverged) {
      return InvalidArgument("option learning_rate: the fit %s", found.Summary());
    }
    RETURN_IF_ERROR(Describe(rows, loss, data, options, found, context, report));
    state::Logistic state;
    *state.mutable_basis() = basis.state();
    *state.mutable_target() = data.target;
    state.mutable_coefficients()->Add(found.at.x.begin(), found.at.x.end());
    ASSIGN_OR_RETURN(auto model, MakeLogisticModel(std::move(state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Logistic& state) const override {
    return LogisticBytes(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Logistic state, const Context& /*context*/) const override {
    return MakeLogisticModel(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeLogisticLearner() { return std::make_shared<LogisticLearner>(); }

}  // namespace leadline
