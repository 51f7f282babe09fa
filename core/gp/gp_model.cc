#include "core/gp/gp_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/gp/inducing.h"
#include "core/gp/partition.h"
#include "core/model/schema.h"
#include "core/numeric/blas.h"

namespace leadline {
namespace {

using Detail = Belief::Detail;

// At the first limit one factor takes 0.8 GB, and at the second all the targets' take 1.6 GB.
constexpr int64_t kMostRows = 10'000;
constexpr double kMostNumbers = 2e8;
// A joint distribution takes rows^2 memory and rows^3 time.
constexpr int64_t kMostJointRows = 5000;

constexpr const char* kLatentStd = "latent_std";
constexpr const char* kCovariance = "covariance";

Eigen::Map<const Vector> AsVector(const google::protobuf::RepeatedField<double>& numbers) {
  return {numbers.data(), numbers.size()};
}

v1::ModelSchema GpSchema(const state::Gp& state) {
  v1::ModelSchema schema = SchemaOf(state.encoder().inputs());
  for (const state::GpTarget& target : state.targets()) {
    schema.add_targets(target.name());
  }
  AddOutput(schema, kPrediction, true, "The posterior mean.");
  AddOutput(schema, kStd, true, "The standard deviation of a new reading, with its noise.");
  AddOutput(schema, kLatentStd, false,
            "The standard deviation of the underlying function, without noise.");
  AddOutput(schema, kCovariance, false,
            "The function's covariance between this row and each row of the request.");
  return schema;
}

// Whether the values could have come from a fit of this kernel.
bool AreValid(const Kernel& kernel, const Vector& values) {
  const Index count = std::ssize(kernel.parameters());
  return values.size() == count + 1 && kernel.Allows(values.head(count)) &&
         std::isfinite(values[count]) && values[count] >= 0;
}

absl::StatusOr<std::unique_ptr<const Belief>> BeliefOf(const Kernel& kernel, const Vector& values,
                                                       const Observations& data,
                                                       const state::GpTarget& target,
                                                       const Context& context) {
  if (target.has_inducing()) {
    ASSIGN_OR_RETURN(InducingPosterior posterior,
                     InducingPosterior::Of(kernel, values, data, target.inducing(), context));
    return std::make_unique<InducingPosterior>(std::move(posterior));
  }
  ASSIGN_OR_RETURN(Posterior posterior, Posterior::Of(kernel, values, data, context));
  return std::make_unique<Posterior>(std::move(posterior));
}

absl::Status CheckJointRows(const Table& table) {
  if (table.rows() > kMostJointRows) {
    return InvalidArgument(
        "a covariance or joint draws take at most %d rows at once, not %d; ask for fewer",
        kMostJointRows, table.rows());
  }
  return absl::OkStatus();
}

// Where the data pin the function down, its covariance is the small difference of large numbers.
// Its rounding errors are then in proportion to the prior variance, and so must the jitter be.
absl::StatusOr<Cholesky> FactorForDraws(Matrix covariance, double prior_variance,
                                        const Context& context,
                                        std::vector<std::string>& warnings) {
  const Vector diagonal = covariance.diagonal();
  absl::StatusOr<Cholesky> factor;
  for (const double share : {0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6}) {
    covariance.diagonal() = diagonal.array() + share * prior_variance;
    // The jitter that Cholesky would choose for a matrix of zeros is in no particular units.
    if (covariance.trace() == 0) {
      continue;
    }
    factor = Cholesky::Of(covariance, context);
    if (factor.ok()) {
      if (const double jitter = share * prior_variance + factor->jitter(); jitter > 0) {
        warnings.push_back(absl::StrFormat(
            "some rows all but determine others, so the draws carry jitter of variance %.2g",
            jitter));
      }
      break;
    }
    RETURN_IF_ERROR(context.Check());
  }
  return factor;
}

}  // namespace

absl::Status CheckGpSize(int64_t rows, int64_t inputs, int64_t targets, int64_t inducing_points) {
  if (inducing_points > 0) {
    // A block has some 200 rows, and a weight for each inducing point.
    const double of_target =
        rows * (3 + inducing_points / 100.0) + inducing_points * inducing_points;
    if (static_cast<double>(rows) * inputs + targets * of_target > kMostNumbers) {
      return InvalidArgument(
          "%d targets over %d rows and %d inputs are too many for a Gaussian process with %d "
          "inducing points; fit fewer targets at a time, or use fewer rows",
          targets, rows, inputs, inducing_points);
    }
    return absl::OkStatus();
  }
  if (rows > kMostRows) {
    return InvalidArgument(
        "the data has %d rows, and an exact Gaussian process takes at most %d; leave out the "
        "option exact",
        rows, kMostRows);
  }
  if (static_cast<double>(targets) * rows * (rows + inputs) > kMostNumbers) {
    return InvalidArgument(
        "%d targets over %d rows and %d inputs are too many for an exact Gaussian process; fit "
        "fewer targets at a time, or use fewer rows",
        targets, rows, inputs);
  }
  return absl::OkStatus();
}

int64_t InducingPointsOf(const state::Gp& state) {
  int most = 0;
  for (const state::GpTarget& target : state.targets()) {
    most = std::max(most, target.inducing().rows_size());
  }
  return most;
}

Observations ObservationsOf(const state::Gp& state, const state::GpTarget& target) {
  const Index rows = state.known_noise_size();
  std::vector<Index> present;
  for (Index row = 0; row < rows; ++row) {
    if (!std::isnan(target.readings(row))) {
      present.push_back(row);
    }
  }
  const Observations all{Matrix::Map(state.inputs().data(), rows, state.inputs_size() / rows),
                         AsVector(target.readings()).array() - target.mean(),
                         AsVector(state.known_noise())};
  return all.Rows(present);
}

absl::StatusOr<std::shared_ptr<const GpModel>> GpModel::Of(state::Gp saved,
                                                           const Context& context) {
  auto model = std::make_shared<GpModel>();
  model->state_ = std::move(saved);
  const state::Gp& state = model->state_;
  ASSIGN_OR_RETURN(model->encoder_, Encoder::Load(state.encoder()));
  ASSIGN_OR_RETURN(model->kernel_, Kernel::Parse(state.kernel(), model->encoder_.inputs(), 1));
  const int64_t rows = state.known_noise_size();
  const int64_t inputs = model->encoder_.inputs().size();
  const int64_t inducing_points = InducingPointsOf(state);
  RETURN_IF_ERROR(CheckGpSize(rows, inputs, state.targets_size(), inducing_points));
  if (rows == 0 || state.targets().empty() || state.inputs_size() != rows * inputs ||
      !AsVector(state.inputs()).allFinite() ||
      !(AsVector(state.known_noise()).array() >= 0).all()) {
    return InvalidArgument("its training inputs are not valid");
  }
  model->data_.reserve(state.targets_size());
  for (const state::GpTarget& target : state.targets()) {
    const Vector values = AsVector(target.hyperparameters());
    if (target.readings_size() != rows || !AreValid(model->kernel_, values) ||
        target.has_inducing() != (inducing_points > 0)) {
      return InvalidArgument("target %s has no valid hyperparameters or readings",
                             Quoted(target.name()));
    }
    const Observations& data = model->data_.emplace_back(ObservationsOf(state, target));
    if (data.size() == 0 || !data.y.allFinite()) {
      return InvalidArgument("target %s has no valid readings", Quoted(target.name()));
    }
    ASSIGN_OR_RETURN(model->posteriors_.emplace_back(),
                     BeliefOf(model->kernel_, values, data, target, context));
  }
  model->schema_ = GpSchema(state);
  return model;
}

int64_t GpModel::bytes() const {
  int64_t numbers = 0;
  for (size_t i = 0; i < data_.size(); ++i) {
    numbers += data_[i].size() * (data_[i].x.cols() + 2) + posteriors_[i]->numbers();
  }
  return numbers * sizeof(double) + state_.SpaceUsedLong() + schema_.SpaceUsedLong();
}

std::vector<int32_t> GpModel::Shape(const std::string& output, int64_t rows) const {
  std::vector<int32_t> shape;
  if (state_.targets_size() > 1) {
    shape.push_back(state_.targets_size());
  }
  if (output == kCovariance) {
    shape.push_back(rows);
  }
  return shape;
}

// A row's block is factorised for it.
double GpModel::RowWork() const {
  const double points = InducingPointsOf(state_);
  return state_.targets_size() * kMostBlockRows * points * (points + kMostBlockRows);
}

absl::Status GpModel::Predict(const Table& table, const Context& context, Reply& reply) const {
  Detail detail = Detail::kMean;
  for (const Column& column : reply.columns) {
    if (column.name == kCovariance) {
      RETURN_IF_ERROR(CheckJointRows(table));
      detail = Detail::kCovariance;
    } else if (column.name != kPrediction) {
      detail = std::max(detail, Detail::kVariance);
    }
  }
  ASSIGN_OR_RETURN(const Matrix points, encoder_.Encode(table, reply.warnings));
  for (int target = 0; target < state_.targets_size() && table.rows() > 0; ++target) {
    ASSIGN_OR_RETURN(const Belief::Moments moments,
                     posteriors_[target]->At(points, detail, context));
    for (Column& column : reply.columns) {
      column.numbers.resize(column.width() * table.rows());
      // Each row of the table is a column here.
      auto out = Matrix::Map(column.numbers.data(), column.width(), table.rows());
      if (column.name == kCovariance) {
        out.middleRows(target * table.rows(), table.rows()) = moments.covariance;
      } else if (column.name == kPrediction) {
        out.row(target) = moments.mean.array() + state_.targets(target).mean();
      } else {
        out.row(target) =
            (moments.variance.array() + (column.name == kStd ? Noise(target) : 0)).sqrt();
      }
    }
  }
  return absl::OkStatus();
}

absl::Status GpModel::Sample(const Table& table, const Draws& draws, const Context& context,
                             Reply& reply) const {
  constexpr Index kDrawsPerBlock = 128;
  RETURN_IF_ERROR(CheckJointRows(table));
  ASSIGN_OR_RETURN(const Matrix points, encoder_.Encode(table, reply.warnings));
  for (int target = 0; target < state_.targets_size() && table.rows() > 0; ++target) {
    const Belief& posterior = *posteriors_[target];
    ASSIGN_OR_RETURN(Belief::Moments moments, posterior.At(points, Detail::kCovariance, context));
    moments.mean.array() += state_.targets(target).mean();
    moments.covariance.diagonal().array() += draws.noisy ? Noise(target) : 0;
    // A linear kernel has no variance at all at its centre.
    const double prior_variance =
        std::max(kernel_.Diagonal(posterior.values(), points).maxCoeff(), 1e-250);
    ASSIGN_OR_RETURN(
        const Cholesky factor,
        FactorForDraws(std::move(moments.covariance), prior_variance, context, reply.warnings));
    std::vector<double>& numbers = reply.columns[target].numbers;
    numbers.resize(draws.count * table.rows());
    auto out = Matrix::Map(numbers.data(), draws.count, table.rows());
    ParallelBlocks(draws.count, kDrawsPerBlock, [&](Index first, Index count) {
      if (!context.Check().ok()) {
        return;
      }
      Random random = context.Stream(state_.targets(target).name(), first);
      Matrix normals(count, table.rows());
      std::generate_n(normals.data(), normals.size(), [&] { return random.Normal(); });
      out.middleRows(first, count).rowwise() = moments.mean.transpose();
      Multiply(normals, factor.lower(), Transposed::kRight, out.middleRows(first, count), 1, 1);
    });
  }
  return context.Check();
}

double GpModel::Noise(int target) const {
  const state::GpTarget& saved = state_.targets(target);
  const double factor = saved.has_inducing() ? saved.inducing().std_factor() : 1;
  return factor * factor * (posteriors_[target]->shared_noise() + data_[target].known_noise.mean());
}

}  // namespace leadline
