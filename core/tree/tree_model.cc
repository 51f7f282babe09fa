#include "core/tree/tree_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/model/classifier.h"
#include "core/model/schema.h"
#include "core/numeric/softmax.h"
#include "core/tree/errors.h"
#include "core/tree/shapley.h"

namespace leadline::tree {
namespace {

constexpr const char* kLower = "lower";
constexpr const char* kUpper = "upper";
constexpr const char* kScores = "scores";
constexpr const char* kShapley = "shapley";
// The share of readings on each side of a 95% interval.
constexpr double kTail = 0.025;

class TreeModel final : public Model {
 public:
  TreeModel(state::Trees state, Ensemble ensemble, v1::ModelSchema schema)
      : state_(std::move(state)),
        ensemble_(std::move(ensemble)),
        schema_(std::move(schema)),
        bytes_(ModelBytes(state_)) {
    if (classes() > 0) {
      AddClassOutputs(schema_);
    } else {
      AddOutput(schema_, kPrediction, true, "The fitted value.");
    }
    if (classes() > 0 && boosted()) {
      AddOutput(schema_, kScores, false, "Each class's score. Their softmax is the probabilities.");
    }
    if (classes() == 0 && state_.errors().held_out()) {
      AddOutput(schema_, kStd, true, "The deviation of a new reading from the prediction.");
      AddOutput(schema_, kLower, false, "The lower end of a 95% interval for a new reading.");
      AddOutput(schema_, kUpper, false, "The upper end of that interval.");
    }
    AddOutput(schema_, kShapley, false, "Each input's exact Shapley value, and then the baseline.");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    std::vector<int32_t> shape;
    if (classes() > 0 && output != kPrediction) {
      shape.push_back(classes());
    }
    if (output == kShapley) {
      shape.push_back(state_.inputs_size() + 1);
    }
    return shape;
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const MatchedInputs inputs, Prepare(table, reply));
    std::vector<Column*> summed;
    bool uncertain = false;
    for (Column& column : reply.columns) {
      if (column.name == kShapley) {
        RETURN_IF_ERROR(Explain(inputs, context, column));
      } else {
        summed.push_back(&column);
        uncertain |= column.name != kPrediction;
      }
    }
    if (summed.empty()) {
      return absl::OkStatus();
    }
    return InBlocks(inputs, uncertain, context, [&](Block& block) {
      for (Column* column : summed) {
        classes() > 0 ? WriteClassOutput(block, *column) : WriteNumbers(block, *column);
      }
    });
  }

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    ASSIGN_OR_RETURN(const MatchedInputs inputs, Prepare(table, reply));
    if (classes() == 0 && !state_.errors().held_out()) {
      reply.warnings.emplace_back(
          "the fit held out no rows, so the draws vary only as its training errors do, which is "
          "too little; leave pruning and early_stopping at their defaults");
    }
    Column& column = reply.columns[0];
    return InBlocks(inputs, true, context, [&](Block& block) {
      if (classes() > 0) {
        DrawClasses(block.chances, block.begin, context, column);
        return;
      }
      Random random = context.Stream("errors", block.begin);
      for (Index row = 0; row < block.values.cols() && context.Check().ok(); ++row) {
        std::generate_n(&column.numbers[(block.begin + row) * draws.count], draws.count, [&] {
          return block.values(0, row) +
                 block.scales[row] * ErrorAt(state_.errors(), random.Uniform());
        });
      }
    });
  }

 private:
  // What the trees say of some rows, with a column for each.
  struct Block {
    Index begin = 0;
    // Predictions, scores or probabilities.
    Matrix values{};
    Matrix chances{};
    // What a scaled error of 1 is.
    Eigen::ArrayXd scales{};
  };

  [[nodiscard]] int32_t classes() const { return schema_.classes_size(); }
  [[nodiscard]] bool boosted() const { return !state_.starts().empty(); }
  // One sum gives the log-odds of two classes. Each class scores half of it, with opposite signs.
  [[nodiscard]] bool sums_log_odds() const { return classes() == 2 && state_.starts_size() == 1; }
  // Doubt is so many more trees, which give every class the same share.
  [[nodiscard]] double voters() const { return state_.trees_size() / (1 - state_.doubt()); }
  [[nodiscard]] double Start(int output) const {
    return boosted() ? state_.starts(output) : voters() * state_.doubt() / std::max(classes(), 1);
  }
  // By what a sum and its start are divided.
  [[nodiscard]] double divisor() const {
    return (boosted() ? (sums_log_odds() ? 2 : 1) : voters()) / state_.unit();
  }

  // Finds the inputs, and sizes the reply.
  absl::StatusOr<MatchedInputs> Prepare(const Table& table, Reply& reply) const {
    ASSIGN_OR_RETURN(MatchedInputs inputs,
                     MatchedInputs::Of(state_.inputs(), table, kLargestFinite, reply.warnings));
    const v1::ColumnSchema* previous = nullptr;
    for (const InputValues& values : inputs.inputs()) {
      if (values.gaps > 0 && values.schema->gaps() == 0 && values.schema != previous) {
        reply.warnings.push_back(absl::StrFormat(
            "column %s has gaps in %d of %d rows, and had none in training; at each split they "
            "follow most of the training rows",
            Quoted(values.schema->name()), values.gaps, table.rows()));
      }
      previous = values.schema;
    }
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    return inputs;
  }

  absl::Status InBlocks(const MatchedInputs& inputs, bool uncertain, const Context& context,
                        absl::FunctionRef<void(Block&)> use) const {
    const bool variances = uncertain && classes() == 0 && !boosted();
    return ensemble_.InBlocks(inputs, variances, context, [&](Index begin, Ensemble::Totals& sums) {
      Block block{.begin = begin, .values = std::move(sums.sums)};
      for (int output = 0; output < block.values.rows(); ++output) {
        block.values.row(output) = (block.values.row(output).array() + Start(output)) / divisor();
      }
      if (sums_log_odds()) {
        block.values = Eigen::Vector2d(-1, 1).lazyProduct(block.values).eval();
      }
      if (classes() > 0 && boosted()) {
        Matrix by_row = block.values.transpose();
        Softmax(by_row);
        block.chances = by_row.transpose();
      } else if (classes() > 0) {
        block.chances = block.values;
      } else if (uncertain) {
        block.scales.setConstant(block.values.cols(), state_.errors().floor());
        block.scales.head(sums.variances.size()) += sums.variances.array();
        block.scales = state_.unit() * block.scales.sqrt();
      }
      use(block);
    });
  }

  static void WriteClassOutput(const Block& block, Column& column) {
    if (column.name == kScores) {
      std::copy_n(block.values.data(), block.values.size(),
                  &column.numbers[block.begin * block.values.rows()]);
    } else {
      WriteClasses(block.chances, block.begin, column);
    }
  }

  void WriteNumbers(const Block& block, Column& column) const {
    const auto predictions = Eigen::ArrayXd::Map(block.values.data(), block.values.size());
    auto out = Eigen::ArrayXd::Map(&column.numbers[block.begin], predictions.size());
    if (column.name == kPrediction) {
      out = predictions;
    } else if (column.name == kStd) {
      out = block.scales * state_.errors().root_mean_square();
    } else {
      out = predictions +
            block.scales * ErrorAt(state_.errors(), column.name == kLower ? kTail : 1 - kTail);
    }
  }

  absl::Status Explain(const MatchedInputs& inputs, const Context& context, Column& column) const {
    const Index size = state_.inputs_size() + 1;
    auto all = Matrix::Map(column.numbers.data(), column.width(), inputs.rows());
    // What one of two classes gains, the other loses.
    const bool mirrored = classes() == 2 && state_.starts_size() < 2;
    for (int label = mirrored ? 1 : 0; label < std::max(classes(), 1); ++label) {
      const int output = sums_log_odds() ? 0 : label;
      auto values = all.middleRows(label * size, size);
      RETURN_IF_ERROR(ShapleyValues(state_, ensemble_, inputs, output, context, values));
      values.bottomRows(1).array() += Start(output);
      values /= divisor();
    }
    if (mirrored) {
      all.topRows(size) = -all.bottomRows(size);
      all.row(size - 1).array() += boosted() ? 0 : 1;
    }
    return absl::OkStatus();
  }

  state::Trees state_;
  Ensemble ensemble_;
  v1::ModelSchema schema_;
  int64_t bytes_;
};

}  // namespace

int64_t ModelBytes(const state::Trees& state) {
  // A message, with the smallest of its lists.
  constexpr int64_t kTreeBytes = 300;
  int64_t bytes = state.errors().SpaceUsedLong() + 2 * state.target().SpaceUsedLong() +
                  state.starts_size() * sizeof(double);
  for (const v1::ColumnSchema& input : state.inputs()) {
    bytes += 2 * input.SpaceUsedLong();
  }
  // Each part is held both as it is saved and as it is walked.
  for (const state::Tree& tree : state.trees()) {
    bytes += kTreeBytes + int64_t{32} * tree.tests_size() + int64_t{28} * tree.classes_size() +
             int64_t{8} * tree.categories_size();
    if (tree.tests_size() <= Ensemble::kSmallTree) {
      bytes += Ensemble::kSmallTreeBytesPerNode * tree.tests_size();
    }
  }
  return bytes + CountInputs(state.inputs()).value_or(0) * Ensemble::kLoadingBytesPerInput;
}

absl::StatusOr<std::shared_ptr<const Model>> MakeModel(state::Trees state, Ensemble ensemble) {
  ASSIGN_OR_RETURN(v1::ModelSchema schema, SchemaOf(state.inputs(), state.target()));
  const int classes = schema.classes_size();
  const int starts = state.starts_size();
  const bool complete =
      starts == 0 ? state.trees_size() > 0 : starts == classes || (starts == 1 && classes <= 2);
  if (!complete || !Vector::Map(state.starts().data(), starts).allFinite()) {
    return absl::DataLossError("its trees do not fit its classes");
  }
  if (classes > 0
          ? state.unit() != 1
          : state.unit() <= 0 || !std::isfinite(state.unit()) || !AreValid(state.errors())) {
    return absl::DataLossError("its unit or its errors are not valid");
  }
  const bool tempered = state.doubt() > 0 && state.doubt() < 1 && classes > 0 && starts == 0;
  if (state.doubt() != 0 && !tempered) {
    return absl::DataLossError("its doubt is not valid");
  }
  return std::make_shared<TreeModel>(std::move(state), std::move(ensemble), std::move(schema));
}

}  // namespace leadline::tree
