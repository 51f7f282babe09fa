#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/autodiff/losses.h"
#include "core/generative/code_prior.h"
#include "core/generative/learners.h"
#include "core/generative/lessons.h"
#include "core/generative/vae.h"
#include "core/network/backbone.h"
#include "core/network/course.h"

namespace leadline::generative {
namespace {

constexpr double kUsualWarmUp = 0.3;
constexpr network::Recipe kRecipe = {.steps = 6000, .batch_size = 64};

struct Plan {
  state::Vae state;
  Outline outline;
  VaeNetwork net;
  network::Course course;

  static absl::StatusOr<Plan> Of(const TrainingData& data, const v1::VaeOptions& options) {
    constexpr Index kLongestUsualCode = 16;
    constexpr Index kFewInputs = 64;
    state::Vae state;
    if (data.start != nullptr) {
      state.ParseFromString(data.start->Save());
      RETURN_IF_ERROR(network::CheckSameHourglass(state.dense(), state.components(),
                                                  options.dense(), options.components()));
    }
    ASSIGN_OR_RETURN(const Outline outline,
                     Outline::Of(data, options.signal(), state.population()));
    if (data.start == nullptr) {
      const Index width = outline.layout.width();
      *state.mutable_dense() = options.dense();
      RETURN_IF_ERROR(
          network::ResolveDense(*state.mutable_dense(), {width <= kFewInputs ? 128 : 256, 128}));
      state.set_components(options.has_components()
                               ? options.components()
                               : std::clamp<Index>(width, 2, kLongestUsualCode));
    }
    ASSIGN_OR_RETURN(VaeNetwork net, VaeNetwork::Of(state, outline.layout, outline.classes,
                                                    network::StartOf(options.training())));
    // The validation loss has the whole of beta, so it may well rise during the warm-up.
    v1::TrainingOptions training = options.training();
    if (!training.has_patience()) {
      training.set_patience(std::numeric_limits<int32_t>::max());
    }
    const network::Course course(training, kRecipe, data.table->rows(), net.hourglass.footprint,
                                 data.start != nullptr);
    return Plan{std::move(state), outline, std::move(net), course};
  }
};

// Minus the evidence lower bound, with beta on its divergence (Higgins et al., 2017), and without
// its constants.
class Evidence final : public autodiff::Criterion<float> {
 public:
  Evidence(const VaeNetwork& net, const Lessons& lessons, const v1::VaeOptions& options,
           double warm_up)
      : net_(net), lessons_(lessons), options_(options), warm_up_(warm_up) {
    noises_.reserve(net.layout.width());
    for (Index i = 0; i < net.layout.width(); ++i) {
      noises_.push_back(lessons.population.scale(i) > 0 ? net.NoiseOf(i) : -1);
    }
  }

  Tensor Loss(Tape& tape, const autodiff::Shard& shard) const override {
    const Tensor given = lessons_.examples.Take(tape, shard.rows).values;
    const std::vector<int32_t> classes = lessons_.ClassesOf(shard, options_.label_dropout());
    const Tensor normals = net_.Encode(tape, lessons_.population.Filled(tape, given), classes);
    const Tensor draws = tape.Constant(given.rows, net_.components);
    std::generate_n(draws.values(), draws.size(), [&] { return shard.random.Normal(); });
    const Tensor decoded = net_.Decode(tape, net_.Draw(tape, normals, draws), classes);
    Tensor loss = OfNumbers(tape, decoded, given);
    for (const Run& category : lessons_.population.categories()) {
      loss = Add(tape, loss, OfCategory(tape, decoded, given, category));
    }
    const double warmth = shard.progress < warm_up_ ? shard.progress / warm_up_ : 1;
    return Add(tape, loss, DivergenceFromStandard(tape, normals), warmth * options_.beta());
  }

 private:
  // The means are fitted with the noises held still, and the noises with the means held still. Both
  // terms count the weighted squares, so one copy is taken off the total.
  Tensor OfNumbers(Tape& tape, const Tensor& decoded, const Tensor& given) const {
    const Tensor log_variances = net_.LogVariances(tape);
    const Tensor weights = tape.Constant(1, given.columns);
    const Eigen::ArrayXf precisions = log_variances.matrix().unaryExpr(
        [](float log_variance) { return std::exp(-log_variance / 2); });
    std::ranges::transform(noises_, weights.values(),
                           [&](int32_t noise) { return noise < 0 ? 0 : precisions[noise]; });
    const Tensor all_weights = TakeRows(tape, weights, std::vector<int32_t>(given.rows));
    const Tensor weighted = Multiply(tape, decoded, all_weights);
    const Tensor of_means = SquaredError(tape, weighted, Multiply(tape, given, all_weights));

    std::vector<float> squares(given.columns);
    std::vector<float> known(given.columns);
    for (Index row = 0; row < given.rows; ++row) {
      const float* values = given.row(row);
      const float* means = decoded.row(row);
      for (Index i = 0; i < given.columns; ++i) {
        const float error = values[i] - means[i];
        squares[i] += std::isnan(error) ? 0 : error * error;
        known[i] += std::isnan(error) ? 0 : 1;
      }
    }
    const Tensor errors = tape.Constant(log_variances.rows, 1);
    std::fill_n(errors.values(), errors.rows, 0);
    std::vector<float> counts(errors.rows);
    for (Index i = 0; i < given.columns; ++i) {
      if (noises_[i] >= 0) {
        *errors.row(noises_[i]) += squares[i];
        counts[noises_[i]] += known[i];
      }
    }
    for (Index k = 0; k < errors.rows; ++k) {
      *errors.row(k) = std::sqrt(*errors.row(k) / std::max(counts[k], 1.0F));
    }
    const Tensor both = Add(tape, of_means, NormalDeviance(tape, log_variances, errors, counts));
    return Scale(tape, Add(tape, both, tape.Detached(of_means), -1), 0.5);
  }

  static Tensor OfCategory(Tape& tape, const Tensor& decoded, const Tensor& given, Run category) {
    std::vector<int32_t> labels(given.rows);
    std::vector<float> weights(given.rows);
    for (Index row = 0; row < given.rows; ++row) {
      const int32_t found = CategoryIn(given.row(row), category);
      labels[row] = std::max(found, 0);
      weights[row] = found < 0 ? 0 : 1;
    }
    return CrossEntropy(tape, TakeColumns(tape, decoded, category.begin, category.size), labels,
                        weights);
  }

  const VaeNetwork& net_;
  const Lessons& lessons_;
  const v1::VaeOptions& options_;
  double warm_up_;
  // Each value's noise, or -1 for an indicator.
  std::vector<int32_t> noises_;
};

// How many rows' codes a prior is fitted to.
Index MostCodes(Index components) {
  constexpr Index kMostNumbers = 1 << 17;
  return std::clamp<Index>(kMostNumbers / components, 64, 8192);
}

// A column for each row.
struct Codes {
  Eigen::ArrayXXd means;
  Eigen::ArrayXXd variances;
};

absl::StatusOr<Codes> CodesOf(const Plan& plan, const Lessons& lessons,
                              std::span<const int32_t> rows, int32_t label,
                              const Context& context) {
  const VaeNetwork& net = plan.net;
  const Index size = std::min(std::ssize(rows), MostCodes(net.components));
  Eigen::ArrayXXd normals(2 * net.components, size);
  RETURN_IF_ERROR(
      net.hourglass.footprint.ForShards(size, context, [&](Tape& tape, Index begin, Index count) {
        tape.Reset(plan.state.members(0).values().data());
        const Tensor given = lessons.examples.Take(tape, rows.subspan(begin, count)).values;
        const Tensor found =
            net.Encode(tape, lessons.population.Filled(tape, given), std::vector(count, label));
        std::copy_n(found.values(), found.size(), &normals(0, begin));
      }));
  return Codes{normals.topRows(net.components), normals.bottomRows(net.components).exp()};
}

// Reports how many components differ from row to row, as Burda et al. (2016) count them.
void DescribeCodes(const Eigen::ArrayXXd& means, v1::Report& report) {
  constexpr double kLeastVariance = 0.01;
  const Eigen::ArrayXd centre = means.rowwise().mean();
  const Index active =
      ((means.colwise() - centre).square().rowwise().mean() > kLeastVariance).count();
  (*report.mutable_metrics())["components"] = means.rows();
  (*report.mutable_metrics())["active"] = active;
  if (active == 0) {
    report.add_warnings(
        "every row has the same code, so new rows have independent columns; if the real ones do "
        "not, lower beta, or raise warm_up or epochs");
  }
}

// One for each class, and one for all the rows with their classes hidden.
absl::Status AddPriors(const Lessons& lessons, bool mixes, const Context& context, Plan& plan,
                       v1::Report& report) {
  const int32_t none = plan.net.classes;
  std::vector<std::vector<int32_t>> members(none + 1);
  members[none].resize(lessons.examples.count);
  std::iota(members[none].begin(), members[none].end(), 0);
  Random random = context.Stream("codes");
  std::shuffle(members[none].begin(), members[none].end(), random.engine());
  for (const int32_t row : members[none]) {
    if (lessons.classes[row] < none) {
      members[lessons.classes[row]].push_back(row);
    }
  }
  plan.state.clear_priors();
  for (int32_t label = 0; label <= none; ++label) {
    ASSIGN_OR_RETURN(const Codes codes, CodesOf(plan, lessons, members[label], label, context));
    const Index used = mixes ? codes.means.cols() : 0;
    ASSIGN_OR_RETURN(
        *plan.state.add_priors(),
        FitCodeMixture(codes.means.leftCols(used), codes.variances.leftCols(used), context));
    if (label == none) {
      DescribeCodes(codes.means, report);
    }
  }
  return absl::OkStatus();
}

// The most that AddPriors takes, and three copies of what it makes.
int64_t PriorBytes(const VaeNetwork& net, Index rows) {
  const Index codes = std::min(rows, MostCodes(net.components));
  const Index normals = std::min<Index>(rows / kRowsPerNormal, net.classes * kMostNormals) +
                        net.classes + kMostNormals;
  return (codes * (6 * net.components + 2 * kMostNormals) + 6 * normals * net.components) *
         sizeof(double);
}

class VaeLearner final : public TypedLearner<v1::VaeOptions, state::Vae> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::VaeOptions& options) const override {
    ASSIGN_OR_RETURN(const Plan plan, Plan::Of(data, options));
    return plan.course.Bytes() + plan.outline.Bytes(*data.table) + BytesOf(plan.state) +
           PriorBytes(plan.net, data.table->rows());
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::VaeOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(Plan plan, Plan::Of(data, options));
    v1::Report report;
    ASSIGN_OR_RETURN(
        const Lessons lessons,
        Lessons::Read(data, options.signal(), *plan.state.mutable_population(), report));
    const double usual_warm_up = data.start == nullptr ? kUsualWarmUp : 0;
    const Evidence evidence(plan.net, lessons, options,
                            options.has_warm_up() ? options.warm_up() : usual_warm_up);
    const autodiff::TrainingRows rows = plan.course.Deal(lessons.classes, context);
    ASSIGN_OR_RETURN(*plan.state.mutable_members(),
                     plan.course.Train(evidence, plan.net.hourglass.parameters,
                                       plan.state.members(), rows, context, report));
    RETURN_IF_ERROR(AddPriors(lessons, options.prior() == "mixture", context, plan, report));
    network::DescribeNetwork({plan.outline.layout}, network::LayersOf(plan.state.dense()), report);
    ASSIGN_OR_RETURN(auto model, VaeModelOf(std::move(plan.state)));
    return Fitted{std::move(model), std::move(report)};
  }

  [[nodiscard]] absl::StatusOr<int64_t> AdmitState(const state::Vae& state) const override {
    return BytesOf(state);
  }

  [[nodiscard]] absl::StatusOr<std::shared_ptr<const Model>> Restore(
      state::Vae state, const Context& /*context*/) const override {
    return VaeModelOf(std::move(state));
  }
};

}  // namespace
}  // namespace leadline::generative

namespace leadline {

std::shared_ptr<const Learner> MakeVaeLearner() {
  return std::make_shared<generative::VaeLearner>();
}

}  // namespace leadline
