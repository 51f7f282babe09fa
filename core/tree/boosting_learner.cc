// Gradient boosting. Held-out rows choose the number of rounds, and then all the rows are fitted.
#include <algorithm>
#include <cmath>
#include <deque>

#include "core/base/parallel.h"
#include "core/model/report.h"
#include "core/tree/booster.h"
#include "core/tree/errors.h"
#include "core/tree/family.h"
#include "core/tree/learners.h"

namespace leadline::tree {
namespace {

// Folds are held out in turn until they add up to this many rows, which measure a loss well enough.
constexpr int kFolds = 5;
constexpr int64_t kEnoughHeldOut = 5000;
// Fewer rows than this cannot say when to stop.
constexpr int64_t kFewestToStop = 20;
// A fall in the held-out loss that restarts the patience.
constexpr double kProgress = 1e-3;
// A training loss that grows to this many times the first will not come back.
constexpr double kDiverged = 100;

// The options that depend on the table's size.
struct Shape {
  // How many folds are held out in turn.
  int folds = 0;
  int rounds = 0;
  int min_leaf_rows = 1;
  int leaves = 1;

  static Shape Of(const v1::GradientBoostingOptions& options, int64_t rows, int outputs) {
    Shape shape;
    if (options.early_stopping() && rows >= kFewestToStop) {
      shape.folds = std::min<int64_t>((kEnoughHeldOut * kFolds - 1) / rows + 1, kFolds);
    }
    shape.min_leaf_rows = options.has_min_leaf_rows()
                              ? options.min_leaf_rows()
                              : std::clamp<int64_t>(std::sqrt(rows) / 2, 1, 20);
    shape.leaves = std::min<int64_t>(
        options.max_leaves(), Extent::Nodes(rows, options.max_depth(), shape.min_leaf_rows) / 2);
    const int64_t most = std::max<int64_t>(kMostNodes / 4 / (2 * shape.leaves * outputs), 1);
    shape.rounds = options.has_trees() ? options.trees()
                                       : std::min<int64_t>(shape.folds > 0 ? 2000 : 100, most);
    return shape;
  }
};

absl::Status CheckDescent(const Booster& booster, double first_loss, double learning_rate) {
  // Rounding is all that is left of a constant target's loss.
  constexpr double kRounding = 1e-20;
  if (booster.standing().training_loss <= kDiverged * first_loss + kRounding) {
    return absl::OkStatus();
  }
  return InvalidArgument("option learning_rate: at %g the loss grows instead of falling; try 0.1",
                         learning_rate);
}

void AddMisses(const TrainingSet& set, const Booster& booster, bool held_out,
               std::vector<Miss>& misses) {
  const Standing& standing = booster.standing();
  const Eigen::ArrayXd& weights = held_out ? standing.held_out_weights : standing.training_weights;
  for (int row = 0; row < set.rows() && set.classes == 0; ++row) {
    if (weights[row] > 0) {
      misses.push_back({set.targets[row] - standing.scores(row, 0), weights[row]});
    }
  }
}

struct Stop {
  int rounds = 0;
  // The patience ran out before the rounds did.
  bool settled = false;
  // After each round, from none.
  std::vector<double> losses{};
  // A regression's, after the best round.
  std::vector<Miss> misses{};
};

// Boosts the folds in step, and follows the loss on all their held-out rows together.
absl::StatusOr<Stop> FindStop(const BoostingPlan& plan, const Shape& shape, int patience,
                              const Context& context) {
  const TrainingSet& set = *plan.bins->set;
  const std::vector<int32_t> fold_of = set.DealFolds(kFolds, context.Stream("folds"));
  std::vector<std::vector<int32_t>> held_out(kFolds);
  for (int32_t row = 0; row < set.rows(); ++row) {
    held_out[fold_of[row]].push_back(row);
  }
  std::deque<Booster> boosters;
  std::vector<double> first_losses;
  double weight = 0;
  for (int fold = 0; fold < shape.folds; ++fold) {
    boosters.emplace_back(plan, std::move(held_out[fold]), context.Stream("fold", fold));
    first_losses.push_back(boosters.back().standing().training_loss);
    weight += boosters.back().standing().held_out_weights.sum();
  }
  Stop stop;
  int last_progress = 0;
  for (int round = 0;; ++round) {
    double loss = 0;
    for (int fold = 0; fold < shape.folds; ++fold) {
      RETURN_IF_ERROR(CheckDescent(boosters[fold], first_losses[fold], plan.learning_rate));
      loss += boosters[fold].standing().held_out_loss / weight;
    }
    stop.losses.push_back(loss);
    if (round == 0 || loss < stop.losses[stop.rounds]) {
      stop.rounds = round;
      stop.misses.clear();
      for (const Booster& booster : boosters) {
        AddMisses(set, booster, true, stop.misses);
      }
    }
    // Where the loss heads for 0, its last thousandth of a thousandth is not worth waiting for.
    const double enough = kProgress * std::max(loss, kProgress * stop.losses[0]);
    last_progress = loss < stop.losses[last_progress] - enough ? round : last_progress;
    stop.settled = round - last_progress >= patience;
    if (stop.settled || round == shape.rounds) {
      return stop;
    }
    ParallelFor(shape.folds, [&](Index fold) { boosters[fold].Round(context).IgnoreError(); });
    RETURN_IF_ERROR(context.Step(0.5 * round / shape.rounds, plan.loss.InUnits(set, loss)));
  }
}

absl::Status ReportStop(const TrainingSet& set, const BoostingLoss& loss, const Stop& stop,
                        v1::Report& report) {
  std::vector<Column> columns = {{.name = "trees"}, {.name = "held_out_loss"}};
  for (size_t round = 0; round < stop.losses.size(); ++round) {
    columns[0].numbers.push_back(round);
    columns[1].numbers.push_back(loss.InUnits(set, stop.losses[round]));
  }
  (*report.mutable_metrics())["held_out_loss"] = columns[1].numbers[stop.rounds];
  report.set_converged(stop.settled);
  if (!stop.settled) {
    report.add_warnings(absl::StrFormat(
        "the held-out loss had not settled after %d rounds; raise trees or learning_rate",
        stop.losses.size() - 1));
  } else if (stop.rounds == 0 && stop.losses[0] > 0) {
    report.add_warnings(
        "no round lowered the held-out loss, so the model predicts a constant; the inputs may say "
        "nothing of the target, or learning_rate may be too high");
  }
  return AddTable("early_stopping", std::move(columns), report);
}

// Fits all the rows. `stop` has their held-out errors, if any were held out.
absl::StatusOr<Fitted> Boost(const BoostingPlan& plan, Stop stop, v1::Report report,
                             const Context& context) {
  const TrainingSet& set = *plan.bins->set;
  const bool searched = !stop.losses.empty();
  Booster booster(plan, {}, context.Stream("boosting"));
  state::Trees state = EmptyState(set);
  state.mutable_starts()->Add(booster.starts().begin(), booster.starts().end());
  std::vector<double> gains(set.inputs());
  const double first_loss = booster.standing().training_loss;
  double loss = plan.loss.InUnits(set, first_loss / set.rows());
  for (int round = 1; round <= stop.rounds; ++round) {
    ASSIGN_OR_RETURN(const std::vector<Nodes> trees, booster.Round(context));
    RETURN_IF_ERROR(CheckDescent(booster, first_loss, plan.learning_rate));
    for (int output = 0; output < trees.size(); ++output) {
      AddGains(trees[output], gains);
      (*state.add_trees() = Pack(trees[output])).set_output(output);
    }
    loss = plan.loss.InUnits(set, booster.standing().training_loss / set.rows());
    report.add_loss_curve(loss);
    const double done = static_cast<double>(round) / stop.rounds;
    RETURN_IF_ERROR(context.Step(searched ? (1 + done) / 2 : done, loss));
  }
  if (booster.standing().training_loss > (1 + kProgress) * first_loss) {
    report.set_converged(false);
    report.add_warnings("the loss ended higher than it began; lower learning_rate");
  }
  if (!searched) {
    AddMisses(set, booster, false, stop.misses);
  }
  if (set.classes == 0) {
    *state.mutable_errors() = SummariseErrors(stop.misses, searched);
  }
  (*report.mutable_metrics())["trees"] = stop.rounds;
  (*report.mutable_metrics())["training_loss"] = loss;
  (*report.mutable_details())["loss"] = plan.loss.name();
  report.set_summary(absl::StrFormat("boosted trees; rows: %d, inputs: %d, rounds: %d", set.rows(),
                                     set.inputs(), stop.rounds));
  ASSIGN_OR_RETURN(Ensemble ensemble, Ensemble::Of(state));
  return Finish(set, gains, std::move(state), std::move(ensemble), std::move(report));
}

class BoostingLearner : public FamilyLearner<v1::GradientBoostingOptions> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(
      const TrainingData& data, const v1::GradientBoostingOptions& options) const override {
    // A row's weights, places in lists, fixed-point sums and errors; a tree's message.
    constexpr int64_t kRowBytes = 64;
    constexpr int64_t kTreeBytes = 400;
    ASSIGN_OR_RETURN(const BoostingLoss loss, BoostingLoss::Of(options, data.classes()));
    ASSIGN_OR_RETURN(const Extent extent, Extent::Of(data));
    const Shape shape = Shape::Of(options, extent.rows, loss.outputs());
    const int64_t trees = int64_t{shape.rounds} * loss.outputs();
    const int64_t nodes = 2 * shape.leaves * trees;
    if (nodes > kMostNodes) {
      return InvalidArgument(
          "option trees: the model could have %d nodes, and the limit is %d; lower it, or "
          "max_leaves",
          nodes, kMostNodes);
    }
    const int64_t booster = extent.rows * (kRowBytes + 3 * loss.outputs() * sizeof(double)) +
                            shape.leaves * extent.inputs * sizeof(Histogram) +
                            4 * shape.leaves * loss.outputs() * sizeof(Node);
    return extent.bytes + Bins::Blocks(extent.inputs) * extent.rows * sizeof(Bins::Codes) +
           extent.inputs * kMostGroups * sizeof(double) + std::max(shape.folds, 1) * booster +
           trees * kTreeBytes + nodes * (kStoredNodeBytes + 3 * extent.categories);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::GradientBoostingOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const BoostingLoss loss, BoostingLoss::Of(options, data.classes()));
    ASSIGN_OR_RETURN(const TrainingSet set, TrainingSet::Of(data));
    ASSIGN_OR_RETURN(const Bins bins, Bins::Of(set, options.bins(), context));
    const Shape shape = Shape::Of(options, set.rows(), loss.outputs());
    const GrowthLimits limits{.max_depth = options.max_depth(),
                              .max_leaves = options.max_leaves(),
                              .min_leaf_rows = shape.min_leaf_rows,
                              .tried = set.InputsIn(options.feature_share()),
                              .l2 = options.l2()};
    const BoostingPlan plan{&bins, loss, limits, options.learning_rate(), options.row_share()};
    v1::Report report;
    report.set_converged(true);
    Stop stop{.rounds = shape.rounds};
    if (shape.folds > 0) {
      ASSIGN_OR_RETURN(stop, FindStop(plan, shape, options.patience(), context));
      RETURN_IF_ERROR(ReportStop(set, loss, stop, report));
    }
    return Boost(plan, std::move(stop), std::move(report), context);
  }
};

}  // namespace
}  // namespace leadline::tree

namespace leadline {

std::shared_ptr<const Learner> MakeGradientBoostingLearner() {
  return std::make_shared<tree::BoostingLearner>();
}

}  // namespace leadline
