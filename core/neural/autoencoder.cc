// Dense layers down to a short code and back. A row that comes back badly is unlike those that it
// was trained on.
#include <algorithm>
#include <cmath>

#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/network/augmentation.h"
#include "core/network/backbone.h"
#include "core/network/course.h"
#include "core/network/hourglass.h"
#include "core/neural/learners.h"
#include "core/neural/state.pb.h"
#include "leadline/v1/neural.pb.h"

namespace leadline {
namespace {

using network::Hourglass;
using network::Tape;
using network::Tensor;

constexpr const char* kReconstruction = "reconstruction";
constexpr const char* kAnomaly = "anomaly";

int64_t BytesOf(const state::Autoencoder& state) {
  return state.ByteSizeLong() + network::Inputs::Bytes(state.inputs());
}

class AutoencoderModel final : public Model {
 public:
  static absl::StatusOr<std::shared_ptr<const Model>> Of(state::Autoencoder state) {
    ASSIGN_OR_RETURN(network::Inputs inputs, network::Inputs::Load(state.inputs()));
    if (state.inputs().has_sequence()) {
      return absl::DataLossError("its description of the inputs is damaged");
    }
    ASSIGN_OR_RETURN(Hourglass net, Hourglass::Of(state.dense(), {inputs.layout().row.width(),
                                                                  state.components()}));
    RETURN_IF_ERROR(net.footprint.Check(state.members()));
    return std::make_shared<AutoencoderModel>(std::move(state), std::move(inputs), std::move(net));
  }

  AutoencoderModel(state::Autoencoder state, network::Inputs inputs, Hourglass net)
      : state_(std::move(state)),
        inputs_(std::move(inputs)),
        net_(std::move(net)),
        schema_(SchemaOf(inputs_.Schemas())) {
    AddOutput(schema_, kEmbedding, true, "The row's code.");
    AddOutput(schema_, kSquaredError, true,
              "The anomaly score: the mean squared error of the scaled inputs, as the code "
              "rebuilds them.");
    AddOutput(schema_, kAnomaly, true, "1 if that is above the threshold, and otherwise 0.");
    AddOutput(schema_, kReconstruction, false, "The row as its code rebuilds it, in its units.");
  }

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return BytesOf(state_); }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override { return net_.footprint.row.multiplications; }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    if (output == kReconstruction) {
      return inputs_.rows().DecodedShape();
    }
    return output == kEmbedding ? std::vector{state_.components()} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const network::MatchedRows rows, inputs_.Match(table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    return net_.footprint.ForShards(
        table.rows(), context, [&](Tape& tape, Index begin, Index count) {
          tape.Reset(state_.members(0).values().data());
          const Tensor given = inputs_.Take(tape, rows, begin, count).values;
          const Tensor codes = net_.Encode(tape, given);
          const Tensor rebuilt = net_.Decode(tape, codes);
          const Eigen::ArrayXd errors =
              (rebuilt.matrix() - given.matrix()).cast<double>().rowwise().squaredNorm() /
              given.columns;
          for (Column& column : reply.columns) {
            auto out = autodiff::RowMatrix<double>::Map(&column.numbers[begin * column.width()],
                                                        count, column.width());
            if (column.name == kEmbedding) {
              out = codes.matrix().cast<double>();
            } else if (column.name == kReconstruction) {
              out = inputs_.rows().Decode(rebuilt.values(), count);
            } else if (column.name == kAnomaly) {
              // A row so wild that its error is NaN is one too.
              out = 1 - (errors <= state_.threshold()).cast<double>();
            } else {
              out = errors;
            }
          }
        });
  }

 private:
  state::Autoencoder state_;
  network::Inputs inputs_;
  Hourglass net_;
  v1::ModelSchema schema_;
};

struct Plan {
  state::Autoencoder state;
  network::RowRequest rows;
  network::Layout layout;
  Hourglass net;
  network::Course course;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const v1::AutoencoderOptions& options) {
    constexpr Index kUsualCode = 16;
    constexpr Index kFewInputs = 64;
    state::Autoencoder state;
    const network::RowRequest rows = {data.table, data.features, options.signal()};
    network::Layout layout;
    if (data.start == nullptr) {
      ASSIGN_OR_RETURN(layout.row, network::RowCoder::LayoutOf(rows));
      const Index width = layout.row.width();
      *state.mutable_dense() = options.dense();
      RETURN_IF_ERROR(
          network::ResolveDense(*state.mutable_dense(), {width <= kFewInputs ? 64 : 256, 64}));
      state.set_components(options.has_components()
                               ? options.components()
                               : std::clamp<Index>((width + 1) / 3, 1, kUsualCode));
    } else {
      state.ParseFromString(data.start->Save());
      ASSIGN_OR_RETURN(const network::Inputs inputs, network::Inputs::Load(state.inputs()));
      layout = inputs.layout();
      RETURN_IF_ERROR(network::CheckSameHourglass(state.dense(), state.components(),
                                                  options.dense(), options.components()));
    }
    ASSIGN_OR_RETURN(Hourglass net,
                     Hourglass::Of(state.dense(), {layout.row.width(), state.components()},
                                   network::StartOf(options.training())));
    const network::Course course(options.training(), {}, data.table->rows(), net.footprint,
                                 data.start != nullptr);
    return Plan{std::move(state), rows, layout, std::move(net), course};
  }
};

// The mean squared error of the clean row, rebuilt from a noisy one.
class Rebuilding final : public autodiff::Criterion<float> {
 public:
  Rebuilding(const Hourglass& net, const network::Examples& examples, double noise)
      : net_(net), examples_(examples), noise_{.noise = noise} {}

  Tensor Loss(Tape& tape, const autodiff::Shard& shard) const override {
    const Tensor clean = examples_.Take(tape, shard.rows).values;
    const Tensor noisy = noise_.noise > 0 ? examples_.Take(tape, shard.rows).values : clean;
    noise_.Apply(noisy, examples_, shard.random);
    const Tensor rebuilt = net_.Decode(tape, net_.Encode(tape, noisy));
    return Scale(tape, SquaredError(tape, rebuilt, clean), 1.0 / clean.columns);
  }

 private:
  const Hourglass& net_;
  const network::Examples& examples_;
  network::Augmentation noise_;
};

absl::StatusOr<double> PercentileOfErrors(const Model& model, const Table& table, double percentile,
                                          const Context& context) {
  Reply reply = {{{kSquaredError}}};
  RETURN_IF_ERROR(model.Predict(table, context, reply));
  std::vector<double>& errors = reply.columns[0].numbers;
  std::ranges::sort(errors);
  // A new row then falls above it with the chance asked for.
  const double rank =
      std::clamp<double>(percentile / 100 * (errors.size() + 1) - 1, 0, errors.size() - 1);
  return std::lerp(errors[std::floor(rank)], errors[std::ceil(rank)], rank - std::floor(rank));
}

// A network rebuilds its training rows better than new normal ones. So the threshold comes from the
// held-out rows. If they are too few for one to lie above it, the other rows may only raise it.
absl::StatusOr<double> ThresholdOf(const state::Autoencoder& state, const Table& table,
                                   const std::vector<int32_t>& held_out, double percentile,
                                   const Context& context) {
  ASSIGN_OR_RETURN(const auto model, AutoencoderModel::Of(state));
  double threshold = 0;
  if (!held_out.empty()) {
    const Table own = table.Take(std::vector<int64_t>(held_out.begin(), held_out.end()));
    ASSIGN_OR_RETURN(threshold, PercentileOfErrors(*model, own, percentile, context));
  }
  if (held_out.size() * (100 - percentile) >= 100) {
    return threshold;
  }
  ASSIGN_OR_RETURN(const double of_all, PercentileOfErrors(*model, table, percentile, context));
  return std::max(threshold, of_all);
}

class AutoencoderLearner final : public TypedLearner<v1::AutoencoderOptions, state::Autoencoder> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(
      const TrainingData& data, const v1::AutoencoderOptions& options) const override {
    ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options));
    return plan.course.Bytes() + ExampleBytes(plan.layout, *data.table) + data.table->bytes() / 2;
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::AutoencoderOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(Plan plan, Plan::Of(data, options));
    state::Autoencoder& state = plan.state;
    v1::Report report;
    ASSIGN_OR_RETURN(const network::Examples examples,
                     network::ReadExamples(plan.rows, *state.mutable_inputs(), report));
    if (state.components() >= plan.layout.row.width() && options.noise() == 0) {
      report.add_warnings(absl::StrFormat(
          "a code of %d numbers can copy the %d inputs, and then says nothing of them; lower "
          "components, or set noise",
          state.components(), plan.layout.row.width()));
    }
    const autodiff::TrainingRows rows = plan.course.Deal({}, context);
    ASSIGN_OR_RETURN(
        *state.mutable_members(),
        plan.course.Train(Rebuilding(plan.net, examples, options.noise()), plan.net.parameters,
                          state.members(), rows, context, report));
    ASSIGN_OR_RETURN(const double threshold, ThresholdOf(state, *data.table, rows.validation,
                                                         options.percentile(), context));
    state.set_threshold(threshold);
    if (rows.validation.empty()) {
      report.add_warnings(
          "no rows were held out, so the threshold rests on the training errors, and new normal "
          "rows may all lie above it");
    }
    (*report.mutable_metrics())["threshold"] = threshold;
    (*report.mutable_metrics())["components"] = state.components();
    DescribeNetwork(plan.layout, network::LayersOf(state.dense()), report);
    ASSIGN_OR_RETURN(auto model, AutoencoderModel::Of(std::move(state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Autoencoder& state) const override {
    return BytesOf(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Autoencoder state, const Context& /*context*/) const override {
    return AutoencoderModel::Of(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeAutoencoderLearner() {
  return std::make_shared<AutoencoderLearner>();
}

}  // namespace leadline
