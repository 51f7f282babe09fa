// One tree, grown in full and then pruned.
#include <algorithm>

#include "core/model/report.h"
#include "core/tree/errors.h"
#include "core/tree/family.h"
#include "core/tree/learners.h"
#include "core/tree/pruning.h"
#include "core/tree/rules.h"
#include "leadline/v1/tree.pb.h"

namespace leadline::tree {
namespace {

// Fewer rows than this cannot say how to prune, and keep their whole tree.
constexpr int kFewestToPrune = 10;

absl::Status ReportPath(const TrainingSet& set, const PruningPath& path, v1::Report& report) {
  // A long path is thinned, to subtrees that each have this many times the leaves of the last.
  constexpr double kGrowth = 1.02;
  std::vector<Column> columns = {
      {.name = "pruning"}, {.name = "leaves"}, {.name = set.score_name()}};
  int last = 0;
  for (const PruningPath::Step& step : path.steps) {
    if (step.leaves >= kGrowth * last || step.leaves == path.best.leaves) {
      last = step.leaves;
      columns[0].numbers.push_back(step.cost * set.unit * set.unit);
      columns[1].numbers.push_back(step.leaves);
      columns[2].numbers.push_back(set.Score(step.error));
    }
  }
  (*report.mutable_metrics())["cv_" + set.score_name()] = set.Score(path.best.error);
  return AddTable("pruning", std::move(columns), report);
}

// Prunes the tree as the options say. The path is empty if no rows were held out.
absl::StatusOr<PruningPath> PruneTree(const RankedSet& ranked, const CartLimits& limits,
                                      const v1::TreeOptions& options, const Context& context,
                                      Nodes& nodes, v1::Report& report) {
  const TrainingSet& set = *ranked.set;
  (*report.mutable_metrics())["pruning"] = options.pruning();
  if (options.pruning() > 0) {
    Prune(CollapseCosts(nodes), options.pruning() / set.unit / set.unit, nodes);
  }
  if (options.has_pruning() || set.rows() < kFewestToPrune) {
    return PruningPath();
  }
  const std::vector<double> costs = CollapseCosts(nodes);
  const int folds = std::min(options.folds(), set.rows());
  ASSIGN_OR_RETURN(PruningPath path, CrossValidatePruning(ranked, limits, costs, folds, context));
  Prune(costs, path.best.cost, nodes);
  (*report.mutable_metrics())["pruning"] = path.best.cost * set.unit * set.unit;
  RETURN_IF_ERROR(ReportPath(set, path, report));
  return path;
}

void Describe(const TrainingSet& set, const Nodes& nodes, v1::Report& report) {
  const std::vector<int32_t> order = Reachable(nodes);
  const int leaves = order.size() / 2 + 1;
  const int depth = nodes[order.back()].depth;
  (*report.mutable_metrics())["leaves"] = leaves;
  (*report.mutable_metrics())["depth"] = depth;
  report.set_converged(true);
  report.set_summary(absl::StrFormat("a decision tree; rows: %d, inputs: %d, leaves: %d, depth: %d",
                                     set.rows(), set.inputs(), leaves, depth));
}

class TreeLearner : public FamilyLearner<v1::TreeOptions> {
  [[nodiscard]] absl::StatusOr<int64_t> Admit(const TrainingData& data,
                                              const v1::TreeOptions& options) const override {
    RETURN_IF_ERROR(ImpurityNamed(options.impurity(), data.classes()).status());
    ASSIGN_OR_RETURN(const Extent extent, Extent::Of(data));
    const int64_t nodes = Extent::Nodes(extent.rows, options.max_depth(), options.min_leaf_rows());
    if (nodes > kMostNodes) {
      return InvalidArgument(
          "option min_leaf_rows: the tree could have %d nodes, and the limit is %d; raise it",
          nodes, kMostNodes);
    }
    // A list of nodes doubles as it grows, and the subtrees are held beside it until grafted.
    const int64_t trees = options.has_pruning() ? 1 : options.folds() + 1;
    const int64_t growing = extent.rows * extent.inputs > kSmallTable ? 1 : trees;
    const int64_t copies = 2 * (1 + 2 * growing);
    constexpr int64_t kFoldNodeBytes = 56;
    const int64_t kept = data.classes() > 0 ? trees * extent.rows * sizeof(Item) : 0;
    return extent.bytes + kept + RankedSet::Bytes(extent.rows, extent.inputs) +
           growing * extent.rows * (3 * sizeof(Item) + extent.inputs * sizeof(Keyed)) +
           nodes * (copies * sizeof(Node) + trees * kFoldNodeBytes + kStoredNodeBytes);
  }

  [[nodiscard]] absl::StatusOr<Fitted> Train(const TrainingData& data,
                                             const v1::TreeOptions& options,
                                             const Context& context) const override {
    ASSIGN_OR_RETURN(const Impurity impurity, ImpurityNamed(options.impurity(), data.classes()));
    ASSIGN_OR_RETURN(const TrainingSet set, TrainingSet::Of(data));
    ASSIGN_OR_RETURN(const RankedSet ranked, RankedSet::Of(set, impurity, context));
    const CartLimits limits{options.max_depth(), options.min_leaf_rows()};
    std::vector<Item> items(set.rows());
    for (int32_t row = 0; row < set.rows(); ++row) {
      items[row] = {set.targets[row], set.weights[row], row};
    }
    ASSIGN_OR_RETURN(Nodes nodes, GrowExactTree(ranked, limits, items, context));
    v1::Report report;
    ASSIGN_OR_RETURN(const PruningPath path,
                     PruneTree(ranked, limits, options, context, nodes, report));
    Describe(set, nodes, report);
    RETURN_IF_ERROR(ReportRules(set, nodes, report));

    state::Trees state = EmptyState(set);
    *state.add_trees() = Pack(nodes, set.classes, items);
    const std::vector<double>& held_out = path.predictions;
    if (set.classes > 0) {
      SetDoubt(path.chances, state, report);
    } else {
      std::vector<Miss> misses;
      for (int32_t row = 0; row < set.rows(); ++row) {
        const double predicted =
            held_out.empty() ? nodes[LeafAt(nodes, set.matched, row)].value : held_out[row];
        misses.push_back({set.targets[row] - predicted, set.weights[row]});
      }
      *state.mutable_errors() = SummariseErrors(misses, !held_out.empty());
    }
    std::vector<double> gains(set.inputs());
    AddGains(nodes, gains);
    ASSIGN_OR_RETURN(Ensemble ensemble, Ensemble::Of(state));
    return Finish(set, gains, std::move(state), std::move(ensemble), std::move(report));
  }
};

}  // namespace
}  // namespace leadline::tree

namespace leadline {

std::shared_ptr<const Learner> MakeTreeLearner() { return std::make_shared<tree::TreeLearner>(); }

}  // namespace leadline
