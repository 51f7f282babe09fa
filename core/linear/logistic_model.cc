#include "core/linear/logistic_model.h"

#include "core/base/status.h"
#include "core/linear/cross_entropy.h"
#include "core/model/classifier.h"
#include "core/model/schema.h"
#include "core/numeric/softmax.h"

namespace leadline {
namespace {

class LogisticModel final : public Model {
 public:
  LogisticModel(state::Logistic state, Basis basis, v1::ModelSchema schema)
      : state_(std::move(state)),
        basis_(std::move(basis)),
        schema_(std::move(schema)),
        bytes_(LogisticBytes(state_)) {
    AddClassOutputs(schema_);
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    return output == kProbabilities ? std::vector{classes()} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    return WithChances(table, context, reply, [&](Index begin, const Matrix& chances) {
      for (Column& column : reply.columns) {
        WriteClasses(chances, begin, column);
      }
    });
  }

  absl::Status Sample(const Table& table, const Draws& /*draws*/, const Context& context,
                      Reply& reply) const override {
    return WithChances(table, context, reply, [&](Index begin, const Matrix& chances) {
      DrawClasses(chances, begin, context, reply.columns[0]);
    });
  }

 private:
  [[nodiscard]] int32_t classes() const { return schema_.classes_size(); }

  // Sizes the reply. Then gives `use` each block's first row, and its probabilities by column.
  absl::Status WithChances(const Table& table, const Context& context, Reply& reply,
                           absl::FunctionRef<void(Index, const Matrix&)> use) const {
    ASSIGN_OR_RETURN(const Rows rows, Rows::Of(basis_, table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    const auto coefficients =
        Matrix::Map(state_.coefficients().data(), basis_.width() + 1, ScoredClasses(classes()));
    return rows.Visit({}, context, [&](Rows::Block& block) {
      Matrix chances = Scores(block.values, coefficients, classes());
      Softmax(chances);
      use(block.begin, chances.transpose());
    });
  }

  state::Logistic state_;
  Basis basis_;
  v1::ModelSchema schema_;
  int64_t bytes_;
};

}  // namespace

int64_t LogisticBytes(const state::Logistic& state) {
  const Index scored = std::max<Index>(ScoredClasses(state.target().levels_size()), 1);
  return 2 * state.ByteSizeLong() + Basis::Bytes(state.basis(), state.coefficients_size() / scored);
}

absl::StatusOr<std::shared_ptr<const Model>> MakeLogisticModel(state::Logistic state) {
  ASSIGN_OR_RETURN(Basis basis, Basis::Load(state.basis()));
  ASSIGN_OR_RETURN(v1::ModelSchema schema,
                   SchemaOf(basis.design().encoder().state().inputs(), state.target()));
  if (state.coefficients_size() != (basis.width() + 1) * ScoredClasses(schema.classes_size())) {
    return absl::DataLossError("its coefficients do not fit its inputs and classes");
  }
  return std::make_shared<LogisticModel>(std::move(state), std::move(basis), std::move(schema));
}

}  // namespace leadline
