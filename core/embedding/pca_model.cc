#include "core/embedding/pca_model.h"

#include <algorithm>

#include "core/base/huge_pages.h"
#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/numeric/blas.h"
#include "core/numeric/multinormal.h"

namespace leadline {
namespace {

constexpr const char* kReconstruction = "reconstruction";

auto View(const google::protobuf::RepeatedField<double>& numbers) {
  return Vector::Map(numbers.data(), numbers.size());
}

class PcaModel final : public Model {
 public:
  PcaModel(state::Pca state, Design design)
      : state_(std::move(state)),
        design_(std::move(design)),
        axes_(state_.axes().data(), design_.width(), state_.variances_size()),
        schema_(SchemaOf(design_.encoder().state().inputs())) {
    AddOutput(schema_, kEmbedding, true, "The row's score along each axis");
    AddOutput(schema_, kReconstruction, false, "The row as its scores rebuild it, in its units");
    AddOutput(schema_, kSquaredError, false, "The squared distance from the row to that");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return PcaBytes(state_); }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    if (output == kSquaredError) {
      return {};
    }
    return {static_cast<int32_t>(output == kEmbedding ? axes_.cols() : axes_.rows())};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const MatchedInputs rows, design_.Match(table, reply.warnings));
    for (Column& output : reply.columns) {
      ReserveHugePages(output.numbers, rows.rows() * output.width());
      output.numbers.resize(rows.rows() * output.width());
    }
    ParallelBlocks(rows.rows(), RowsPerBlock(), [&](Index begin, Index count) {
      if (context.Check().ok()) {
        Answer(rows, begin, count, reply.columns);
      }
    });
    return context.Check();
  }

  // Normal scores along the axes, and independent noise for what they leave of each column.
  [[nodiscard]] absl::StatusOr<std::vector<Column>> Generate(
      int64_t count, const Context& context) const override {
    const auto draw = [&](Random& random, MatrixView out) {
      const auto normals = [&](const auto& variances) -> Matrix {
        return StandardNormals(out.rows(), variances.size(), random) *
               View(variances).cwiseSqrt().asDiagonal();
      };
      Matrix rows =
          normals(state_.residual_variances()).rowwise() + View(state_.means()).transpose();
      Multiply(normals(state_.variances()), axes_, Transposed::kRight, rows, 1, 1);
      out = design_.Decode(rows);
      return absl::OkStatus();
    };
    return DrawRows(design_.encoder().state().inputs(), count, design_.width(), context, draw);
  }

 private:
  [[nodiscard]] Index RowsPerBlock() const {
    return std::clamp<Index>((Index{1} << 19) / design_.width(), 16, 500);
  }

  void Answer(const MatchedInputs& rows, Index begin, Index count,
              std::vector<Column>& outputs) const {
    Matrix centred(count, design_.width());
    design_.Fill(rows, begin, centred);
    centred.rowwise() -= View(state_.means()).transpose();
    Matrix scores(count, axes_.cols());
    Multiply(centred, axes_, Transposed::kNeither, scores);
    for (Column& output : outputs) {
      auto values = Matrix::Map(&output.numbers[begin * output.width()], output.width(), count);
      if (output.name == kEmbedding) {
        values = scores.transpose();
        continue;
      }
      Matrix rebuilt(count, design_.width());
      Multiply(scores, axes_, Transposed::kRight, rebuilt);
      if (output.name == kSquaredError) {
        values = (rebuilt - centred).rowwise().squaredNorm().transpose();
        continue;
      }
      for (Index k = 0; k < design_.width(); ++k) {
        const EncodedInput& input = design_.encoder().inputs()[design_.columns()[k].input];
        values.row(k) = (rebuilt.col(k).array() + state_.means(k)) * input.scale + input.centre;
      }
    }
  }

  const state::Pca state_;
  const Design design_;
  const Eigen::Map<const Matrix> axes_;
  v1::ModelSchema schema_;
};

}  // namespace

int64_t PcaBytes(const state::Pca& state) {
  // A name and a description for each column.
  constexpr int64_t kBytesPerColumn = 400;
  return 2 * state.SpaceUsedLong() + kBytesPerColumn * state.means_size();
}

absl::StatusOr<std::shared_ptr<const Model>> LoadPca(state::Pca state) {
  ASSIGN_OR_RETURN(Design design, Design::Load(state.design()));
  const Index width = design.width();
  if (state.variances().empty() || state.means_size() != width ||
      state.residual_variances_size() != width ||
      state.axes_size() != width * state.variances_size()) {
    return absl::DataLossError("its sizes do not agree");
  }
  const auto are_variances = [](const auto& numbers) {
    return View(numbers).allFinite() && View(numbers).minCoeff() >= 0;
  };
  if (!View(state.means()).allFinite() || !View(state.axes()).allFinite() ||
      !are_variances(state.variances()) || !are_variances(state.residual_variances())) {
    return absl::DataLossError("its axes are not valid");
  }
  return std::make_shared<PcaModel>(std::move(state), std::move(design));
}

}  // namespace leadline
