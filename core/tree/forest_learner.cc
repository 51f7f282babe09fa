// Random forests (Breiman, 2001): trees grown in full, each on its own bootstrap sample.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/tree/cart.h"
#include "core/tree/errors.h"
#include "core/tree/family.h"
#include "core/tree/learners.h"
#include "leadline/v1/tree.pb.h"

namespace leadline::tree {
namespace {

// The share of the rows that a bootstrap sample holds, rounded up.
constexpr double kInBag = 0.64;
// About a gigabyte of model. By default leaves grow to keep a forest within it.
constexpr int64_t kMostDefaultNodes = 20'000'000;
// The shares of the inputs that a regression tries, for as long as each beats the last. With fewer
// rows than this it takes the first.
constexpr std::array kShares = {1.0 / 3, 2.0 / 3, 1.0};
constexpr int kFewestToTune = 20;

// The options that depend on the table's size.
struct Shape {
  int trees;
  CartLimits limits;
  // Nodes, or the classes in leaves if they are more.
  int64_t tree_size = 0;

  static Shape Of(const v1::RandomForestOptions& options, int64_t rows, int classes) {
    constexpr int64_t kDefaultRowsTimesTrees = 5'000'000;
    const int trees = options.has_trees()
                          ? options.trees()
                          : std::clamp<int64_t>(kDefaultRowsTimesTrees / rows, 100, 500);
    Shape shape{trees, {options.max_depth(), std::max(options.min_leaf_rows(), 1)}};
    const auto in_bag = static_cast<int64_t>(kInBag * rows) + 1;
    for (;; shape.limits.min_leaf_rows *= 2) {
      const int64_t nodes = Extent::Nodes(in_bag, options.max_depth(), shape.limits.min_leaf_rows);
      shape.tree_size = std::max(nodes, std::min(in_bag, nodes / 2 * classes));
      if (options.has_min_leaf_rows() || shape.tree_size * trees <= kMostDefaultNodes) {
        return shape;
      }
    }
  }

  // How many trees each share of the inputs is tried with.
  [[nodiscard]] int pilot_trees() const { return std::clamp(trees / 5, 16, 100); }
};

struct Forest {
  // How many inputs each split tries.
  int tried;
  state::Trees state;
  Ensemble::Skipped in_bag{};
  // For each tree and input.
  std::vector<std::vector<double>> gains{};
};

// How each row fares with the trees that did not see it.
struct OutOfBag {
  // Of a regression's rows that some tree left out.
  std::vector<Miss> misses;
  // Of a classification's: the probability of each one's own class.
  std::vector<Weighted> chances;
  int rows = 0;
  // The mean of TrainingSet::Error, and how much of it endless trees would take away.
  double error = 0;
  double excess = 0;
};

class Planter {
 public:
  Planter(const RankedSet& ranked, const Shape& shape, const Context& context)
      : ranked_(ranked), set_(*ranked.set), shape_(shape), context_(context) {
    if (set_.weighted) {
      std::partial_sum(set_.weights.begin(), set_.weights.end(), std::back_inserter(cumulative_));
    }
  }

  // Adds trees until there are that many.
  absl::Status Extend(Forest& forest, int trees) const {
    auto& saved = *forest.state.mutable_trees();
    const int kept = saved.size();
    while (saved.size() < trees) {
      saved.Add();
    }
    forest.in_bag.resize(trees);
    forest.gains.resize(trees);
    std::atomic<int> done = kept;
    ParallelFor(trees - kept, [&](Index i) {
      if (context_.Check().ok() && Grow(kept + i, forest).ok() && trees == shape_.trees) {
        context_.Step(static_cast<double>(++done) / trees, 0).IgnoreError();
      }
    });
    return context_.Check();
  }

  [[nodiscard]] absl::StatusOr<OutOfBag> Test(const Forest& forest,
                                              const Ensemble& ensemble) const {
    Vector predictions(set_.rows());
    Vector counts(set_.rows());
    Vector variances = Vector::Zero(set_.rows());
    Vector votes(set_.classes > 0 ? set_.rows() : 0);
    const auto keep = [&](Index first, Ensemble::Totals& totals) {
      counts.segment(first, totals.counts.size()) = totals.counts;
      variances.segment(first, totals.variances.size()) = totals.variances;
      for (Index i = 0; i < totals.counts.size(); ++i) {
        Index likeliest = 0;
        const double sum = totals.sums.col(i).maxCoeff(&likeliest);
        predictions[first + i] = set_.classes > 0 ? likeliest : sum / totals.counts[i];
        if (set_.classes > 0) {
          votes[first + i] = totals.sums(static_cast<Index>(set_.targets[first + i]), i);
        }
      }
    };
    RETURN_IF_ERROR(
        ensemble.InBlocks(set_.matched, set_.classes == 0, context_, keep, &forest.in_bag));
    OutOfBag result;
    double weight = 0;
    for (int row = 0; row < set_.rows(); ++row) {
      if (counts[row] == 0) {
        continue;
      }
      ++result.rows;
      weight += set_.weights[row];
      result.error += set_.Error(row, predictions[row]);
      result.excess += set_.weights[row] * variances[row] / std::max(counts[row] - 1, 1.0);
      if (set_.classes == 0) {
        result.misses.push_back(
            {set_.targets[row] - predictions[row], set_.weights[row], variances[row]});
      } else {
        result.chances.push_back({votes[row] / counts[row], set_.weights[row]});
      }
    }
    result.error /= weight;
    result.excess /= weight;
    return result;
  }

  // A small forest with whichever share of the inputs does best out of the bag. All the shares
  // meet the same bootstrap samples.
  [[nodiscard]] absl::StatusOr<Forest> BestPilot() const {
    Forest best{set_.InputsIn(kShares[0]), EmptyState(set_)};
    double least = INFINITY;
    int previous = 0;
    for (const double share : kShares) {
      Forest pilot{set_.InputsIn(share), EmptyState(set_)};
      if (std::exchange(previous, pilot.tried) == pilot.tried) {
        continue;
      }
      RETURN_IF_ERROR(Extend(pilot, shape_.pilot_trees()));
      ASSIGN_OR_RETURN(const Ensemble ensemble, Ensemble::Of(pilot.state));
      ASSIGN_OR_RETURN(const OutOfBag tested, Test(pilot, ensemble));
      if (!(tested.error - tested.excess < least)) {
        break;
      }
      least = tested.error - tested.excess;
      best = std::move(pilot);
    }
    return best;
  }

 private:
  // Rows are drawn in proportion to their weights. As weights within a tree they would hardly
  // count, since most rows have a leaf to themselves.
  std::vector<Item> Bootstrap(Random& random, std::vector<bool>& in_bag) const {
    std::vector<int32_t> counts(set_.rows());
    for (int draw = 0; draw < set_.rows(); ++draw) {
      ++counts[set_.weighted ? std::upper_bound(cumulative_.begin(), cumulative_.end() - 1,
                                                random.Uniform() * cumulative_.back()) -
                                   cumulative_.begin()
                             : random.Below(set_.rows())];
    }
    std::vector<Item> items;
    items.reserve(set_.rows());
    in_bag.assign(set_.rows(), false);
    for (int32_t row = 0; row < set_.rows(); ++row) {
      if (counts[row] > 0) {
        items.push_back({set_.targets[row], static_cast<double>(counts[row]), row});
        in_bag[row] = true;
      }
    }
    return items;
  }

  absl::Status Grow(int index, Forest& forest) const {
    Random random = context_.Stream("tree", index);
    std::vector<Item> items = Bootstrap(random, forest.in_bag[index]);
    ASSIGN_OR_RETURN(const Nodes nodes,
                     GrowRandomTree(ranked_, shape_.limits, forest.tried, random, items, context_));
    forest.gains[index].assign(set_.inputs(), 0);
    AddGains(nodes, forest.gains[index]);
    *forest.state.mutable_trees(index) = Pack(nodes, set_.classes, items);
    return absl::OkStatus();
  }

  const RankedSet& ranked_;
  const TrainingSet& set_;
  Shape shape_;
  const Context& context_;
  std::vector<double> cumulative_;
};

v1::Report Describe(const TrainingSet& set, const Shape& shape, int tried, const OutOfBag& tested) {
  v1::Report report;
  auto& metrics = *report.mutable_metrics();
  metrics["trees"] = shape.trees;
  metrics["feature_share"] = static_cast<double>(tried) / set.inputs();
  metrics["min_leaf_rows"] = shape.limits.min_leaf_rows;
  if (tested.rows > 0) {
    metrics["oob_" + set.score_name()] = set.Score(tested.error);
  }
  if (tested.rows < set.rows()) {
    report.add_warnings(absl::StrFormat(
        "%d of %d rows are in every tree's sample, so the out-of-bag error leaves them out",
        set.rows() - tested.rows, set.rows()));
  }
  report.set_converged(true);
  report.set_summary(absl::StrFormat("a random forest; rows: %d, inputs: %d, trees: %d", set.rows(),
                                     set.inputs(), shape.trees));
  return report;
}

class ForestLearner : public FamilyLearner<v1::RandomForestOptions> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(
      const TrainingData& data, const v1::RandomForestOptions& options) const override {
    RETURN_IF_ERROR(ImpurityNamed(options.impurity(), data.classes()).status());
    ASSIGN_OR_RETURN(const Extent extent, Extent::Of(data));
    const Shape shape = Shape::Of(options, extent.rows, data.classes());
    if (shape.tree_size * shape.trees > kMostNodes) {
      return InvalidArgument(
          "option min_leaf_rows: the forest could have %d nodes, and the limit is %d; raise it, or "
          "lower trees",
          shape.tree_size * shape.trees, kMostNodes);
    }
    const int64_t stored = shape.tree_size * (kStoredNodeBytes + extent.categories / 8) +
                           extent.rows / 8 + extent.inputs * sizeof(double);
    const int64_t growing = 2 * extent.rows * sizeof(Item) + shape.tree_size * sizeof(Node);
    return extent.bytes + RankedSet::Bytes(extent.rows, extent.inputs) +
           (shape.trees + std::min(shape.trees, shape.pilot_trees())) * stored +
           AvailableThreads() * growing;
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::RandomForestOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const Impurity impurity, ImpurityNamed(options.impurity(), data.classes()));
    ASSIGN_OR_RETURN(const TrainingSet set, TrainingSet::Of(data));
    ASSIGN_OR_RETURN(const RankedSet ranked, RankedSet::Of(set, impurity, context));
    const Shape shape = Shape::Of(options, set.rows(), set.classes);
    const Planter planter(ranked, shape, context);
    Forest forest{set.InputsIn(kShares[0]), EmptyState(set)};
    if (options.has_feature_share()) {
      forest.tried = set.InputsIn(options.feature_share());
    } else if (set.classes > 0) {
      forest.tried = static_cast<int>(std::sqrt(set.inputs()));
    } else if (set.rows() >= kFewestToTune && shape.trees >= shape.pilot_trees()) {
      ASSIGN_OR_RETURN(forest, planter.BestPilot());
    }
    RETURN_IF_ERROR(planter.Extend(forest, shape.trees));
    ASSIGN_OR_RETURN(Ensemble ensemble, Ensemble::Of(forest.state));
    ASSIGN_OR_RETURN(const OutOfBag tested, planter.Test(forest, ensemble));
    v1::Report report = Describe(set, shape, forest.tried, tested);
    if (set.classes > 0) {
      SetDoubt(tested.chances, forest.state, report);
    } else {
      *forest.state.mutable_errors() = SummariseErrors(
          tested.rows > 0 ? tested.misses : std::vector{Miss{0, 1}}, tested.rows > 0);
    }
    std::vector<double> gains(set.inputs());
    for (const std::vector<double>& of_tree : forest.gains) {
      std::ranges::transform(gains, of_tree, gains.begin(), std::plus());
    }
    return Finish(set, gains, std::move(forest.state), std::move(ensemble), std::move(report));
  }
};

}  // namespace
}  // namespace leadline::tree

namespace leadline {

std::shared_ptr<const Learner> MakeRandomForestLearner() {
  return std::make_shared<tree::ForestLearner>();
}

}  // namespace leadline
