#include "core/network/course.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/report.h"

namespace leadline::network {
namespace {

struct Rule {
  const char* name;
  StepRule rule;
  // Its usual learning rate, as a multiple of Adam's.
  double rate;
};

constexpr std::array<Rule, 6> kRules = {{{"sgd", StepRule::kPlain, 100},
                                         {"momentum", StepRule::kMomentum, 15},
                                         {"nesterov", StepRule::kNesterov, 15},
                                         {"adagrad", StepRule::kAdaGrad, 15},
                                         {"rmsprop", StepRule::kRmsProp, 0.5},
                                         {"adam", StepRule::kAdam, 1}}};

Index UsualHeldOut(Index rows) {
  // Fewer rows than this cannot spare any.
  constexpr Index kFewest = 20;
  constexpr Index kEnough = 150;
  constexpr Index kMost = 5000;
  return rows < kFewest ? 0 : std::min(std::clamp(kEnough, rows / 10, rows / 5), kMost);
}

Index UsualBatch(const Recipe& recipe, Index rows) {
  constexpr Index kBatchesInAnEpoch = 128;
  constexpr Index kMostGrowth = 16;
  const Index grown = std::bit_floor(static_cast<size_t>(rows / kBatchesInAnEpoch));
  return recipe.couples_rows
             ? recipe.batch_size
             : std::clamp<Index>(grown, recipe.batch_size, kMostGrowth * recipe.batch_size);
}

// Whether the loss had all but stopped falling over the last fifth of the run.
bool HasSettled(const std::vector<double>& losses) {
  constexpr double kLittle = 0.05;
  const auto late = losses.begin() + (losses.size() * 4 + 4) / 5 - 1;
  const double before = *std::min_element(losses.begin(), std::min(late + 1, losses.end() - 1));
  return losses.size() > 1 &&
         before - losses.back() <= kLittle * std::max(losses[0] - losses.back(), std::abs(before));
}

}  // namespace

autodiff::Start StartOf(const v1::TrainingOptions& options) {
  using enum autodiff::Start;
  return options.init() == "he" ? kHe : options.init() == "xavier" ? kXavier : kByActivation;
}

Course::Course(const v1::TrainingOptions& options, const Recipe& recipe, Index rows,
               const Footprint& footprint, bool continues, int members)
    : footprint_(footprint), rows_(rows), members_(members), coupled_(recipe.couples_rows) {
  if (options.has_validation()) {
    held_out_ = std::min<Index>(std::ceil(options.validation() * rows), rows - 1);
  } else if (recipe.validates) {
    held_out_ = UsualHeldOut(rows);
  }
  const Index training = rows - held_out_;
  plan_.batch_size = std::min<Index>(
      options.has_batch_size() ? options.batch_size() : UsualBatch(recipe, training), training);

  constexpr double kLeastEpochs = 3;
  const double wanted =
      std::clamp<double>(std::ceil(1.0 * recipe.steps * plan_.batch_size / training),
                         recipe.fewest_epochs, recipe.most_epochs);
  const double affordable = recipe.most_work / (footprint.row.multiplications * training);
  plan_.epochs = options.has_epochs()
                     ? options.epochs()
                     : static_cast<int>(std::min(wanted, std::max(affordable, kLeastEpochs)));
  constexpr int kLeastPatience = 10;
  plan_.patience =
      options.has_patience() ? options.patience() : std::max(plan_.epochs / 3, kLeastPatience);

  const Rule& rule = *std::ranges::find(kRules, options.optimizer(), &Rule::name);
  // Trained weights need only be nudged.
  constexpr double kContinuingRate = 0.3;
  plan_.learning_rate = options.has_learning_rate()
                            ? options.learning_rate()
                            : recipe.learning_rate * rule.rate * (continues ? kContinuingRate : 1);
  plan_.weight_decay =
      options.has_weight_decay() ? options.weight_decay() : recipe.weight_decay / rule.rate;
  plan_.step = {.rule = rule.rule, .momentum = options.momentum(), .clip = options.clip()};
  using enum autodiff::Schedule;
  plan_.schedule = options.schedule() == "cosine"   ? kCosine
                   : options.schedule() == "linear" ? kLinear
                                                    : kConstant;
}

int64_t Course::Bytes() const {
  // As trained, in the model, and as saved.
  constexpr double kCopies = 3;
  const double each =
      autodiff::TrainingBytes({footprint_.parameters, plan_.batch_size, footprint_.row, coupled_}) +
      rows_ * sizeof(int32_t);
  return static_cast<int64_t>(each * std::min(members_, AvailableThreads()) +
                              kCopies * members_ * footprint_.parameters * sizeof(float));
}

autodiff::TrainingRows Course::Deal(std::span<const int32_t> labels, const Context& context) const {
  std::vector<int32_t> order(rows_);
  std::iota(order.begin(), order.end(), 0);
  Random random = context.Stream("held out");
  std::shuffle(order.begin(), order.end(), random.engine());
  if (!labels.empty()) {
    std::ranges::stable_sort(order, {}, [&](int32_t row) { return labels[row]; });
  }
  autodiff::TrainingRows rows;
  for (Index i = 0; i < rows_; ++i) {
    const bool due = (i + 1) * held_out_ / rows_ > std::ssize(rows.validation);
    const bool first_of_class =
        !labels.empty() && (i == 0 || labels[order[i]] != labels[order[i - 1]]);
    (due && !first_of_class ? rows.validation : rows.training).push_back(order[i]);
  }
  std::shuffle(rows.validation.begin(), rows.validation.end(), random.engine());
  return rows;
}

absl::StatusOr<SavedWeights> Course::Train(const autodiff::Criterion<float>& criterion,
                                           const autodiff::Parameters& parameters,
                                           const SavedWeights& starts,
                                           const autodiff::TrainingRows& rows,
                                           const Context& context, v1::Report& report) const {
  std::vector<absl::StatusOr<autodiff::Trained>> results(members_);
  std::vector<double> progress(members_);
  std::mutex mutex;
  const auto advance = [&](Index member, double fraction, double loss) {
    const std::lock_guard lock(mutex);
    progress[member] = fraction;
    if (context.on_progress) {
      context.on_progress(std::accumulate(progress.begin(), progress.end(), 0.0) / members_, loss);
    }
  };
  ParallelFor(members_, [&](Index member) {
    Random random = context.Stream("member", member);
    const Context own = {random.Bits(), context.cancelled, [&](double fraction, double loss) {
                           // The curve is the first member's.
                           advance(member, fraction, member == 0 ? loss : NAN);
                         }};
    results[member] = autodiff::Train(criterion, footprint_.row,
                                      starts.empty() ? parameters.Draw<float>(random)
                                                     : std::vector(starts[member].values().begin(),
                                                                   starts[member].values().end()),
                                      rows, plan_, own);
    advance(member, 1, NAN);
  });
  std::vector<autodiff::Trained> trained;
  SavedWeights saved;
  for (auto& result : results) {
    ASSIGN_OR_RETURN(trained.emplace_back(), std::move(result));
    const std::vector<float> weights = std::move(trained.back().weights);
    saved.Add()->mutable_values()->Add(weights.begin(), weights.end());
  }
  RETURN_IF_ERROR(Describe(trained, report));
  (*report.mutable_metrics())["validation_rows"] = rows.validation.size();
  return saved;
}

absl::Status Course::Describe(const std::vector<autodiff::Trained>& trained,
                              v1::Report& report) const {
  const autodiff::Trained& first = trained[0];
  const bool validated = !first.validation_losses.empty();
  const int epochs = first.losses.size();
  auto& metrics = *report.mutable_metrics();
  metrics["parameters"] = footprint_.parameters;
  metrics["epochs"] = epochs;
  metrics["kept_epoch"] = first.kept_epoch;
  metrics["batch_size"] = plan_.batch_size;
  metrics["learning_rate"] = plan_.learning_rate;
  metrics["training_loss"] = first.losses[first.kept_epoch - 1];
  report.set_converged(std::ranges::all_of(trained, [&](const autodiff::Trained& one) {
    return HasSettled(validated ? one.validation_losses : one.losses);
  }));
  report.set_summary(absl::StrFormat(
      "%s of %d weights, trained for %d epochs%s",
      members_ == 1 ? "a network" : absl::StrFormat("%d networks", members_), footprint_.parameters,
      epochs, report.converged() ? "" : "; the loss was still falling, so more epochs would help"));

  // A long run is shown at evenly spaced epochs.
  constexpr int kMostShown = 1000;
  std::vector<Column> columns = {{"epoch"}, {"training"}, {"validation"}};
  columns.resize(validated ? 3 : 2);
  for (int i = 1, shown = std::min(epochs, kMostShown); i <= shown; ++i) {
    const int epoch = i * epochs / shown;
    report.add_loss_curve(first.losses[epoch - 1]);
    columns[0].numbers.push_back(epoch);
    columns[1].numbers.push_back(first.losses[epoch - 1]);
    if (validated) {
      columns[2].numbers.push_back(first.validation_losses[epoch - 1]);
    }
  }
  if (validated) {
    metrics["validation_loss"] = first.validation_losses[first.kept_epoch - 1];
  }
  return AddTable("losses", std::move(columns), report);
}

}  // namespace leadline::network
