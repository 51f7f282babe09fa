// SimCLR (Chen et al., 2020): an encoder under which two altered views of a row lie together, and
// other rows apart. Labels, where there are any, train only a linear probe on top of it.
#include <algorithm>

#include "core/autodiff/losses.h"
#include "core/base/status.h"
#include "core/model/classifier.h"
#include "core/model/schema.h"
#include "core/network/augmentation.h"
#include "core/network/backbone.h"
#include "core/network/course.h"
#include "core/neural/learners.h"
#include "core/neural/linear_probe.h"
#include "core/neural/state.pb.h"
#include "core/numeric/softmax.h"
#include "leadline/v1/neural.pb.h"

namespace leadline {
namespace {

using network::Tape;
using network::Tensor;

struct Contraster {
  autodiff::Parameters parameters;
  network::Backbone encoder{};
  autodiff::DenseLayer projector_hidden{};
  autodiff::DenseLayer projector{};
  // Of both views.
  network::Footprint footprint{};

  static absl::StatusOr<Contraster> Of(const state::Backbone& layers, const network::Layout& layout,
                                       autodiff::Start start = {}) {
    constexpr Index kProjectorWidth = 128;
    constexpr Index kProjection = 64;
    Contraster net = {autodiff::Parameters(start)};
    ASSIGN_OR_RETURN(net.encoder, network::Backbone::Of(net.parameters, layers, layout));
    net.projector_hidden = {net.parameters, net.encoder.features(), kProjectorWidth,
                            autodiff::Activation::kRelu};
    net.projector = {net.parameters, kProjectorWidth, kProjection};
    ASSIGN_OR_RETURN(net.footprint,
                     network::Footprint::Of(net.parameters.size(), 1, [&](Tape& tape) {
                       net.Project(tape, BlankBatch(tape, layout));
                       net.Project(tape, BlankBatch(tape, layout));
                     }));
    return net;
  }

  Tensor Project(Tape& tape, const network::Batch& batch) const {
    return projector(tape, projector_hidden(tape, encoder(tape, batch)));
  }
};

int64_t BytesOf(const state::Simclr& state) {
  return state.ByteSizeLong() + network::Inputs::Bytes(state.inputs()) +
         network::PositionBytes(state.backbone().attention()) + 4 * state.labels().SpaceUsedLong();
}

class SimclrModel final : public Model {
 public:
  static absl::StatusOr<std::shared_ptr<const Model>> Of(state::Simclr state) {
    ASSIGN_OR_RETURN(network::Inputs inputs, network::Inputs::Load(state.inputs()));
    if (state.inputs().has_sequence()) {
      return absl::DataLossError("its description of the inputs is damaged");
    }
    ASSIGN_OR_RETURN(Contraster net, Contraster::Of(state.backbone(), inputs.layout()));
    RETURN_IF_ERROR(net.footprint.Check(state.members()));
    v1::ModelSchema schema = SchemaOf(inputs.Schemas());
    if (state.has_labels()) {
      ASSIGN_OR_RETURN(schema, SchemaOf(inputs.Schemas(), state.labels()));
      if (schema.classes().empty() ||
          state.probe().values_size() != (net.encoder.features() + 1) * schema.classes_size()) {
        return absl::DataLossError("its probe does not fit its classes");
      }
      AddClassOutputs(schema);
    }
    AddOutput(schema, kEmbedding, true, "The encoder's features.");
    return std::make_shared<SimclrModel>(std::move(state), std::move(inputs), std::move(net),
                                         std::move(schema));
  }

  SimclrModel(state::Simclr state, network::Inputs inputs, Contraster net, v1::ModelSchema schema)
      : state_(std::move(state)),
        inputs_(std::move(inputs)),
        net_(std::move(net)),
        schema_(std::move(schema)) {}

  [[nodiscard]] const v1::ModelSchema& schema() const override { return schema_; }
  [[nodiscard]] int64_t bytes() const override { return BytesOf(state_); }
  [[nodiscard]] std::string Save() const override { return state_.SerializeAsString(); }
  [[nodiscard]] double RowWork() const override { return net_.footprint.row.multiplications; }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& output,
                                           int64_t /*rows*/) const override {
    if (output == kEmbedding) {
      return {static_cast<int32_t>(net_.encoder.features())};
    }
    return output == kProbabilities ? std::vector{schema_.classes_size()} : std::vector<int32_t>();
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    return WithFeatures(table, context, reply,
                        [&](Tape& tape, const Tensor& features, Index begin) {
                          for (Column& column : reply.columns) {
                            if (column.name == kEmbedding) {
                              std::copy_n(features.values(), features.size(),
                                          &column.numbers[begin * features.columns]);
                            } else {
                              WriteClasses(Chances(tape, features), begin, column);
                            }
                          }
                        });
  }

  absl::Status Sample(const Table& table, const Draws& /*draws*/, const Context& context,
                      Reply& reply) const override {
    return WithFeatures(table, context, reply,
                        [&](Tape& tape, const Tensor& features, Index begin) {
                          DrawClasses(Chances(tape, features), begin, context, reply.columns[0]);
                        });
  }

 private:
  absl::Status WithFeatures(const Table& table, const Context& context, Reply& reply,
                            absl::FunctionRef<void(Tape&, const Tensor&, Index begin)> use) const {
    ASSIGN_OR_RETURN(const network::MatchedRows rows, inputs_.Match(table, reply.warnings));
    for (Column& column : reply.columns) {
      column.numbers.resize(table.rows() * column.width());
    }
    return net_.footprint.ForShards(
        table.rows(), context, [&](Tape& tape, Index begin, Index count) {
          tape.Reset(state_.members(0).values().data());
          use(tape, net_.encoder(tape, inputs_.Take(tape, rows, begin, count)), begin);
        });
  }

  Matrix Chances(Tape& tape, const Tensor& features) const {
    const Index classes = schema_.classes_size();
    const float* probe = state_.probe().values().data();
    Matrix chances = Dense(tape, features, tape.Borrowed(probe, features.columns, classes),
                           tape.Borrowed(probe + features.columns * classes, 1, classes))
                         .matrix()
                         .cast<double>();
    Softmax(chances);
    return chances.transpose();
  }

  state::Simclr state_;
  network::Inputs inputs_;
  Contraster net_;
  v1::ModelSchema schema_;
};

// None flips, since handedness may matter.
const char* UsualViews(const network::RowLayout& layout) {
  if (layout.is_image()) {
    return "shift=0.15, rotate=20, zoom=0.25, contrast, cutout";
  }
  return layout.signal() > 0 ? "shift=0.01, contrast, noise, cutout=0.1" : "swap=0.3, noise";
}

struct Plan {
  state::Simclr state;
  network::RowRequest rows;
  network::Layout layout;
  network::Augmentation views;
  Contraster net;
  network::Course course;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const v1::SimclrOptions& options) {
    state::Simclr state;
    state::Backbone given;
    *given.mutable_convolution() = options.convolution();
    *given.mutable_dense() = options.dense();
    const network::RowRequest rows = {data.table, data.features, options.signal(), false, true};
    network::Layout layout;
    if (data.start == nullptr) {
      ASSIGN_OR_RETURN(layout.row, network::RowCoder::LayoutOf(rows));
      const bool convolves = layout.row.signal() > 0;
      if (!convolves &&
          (given.convolution().channels_size() > 0 || given.convolution().has_kernel_size())) {
        return InvalidArgument(
            "options channels and kernel_size need images or spectra; set shape, or leave them "
            "out");
      }
      RETURN_IF_ERROR(ResolveConvolution(*given.mutable_convolution(), layout.row));
      RETURN_IF_ERROR(network::ResolveDense(*given.mutable_dense(),
                                            convolves ? std::vector{128} : std::vector{128, 128}));
      if (!convolves) {
        given.clear_convolution();
      }
      *state.mutable_backbone() = given;
    } else {
      state.ParseFromString(data.start->Save());
      state.clear_labels();
      state.clear_probe();
      ASSIGN_OR_RETURN(const network::Inputs inputs, network::Inputs::Load(state.inputs()));
      layout = inputs.layout();
      RETURN_IF_ERROR(network::CheckSameLayers(state.backbone(), given));
    }
    auto augment = options.augmentation().augment();
    if (augment.empty()) {
      augment.Add(UsualViews(layout.row));
    }
    ASSIGN_OR_RETURN(const auto views, network::Augmentation::Of(augment, layout.row));
    if (views == network::Augmentation()) {
      return InvalidArgument(
          "option augment: with no change, the two views teach nothing; name some");
    }
    if (options.training().batch_size() == 1) {
      return InvalidArgument(
          "option batch_size: 1 leaves no other rows to tell a view from; give 64 or more");
    }
    ASSIGN_OR_RETURN(Contraster net, Contraster::Of(state.backbone(), layout,
                                                    network::StartOf(options.training())));
    const network::Recipe recipe = {.steps = 2000,
                                    .most_epochs = 500,
                                    .batch_size = 128,
                                    .validates = false,
                                    .couples_rows = true};
    const network::Course course(options.training(), recipe, data.table->rows(), net.footprint,
                                 data.start != nullptr);
    return Plan{std::move(state), rows, layout, views, std::move(net), course};
  }
};

class Contrast final : public autodiff::Criterion<float> {
 public:
  Contrast(const Plan& plan, const network::Examples& examples, double temperature)
      : plan_(plan), examples_(examples), temperature_(temperature) {}

  Tensor Loss(Tape& tape, const autodiff::Shard& shard) const override {
    std::vector<int32_t> twice;
    for (const int32_t row : shard.rows) {
      twice.insert(twice.end(), 2, row);
    }
    const network::Batch views = examples_.Take(tape, twice);
    plan_.views.Apply(views.values, examples_, shard.random);
    return plan_.net.Project(tape, views);
  }

  [[nodiscard]] bool couples_rows() const override { return true; }
  Tensor CoupledLoss(Tape& tape, const Tensor& outputs) const override {
    return Scale(tape, ContrastiveLoss(tape, outputs, temperature_), 0.5);
  }

 private:
  const Plan& plan_;
  const network::Examples& examples_;
  double temperature_;
};

absl::Status AddProbe(const TrainingData& data, const network::Examples& examples,
                      const Context& context, Plan& plan, v1::Report& report) {
  std::vector<int32_t> rows;
  std::vector<int32_t> labels;
  for (int32_t row = 0; row < examples.count; ++row) {
    if (data.labels[row] < data.classes()) {
      rows.push_back(row);
      labels.push_back(data.labels[row]);
    }
  }
  autodiff::RowMatrix<float> features(rows.size(), plan.net.encoder.features());
  RETURN_IF_ERROR(
      plan.net.footprint.ForShards(rows.size(), context, [&](Tape& tape, Index begin, Index count) {
        tape.Reset(plan.state.members(0).values().data());
        const network::Batch batch = examples.Take(tape, std::span(rows).subspan(begin, count));
        features.middleRows(begin, count) = plan.net.encoder(tape, batch).matrix();
      }));
  ASSIGN_OR_RETURN(const std::vector<float> probe,
                   neural::FitProbe(std::move(features), labels, data.classes(), context));
  *plan.state.mutable_labels() = data.target;
  plan.state.mutable_probe()->mutable_values()->Add(probe.begin(), probe.end());
  constexpr int kManyClasses = 20;
  if (data.classes() > kManyClasses && data.classes() > std::ssize(rows) / 2) {
    report.add_warnings(absl::StrFormat(
        "target %s makes %d classes of %d labelled rows; to predict a quantity, fit a regression "
        "to the embedding",
        Quoted(data.target.name()), data.classes(), rows.size()));
  }
  (*report.mutable_metrics())["labelled_rows"] = rows.size();
  return absl::OkStatus();
}

class SimclrLearner final : public TypedLearner<v1::SimclrOptions, state::Simclr> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::SimclrOptions& options) const override {
    // L-BFGS's history and the lanes' gradients, in double.
    constexpr int64_t kPerProbeWeight = 64 * sizeof(double);
    ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options));
    const int64_t probed = data.classes() > 0 ? data.table->rows() : 0;
    return plan.course.Bytes() + ExampleBytes(plan.layout, *data.table) +
           plan.net.encoder.features() *
               (probed * sizeof(float) + data.classes() * kPerProbeWeight);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::SimclrOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(Plan plan, Plan::Of(data, options));
    v1::Report report;
    ASSIGN_OR_RETURN(const network::Examples examples,
                     network::ReadExamples(plan.rows, *plan.state.mutable_inputs(), report));
    ASSIGN_OR_RETURN(
        *plan.state.mutable_members(),
        plan.course.Train(Contrast(plan, examples, options.temperature()), plan.net.parameters,
                          plan.state.members(), plan.course.Deal({}, context), context, report));
    if (data.classes() > 0) {
      RETURN_IF_ERROR(AddProbe(data, examples, context, plan, report));
    }
    DescribeNetwork(plan.layout, plan.state.backbone(), report);
    ASSIGN_OR_RETURN(auto model, SimclrModel::Of(std::move(plan.state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Simclr& state) const override {
    return BytesOf(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Simclr state, const Context& /*context*/) const override {
    return SimclrModel::Of(std::move(state));
  }
};

}  // namespace

std::shared_ptr<const Learner> MakeSimclrLearner() { return std::make_shared<SimclrLearner>(); }

}  // namespace leadline
