#include "core/linear/regression_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/linear/rows.h"
#include "core/model/schema.h"
#include "core/numeric/blas.h"
#include "core/numeric/multinormal.h"
#include "core/numeric/special.h"

namespace leadline {
namespace {

constexpr const char* kLatentStd = "latent_std";
constexpr const char* kLower = "lower";
constexpr const char* kUpper = "upper";

Eigen::Map<const Vector> View(const google::protobuf::RepeatedField<double>& numbers) {
  return {numbers.data(), numbers.size()};
}

class RegressionModel final : public Model {
 public:
  RegressionModel(state::Regression state, Basis basis, v1::ModelSchema schema)
      : state_(std::move(state)),
        basis_(std::move(basis)),
        schema_(std::move(schema)),
        directions_(state_.directions().data(), basis_.width(), state_.deviations_size()),
        half_width_(StudentHalfWidth(state_.freedom(), 0.05)),
        bytes_(RegressionBytes(state_)) {
    AddOutput(schema_, kPrediction, true, "The fitted value.");
    AddOutput(schema_, kStd, true, "The deviation of a new reading, with its noise.");
    AddOutput(schema_, kLatentStd, false, "The standard error of the fitted value.");
    AddOutput(schema_, kLower, false, "The lower end of a 95% interval for a new reading.");
    AddOutput(schema_, kUpper, false, "The upper end of that interval.");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& /*output*/,
                                           int64_t /*rows*/) const override {
    return {};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const Rows rows, Rows::Of(basis_, table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows());
    }
    const bool uncertain = reply.columns.size() > 1 || reply.columns[0].name != kPrediction;
    return rows.Visit({}, context, [&](Rows::Block& block) {
      const MatrixView centred = Centred(block);
      const Eigen::ArrayXd mean = (centred * View(state_.slopes())).array() + state_.level();
      const Eigen::ArrayXd variance = uncertain ? Variances(centred) : Eigen::ArrayXd();
      const auto deviation = (variance + state_.noise_std() * state_.noise_std()).sqrt();
      for (Column& column : reply.columns) {
        auto out = Eigen::ArrayXd::Map(&column.numbers[block.begin], mean.size());
        if (column.name == kPrediction) {
          out = mean;
        } else if (column.name == kStd) {
          out = deviation;
        } else if (column.name == kLatentStd) {
          out = variance.sqrt();
        } else {
          out = mean + (column.name == kUpper ? half_width_ : -half_width_) * deviation;
        }
      }
    });
  }

  // Each draw has its own noise level and coefficients, which all its rows share.
  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    constexpr Index kDrawsTogether = 64;
    ASSIGN_OR_RETURN(const Rows rows, Rows::Of(basis_, table, reply.warnings));
    reply.columns[0].numbers.resize(table.rows() * draws.count);
    auto all = Matrix::Map(reply.columns[0].numbers.data(), draws.count, table.rows());
    ParallelBlocks(draws.count, kDrawsTogether, [&](Index first, Index count) {
      if (!context.Check().ok()) {
        return;
      }
      Random random = context.Stream("coefficients", first);
      Vector noise(count);
      const Matrix coefficients = DrawCoefficients(random, noise);
      const auto draw = [&](Rows::Block& block) {
        auto out = all.block(first, block.begin, count, block.values.rows());
        Random of_rows = context.Stream("noise", first * table.rows() + block.begin);
        out = noise.asDiagonal() * StandardNormals(count, out.cols(), of_rows);
        out.colwise() += coefficients.col(basis_.width());
        Multiply(coefficients.leftCols(basis_.width()), Centred(block), Transposed::kRight, out, 1,
                 1);
      };
      rows.Visit({}, context, draw).IgnoreError();
    });
    return context.Check();
  }

 private:
  MatrixView Centred(Rows::Block& block) const {
    auto columns = block.values.leftCols(basis_.width());
    columns.rowwise() -= View(state_.centres()).transpose();
    return columns;
  }

  [[nodiscard]] Eigen::ArrayXd Variances(const ConstMatrixView& centred) const {
    Matrix along(centred.rows(), directions_.cols());
    if (centred.rows() == 1) {
      const Vector row = centred.row(0);
      along.row(0) = directions_.transpose() * row;
    } else {
      Multiply(centred, directions_, Transposed::kNeither, along);
    }
    along = along.cwiseAbs2();
    Eigen::ArrayXd variances = along * View(state_.deviations()).cwiseAbs2();
    if (const double other = state_.other_deviation(); other > 0) {
      const Vector rest = centred.rowwise().squaredNorm() - along.rowwise().sum();
      variances += other * other * rest.array().max(0);
    }
    return variances + state_.level_std() * state_.level_std();
  }

  // A row of slopes and a level for each of the deviations in `noise`, which are drawn too.
  Matrix DrawCoefficients(Random& random, Vector& noise) const {
    const Index p = basis_.width();
    std::chi_squared_distribution<double> squares(state_.freedom());
    for (double& scale : noise) {
      scale = std::sqrt(state_.freedom() / squares(random.engine()));
    }
    Matrix along = StandardNormals(noise.size(), directions_.cols(), random) *
                   View(state_.deviations()).asDiagonal();
    Matrix drawn = Matrix::Zero(noise.size(), p + 1);
    if (state_.other_deviation() > 0) {
      drawn.leftCols(p) = state_.other_deviation() * StandardNormals(noise.size(), p, random);
      Multiply(drawn.leftCols(p), directions_, Transposed::kNeither, along, -1, 1);
    }
    Multiply(along, directions_, Transposed::kRight, drawn.leftCols(p), 1, 1);
    drawn.col(p) = state_.level_std() * StandardNormals(noise.size(), 1, random);
    drawn = noise.asDiagonal() * drawn;
    drawn.leftCols(p).rowwise() += View(state_.slopes()).transpose();
    drawn.col(p).array() += state_.level();
    noise *= state_.noise_std();
    return drawn;
  }

  state::Regression state_;
  Basis basis_;
  v1::ModelSchema schema_;
  Eigen::Map<const Matrix> directions_;
  double half_width_;
  int64_t bytes_;
};

}  // namespace

int64_t RegressionBytes(const state::Regression& state) {
  return state.ByteSizeLong() + Basis::Bytes(state.basis(), state.slopes_size());
}

absl::StatusOr<std::shared_ptr<const Model>> MakeRegressionModel(state::Regression state) {
  constexpr double kMostFreedom = 1e15;
  ASSIGN_OR_RETURN(Basis basis, Basis::Load(state.basis()));
  ASSIGN_OR_RETURN(v1::ModelSchema schema,
                   SchemaOf(basis.design().encoder().state().inputs(), state.target()));
  const Index p = basis.width();
  const bool freedom_in_range = state.freedom() >= 1 && state.freedom() <= kMostFreedom;
  if (state.centres_size() != p || state.slopes_size() != p ||
      state.directions_size() != p * state.deviations_size() || !schema.classes().empty() ||
      !freedom_in_range) {
    return absl::DataLossError("its coefficients do not fit its inputs");
  }
  return std::make_shared<RegressionModel>(std::move(state), std::move(basis), std::move(schema));
}

}  // namespace leadline
