#include <google/protobuf/util/message_differencer.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/autodiff/losses.h"
#include "core/generative/diffusion.h"
#include "core/generative/learners.h"
#include "core/generative/lessons.h"
#include "core/model/options.h"
#include "core/network/backbone.h"
#include "core/network/course.h"
#include "core/numeric/quick_normal.h"

namespace leadline::generative {
namespace {

// The loss is mostly the luck of the noise, so a few held-out rows could not judge it. The limit on
// the epochs keeps a small table from being learned by heart.
network::Recipe RecipeFor(const v1::DenoisingOptions& options) {
  const bool convolves = !options.channels().empty();
  return {.steps = convolves ? 10000 : 6000,
          .fewest_epochs = 10,
          .most_epochs = 600,
          .most_work = 2.5e12,
          .batch_size = convolves ? 32 : 128,
          .learning_rate = convolves ? 4e-3 : 2e-3,
          .validates = false};
}

absl::Status CheckSameDenoising(const v1::DenoisingOptions& stored,
                                const v1::DenoisingOptions& given) {
  v1::DenoisingOptions asked = stored;
  OverlayOptions(given, asked);
  for (const auto* option : DeclaredOptions(*v1::DenoisingOptions::descriptor())) {
    if (!google::protobuf::util::MessageDifferencer().CompareWithFields(stored, asked, {option},
                                                                        {option})) {
      return InvalidArgument("option %s: start_from has another; leave it out, or fit afresh",
                             option->name());
    }
  }
  return absl::OkStatus();
}

struct Plan {
  state::Diffusion state;
  Outline outline;
  DiffusionNetwork net;
  network::Course course;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const v1::DiffusionOptions& options) {
    state::Diffusion state;
    if (data.start == nullptr) {
      *state.mutable_denoising() = options.denoising();
    } else {
      state.ParseFromString(data.start->Save());
      RETURN_IF_ERROR(CheckSameDenoising(state.denoising(), options.denoising()));
    }
    ASSIGN_OR_RETURN(const Outline outline,
                     Outline::Of(data, options.signal(), state.population()));
    RETURN_IF_ERROR(ResolveDenoising(*state.mutable_denoising(), outline.layout));
    ASSIGN_OR_RETURN(DiffusionNetwork net,
                     DiffusionNetwork::Of(state.denoising(), outline.layout, outline.classes,
                                          network::StartOf(options.training())));
    const network::Course course(options.training(), RecipeFor(state.denoising()),
                                 data.table->rows(), net.footprint, data.start != nullptr);
    return Plan{std::move(state), outline, std::move(net), course};
  }
};

// The denoiser's mean squared error, with each row at a timestep of its own.
class Denoising final : public autodiff::Criterion<float> {
 public:
  Denoising(const DiffusionNetwork& net, const Lessons& lessons, double label_dropout)
      : net_(net), lessons_(lessons), label_dropout_(label_dropout) {}

  Tensor Loss(Tape& tape, const autodiff::Shard& shard) const override {
    const Tensor targets = lessons_.examples.Take(tape, shard.rows).values;
    const Tensor noisy = lessons_.population.Filled(tape, targets);
    const int timesteps = net_.schedule.timesteps();
    std::vector<Level> levels(noisy.rows);
    for (Index row = 0; row < noisy.rows; ++row) {
      // The rows come in random order, so spreading their timesteps evenly only lowers the
      // variance.
      const Level level =
          net_.schedule.at(1 + (row * timesteps + shard.random.Below(timesteps)) / noisy.rows);
      levels[row] = level;
      for (Index i = 0; i < noisy.columns; ++i) {
        const auto noise = static_cast<float>(QuickNormal(shard.random));
        noisy.row(row)[i] = level.signal * noisy.row(row)[i] + level.noise * noise;
        targets.row(row)[i] = net_.Target(level, targets.row(row)[i], noise);
      }
    }
    const Tensor outputs =
        net_.denoiser(tape, noisy, levels, lessons_.ClassesOf(shard, label_dropout_));
    return Scale(tape, SquaredError(tape, outputs, targets), 1.0 / targets.columns);
  }

 private:
  const DiffusionNetwork& net_;
  const Lessons& lessons_;
  double label_dropout_;
};

void Describe(const Plan& plan, v1::Report& report) {
  const v1::DenoisingOptions& options = plan.state.denoising();
  network::DescribeNetwork({plan.outline.layout}, {}, report);
  const std::string around =
      absl::StrCat("a U-Net of ", absl::StrJoin(options.channels(), ", "), " channels; ");
  (*report.mutable_details())["layers"] =
      absl::StrCat(options.channels().empty() ? "" : around, options.blocks(), " dense block",
                   options.blocks() == 1 ? "" : "s", " of width ", options.width());
  (*report.mutable_metrics())["noise_scale"] = options.noise_scale();
}

class DiffusionLearner final : public TypedLearner<v1::DiffusionOptions, state::Diffusion> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::DiffusionOptions& options) const override {
    ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options));
    return plan.course.Bytes() + plan.outline.Bytes(*data.table) + BytesOf(plan.state);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::DiffusionOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(Plan plan, Plan::Of(data, options));
    v1::Report report;
    ASSIGN_OR_RETURN(
        const Lessons lessons,
        Lessons::Read(data, options.signal(), *plan.state.mutable_population(), report));
    ASSIGN_OR_RETURN(
        *plan.state.mutable_members(),
        plan.course.Train(Denoising(plan.net, lessons, options.label_dropout()),
                          plan.net.parameters, plan.state.members(),
                          plan.course.Deal(lessons.classes, context), context, report));
    Describe(plan, report);
    ASSIGN_OR_RETURN(auto model, DiffusionModelOf(std::move(plan.state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Diffusion& state) const override {
    return BytesOf(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Diffusion state, const Context& /*context*/) const override {
    return DiffusionModelOf(std::move(state));
  }
};

}  // namespace
}  // namespace leadline::generative

namespace leadline {

std::shared_ptr<const Learner> MakeDiffusionLearner() {
  return std::make_shared<generative::DiffusionLearner>();
}

}  // namespace leadline
