#include <algorithm>

#include "core/generative/diffusion.h"
#include "core/model/schema.h"
#include "core/model/unsupervised.h"
#include "core/numeric/quick_normal.h"

namespace leadline::generative {
namespace {

constexpr int kUsualSteps = 40;
// A row is scored at this many timesteps, spread over the part of the schedule that leaves enough
// of it to recognise.
constexpr int kScoredLevels = 8;
constexpr double kScoredShare = 0.6;

class DiffusionModel final : public Generator<state::Diffusion, DiffusionNetwork> {
 public:
  using Generator::Generator;

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> With(
      const v1::QueryOptions& options) const override {
    if (options.steps() > net_.schedule.timesteps()) {
      return InvalidArgument("option steps: the model has %d timesteps; give no more, not %d",
                             net_.schedule.timesteps(), options.steps());
    }
    return std::make_shared<DiffusionModel>(parts_, options);
  }

  [[nodiscard]] double RowWork() const override {
    const int passes = steps() * (options_.guidance() > 0 ? 2 : 1);
    return net_.footprint.row.multiplications * std::max(passes, kScoredLevels);
  }

  [[nodiscard]] std::vector<int32_t> Shape(const std::string& /*output*/,
                                           int64_t /*rows*/) const override {
    return {};
  }

  absl::Status Predict(const Table& table, const Context& context, Reply& reply) const override {
    ASSIGN_OR_RETURN(const network::MatchedRows rows,
                     population_.inputs().Match(table, reply.warnings));
    // Every row meets the same noise, so its score is its own. Each draw is used with both signs.
    Random random(0);
    std::vector<float> noises(kScoredLevels / 2 * population_.layout().width());
    std::ranges::generate(noises, [&] { return random.Normal(); });
    std::vector<double>& scores = reply.columns[0].numbers;
    scores.assign(table.rows(), 0);
    return net_.footprint.ForShards(
        table.rows(), context, [&](Tape& tape, Index begin, Index count) {
          Tape own;
          const Tensor given = population_.Take(own, rows, begin, count);
          const Tensor filled = population_.Filled(own, given);
          const Tensor noisy = own.Constant(count, given.columns);
          const Tensor estimates = own.Constant(count, given.columns);
          const std::vector<int32_t> classes(count, population_.classes().count());
          for (int k = 0; k < kScoredLevels; ++k) {
            const Level level = net_.schedule.at(kScoredShare * net_.schedule.timesteps() *
                                                 (k + 1) / kScoredLevels);
            const float size = k % 2 == 0 ? level.noise : -level.noise;
            for (Index row = 0; row < count; ++row) {
              std::transform(filled.row(row), filled.row(row + 1), &noises[k / 2 * given.columns],
                             noisy.row(row), [&](float clean, float noise) {
                               return level.signal * clean + size * noise;
                             });
            }
            Estimate(tape, noisy, level, classes, estimates);
            for (Index row = 0; row < count; ++row) {
              scores[begin + row] +=
                  MeanSquaredError(given.row(row), estimates.row(row), given.columns) /
                  (level.noise * level.noise * kScoredLevels);
            }
          }
        });
  }

  absl::Status GenerateFrom(const Table& given, int64_t count, const Context& context,
                            Reply& reply) const override {
    const Classes& classes = population_.classes();
    if (given.rows() > 0 && classes.count() == 0) {
      return InvalidArgument(
          "data: the model has no classes to draw from; give no data, or fit it with a target");
    }
    if (given.rows() > 0 && given.Find(classes.name()) == nullptr) {
      return InvalidArgument("data: give the classes to draw from in a column named %s",
                             Quoted(classes.name()));
    }
    const std::vector<ReverseStep> path = net_.schedule.Path(steps(), stochastic());
    ASSIGN_OR_RETURN(reply.columns, population_.Make(given, count, true, net_.footprint, context,
                                                     [&](Tape& tape, const Order& order) {
                                                       return Follow(tape, path, order, context);
                                                     }));
    return absl::OkStatus();
  }

 private:
  [[nodiscard]] bool stochastic() const { return options_.sampler() == "ddpm"; }
  [[nodiscard]] int steps() const {
    const int usual = stochastic() ? net_.schedule.timesteps() : kUsualSteps;
    return options_.has_steps() ? options_.steps() : usual;
  }

  // The clean rows that the denoiser sees in the noisy ones. It resets the tape.
  void Estimate(Tape& tape, const Tensor& noisy, Level level, std::span<const int32_t> classes,
                const Tensor& estimates) const {
    tape.Reset(parts_->weights());
    if (std::ranges::count(classes, classes[0]) == noisy.rows) {
      classes = classes.first(1);
    }
    const Tensor outputs = net_.denoiser(tape, noisy, std::vector(classes.size(), level), classes);
    std::transform(noisy.values(), noisy.values() + noisy.size(), outputs.values(),
                   estimates.values(),
                   [&](float value, float output) { return net_.Estimate(level, value, output); });
  }

  // From pure noise to new rows, which lie on `own`.
  Tensor Follow(Tape& own, const std::vector<ReverseStep>& path, const Order& order,
                const Context& context) const {
    own.Reset(nullptr);
    const auto blank = [&] {
      const Tensor rows = own.Constant(order.classes.size(), population_.layout().width());
      std::fill_n(rows.values(), rows.size(), 0);
      return rows;
    };
    const Tensor x = blank();
    const Tensor unguided = blank();
    Tensor estimates = blank();
    Tensor earlier = blank();
    std::generate_n(x.values(), x.size(), [&] { return QuickNormal(order.random); });
    const std::vector<int32_t> no_classes(x.rows, population_.classes().count());
    const auto guidance = static_cast<float>(options_.guidance());
    Tape tape;
    for (size_t i = 0; i < path.size() && context.Check().ok(); ++i) {
      const ReverseStep& step = path[i];
      const Level level = net_.schedule.at(step.from);
      Estimate(tape, x, level, order.classes, estimates);
      if (guidance > 0) {
        // Classifier-free guidance (Ho and Salimans, 2022).
        Estimate(tape, x, level, no_classes, unguided);
        estimates.matrix() += guidance * (estimates.matrix() - unguided.matrix());
      }
      for (Index row = 0; row < x.rows; ++row) {
        population_.Confine(estimates.row(row));
      }
      x.matrix() = step.noisy * x.matrix() + step.estimate * estimates.matrix() +
                   step.earlier_estimate * earlier.matrix();
      for (Index at = 0; at < x.size() && step.fresh > 0; ++at) {
        x.values()[at] += step.fresh * QuickNormal(order.random);
      }
      std::swap(estimates, earlier);
    }
    return x;
  }
};

}  // namespace

absl::StatusOr<DiffusionNetwork> DiffusionNetwork::Of(v1::DenoisingOptions options,
                                                      const network::RowLayout& layout,
                                                      int32_t classes, autodiff::Start start) {
  // The rows that training and sampling hold beside the denoiser's own.
  constexpr Index kCopies = 5;
  RETURN_IF_ERROR(ResolveDenoising(options, layout));
  DiffusionNetwork net = {autodiff::Parameters(start)};
  net.denoiser = {net.parameters, options, layout, classes};
  using enum NoiseSchedule::Kind;
  net.schedule = {options.noise_schedule() == "linear" ? kLinear : kCosine, options.timesteps(),
                  options.noise_scale()};
  net.gives_velocity = options.predicts() == "velocity";
  ASSIGN_OR_RETURN(net.footprint, network::Footprint::Of(net.parameters.size(), 1, [&](Tape& tape) {
                     const Level level = net.schedule.at(1);
                     tape.Scratch(kCopies * layout.width());
                     net.denoiser(tape, tape.Borrowed(nullptr, 1, layout.width()), {&level, 1},
                                  {&classes, 1});
                   }));
  return net;
}

absl::StatusOr<std::shared_ptr<const Model>> DiffusionModelOf(state::Diffusion state) {
  ASSIGN_OR_RETURN(Population population, Population::Load(state.population()));
  const int32_t classes = population.classes().count();
  ASSIGN_OR_RETURN(DiffusionNetwork net,
                   DiffusionNetwork::Of(state.denoising(), population.layout(), classes));
  RETURN_IF_ERROR(net.footprint.Check(state.members()));
  v1::ModelSchema schema = SchemaOf(population.inputs().Schemas());
  AddOutput(schema, kSquaredError, true,
            "How badly the row is recovered from noisy copies: the mean squared error of the "
            "scaled inputs, over the noise's variance. It is high for an unusual row.");
  schema.add_query_options("steps");
  schema.add_query_options("sampler");
  if (classes > 0) {
    schema.add_query_options("guidance");
  }
  return std::make_shared<DiffusionModel>(std::make_shared<DiffusionModel::Parts>(
      std::move(state), std::move(population), std::move(net), std::move(schema)));
}

}  // namespace leadline::generative
