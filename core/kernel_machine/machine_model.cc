#include "core/kernel_machine/machine_model.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernel_machine/confidence.h"
#include "core/kernel_machine/scorer.h"
#include "core/model/classifier.h"
#include "core/model/schema.h"

namespace leadline::kernel_machine {
namespace {

constexpr const char* kMargins = "margins";

bool IsValid(const state::Decision& decision, Index points,
             const std::optional<PrimalFeatures>& primal) {
  if (primal) {
    return decision.points().empty() && decision.coefficients_size() == primal->count();
  }
  return decision.coefficients_size() == decision.points_size() &&
         std::ranges::all_of(decision.points(), [&](int32_t i) { return i >= 0 && i < points; });
}

class MachineModel final : public Model {
 public:
  MachineModel(state::KernelMachine state, Space space, std::optional<PrimalFeatures> primal,
               v1::ModelSchema schema)
      : state_(std::move(state)),
        space_(std::move(space)),
        primal_(std::move(primal)),
        schema_(std::move(schema)),
        points_(space_.kernel(), space_.values(),
                Matrix::Map(state_.points().data(), state_.points_size() / space_.width(),
                            space_.width())),
        scorer_(state_.decisions(), state_.layout(), classes(), points_, primal_),
        bytes_(MachineBytes(state_)) {
    if (classes() > 0) {
      AddClassOutputs(schema_);
      AddOutput(schema_, kMargins, false,
                "Each class's decision value, before calibration. It is positive on that class's "
                "side.");
    } else {
      AddOutput(schema_, kPrediction, true, "The fitted value.");
      AddOutput(schema_, kStd, true, "The root mean square of the errors on held-out rows.");
    }
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override { return state_.points_size(); }
  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    return output == kProbabilities || output == kMargins ? std::vector{classes()}
                                                          : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    return WithMargins(table, context, reply, [&](Index begin, const Matrix& margins) {
      const Matrix chances = classes() > 0 ? Probabilities(margins, state_).transpose() : Matrix();
      for (Column& column : reply.columns) {
        auto out =
            Matrix::Map(&column.numbers[begin * column.width()], column.width(), margins.rows());
        if (column.name == kStd) {
          out.setConstant(state_.deviation());
        } else if (classes() == 0 || column.name == kMargins) {
          out = margins.transpose();
        } else {
          WriteClasses(chances, begin, column);
        }
      }
    });
  }

  absl::Status Sample(const Table& table, const Draws& draws, const Context& context,
                      Reply& reply) const override {
    Column& column = reply.columns[0];
    return WithMargins(table, context, reply, [&](Index begin, const Matrix& margins) {
      if (classes() > 0) {
        DrawClasses(Probabilities(margins, state_).transpose(), begin, context, column);
        return;
      }
      Random random = context.Stream("errors", begin);
      for (Index row = 0; row < margins.rows() && context.Check().ok(); ++row) {
        std::generate_n(&column.numbers[(begin + row) * draws.count], draws.count,
                        [&] { return margins(row, 0) + state_.deviation() * random.Normal(); });
      }
    });
  }

 private:
  [[nodiscard]] int32_t classes() const { return schema_.classes_size(); }

  // Sizes the reply. Then gives `use` each block's first row, and its margins.
  absl::Status WithMargins(const Table& table, const Context& context, Reply& reply,
                           absl::FunctionRef<void(Index, const Matrix&)> use) const {
    ASSIGN_OR_RETURN(const Space::Rows rows, space_.Match(table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    std::atomic<bool> overflowed = false;
    ParallelBlocks(table.rows(), Scorer::kBlock, [&](Index begin, Index count) {
      if (!context.Check().ok()) {
        return;
      }
      Matrix points(count, space_.width());
      space_.Fill(rows, begin, points);
      if (const Matrix margins = scorer_.Margins(points, context); margins.allFinite()) {
        use(begin, margins);
      } else {
        overflowed = true;
      }
    });
    RETURN_IF_ERROR(context.Check());
    if (overflowed) {
      return InvalidArgument(
          "some rows are so far from the training data that the kernel overflows; check their "
          "units");
    }
    return absl::OkStatus();
  }

  const state::KernelMachine state_;
  const Space space_;
  const std::optional<PrimalFeatures> primal_;
  v1::ModelSchema schema_;
  const PackedPoints points_;
  const Scorer scorer_;
  const int64_t bytes_;
};

}  // namespace

int64_t MachineBytes(const state::KernelMachine& state) {
  // The points are packed again, and each coefficient is listed by its point. An input has several
  // descriptions, each with its name.
  int64_t inputs = state.space().encoder().centres_size();
  for (const state::Vocabulary& vocabulary : state.space().vocabularies()) {
    inputs += vocabulary.words_size();
  }
  int64_t decisions = 0;
  for (const state::Decision& decision : state.decisions()) {
    decisions += 128 + 28 * static_cast<int64_t>(decision.coefficients_size());
  }
  const int64_t points = state.points_size() / std::max<int64_t>(inputs, 1);
  return points * (16 * inputs + 32) + decisions + 512 * inputs + 8 * state.space().ByteSizeLong();
}

absl::StatusOr<std::shared_ptr<const Model>> MakeMachineModel(state::KernelMachine state) {
  ASSIGN_OR_RETURN(Space space, Space::Load(state.space()));
  ASSIGN_OR_RETURN(v1::ModelSchema schema, SchemaOf(space.Schemas(), state.target()));
  std::optional<PrimalFeatures> primal = state.primal() ? PrimalFeatures::Of(space) : std::nullopt;
  const int classes = schema.classes_size();
  const auto is_valid = [&](const state::Decision& decision) {
    return IsValid(decision, state.points_size() / space.width(), primal);
  };
  if (state.points_size() % space.width() != 0 || state.primal() != primal.has_value() ||
      state.decisions_size() != CountDecisions(state.layout(), classes) ||
      state.offsets_size() != classes || !std::ranges::all_of(state.decisions(), is_valid)) {
    return absl::DataLossError("its decisions do not fit its points and classes");
  }
  const auto offsets = Vector::Map(state.offsets().data(), classes);
  if (!offsets.allFinite() || !std::isfinite(state.slope()) || !std::isfinite(state.deviation()) ||
      state.deviation() < 0) {
    return absl::DataLossError("its calibration is not valid");
  }
  return std::make_shared<MachineModel>(std::move(state), std::move(space), std::move(primal),
                                        std::move(schema));
}

}  // namespace leadline::kernel_machine
